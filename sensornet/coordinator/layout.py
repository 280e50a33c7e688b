"""The form that every message and report must have, and how they go on and off the wire."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sensornet.algorithms import Message, PerLink, Report
from sensornet.arrays import Array
from sensornet.engines.mail import unwrap
from sensornet.engines.post import PostOffice
from sensornet.engines.runner import Runner
from sensornet.engines.setting import Setting
from sensornet.randomness import stream
from sensornet.scenario import Scenario
from sensornet.transport.protocol import KEPT_TICKS, MAX_FRAME_BYTES, FrameError, Layout, Part

# The wire has no NaN, and a squared error is never negative.
_NO_READING = -1.0


def sample_draws(scenario: Scenario) -> list[float]:
    """numpy may change its streams between versions; equal samples show that it has not."""
    rng = stream(scenario.seed, 0, "sample")
    draws = rng.standard_normal(4), rng.binomial(400, 0.3, 2), rng.choice(400, 2, replace=False)
    sample: list[float] = np.concatenate([*draws, rng.permutation(4), rng.random(2)]).tolist()
    return sample


def find_layouts(setting: Setting) -> list[Layout]:
    """By trying one round on the side."""
    node = setting.node()
    post = PostOffice(setting, node.shape)
    sensed = next(setting.observations(range(node.network_size)))
    layouts = []
    for index, algorithm in enumerate(setting.scenario.algorithms):
        runner = Runner(algorithm, node)
        message = runner.begin(1, sensed[index])
        report = runner.finish(post.deliver(1, index, message))
        layouts.append(Layout(message=_parts(message), report=_parts(report._asdict())))
    return layouts


@np.errstate(over="ignore", invalid="ignore")
def frame_limit(scenario: Scenario) -> int:
    """Room for the largest honest post: every node on one host, in JSON, a few ticks at once."""
    setting = Setting(scenario, [0])
    nodes, links = setting.wiring.rows, len(setting.wiring.senders)
    values = sum(
        (part.width + 1) * (2 * links if part.per_link else nodes)
        for layout in find_layouts(setting)
        for part in (*layout.message.values(), *layout.report.values())
    )
    ticks = KEPT_TICKS if scenario.clock.mode == "free" else 1
    return min(2**20 + 32 * ticks * (values + 4 * nodes), MAX_FRAME_BYTES)


def _parts(named: Mapping[str, Any]) -> dict[str, Part]:
    return {
        name: Part.model_validate(
            {
                "width": values.shape[-1],
                "dtype": values.dtype.str[1:],
                "per_link": isinstance(named[name], PerLink),
            }
        )
        for name, values in unwrap(named).items()
        if values is not None
    }


def conform(
    blocks: Mapping[str, Array], parts: Mapping[str, Part], rows: int, link_rows: int
) -> dict[str, Array]:
    """The blocks in their proper types, or `FrameError` if they do not have this form."""
    if blocks.keys() != parts.keys():
        raise FrameError(f"the arrays must be named {sorted(parts)}")
    conformed = {}
    for name, part in parts.items():
        block, shape = blocks[name], (link_rows if part.per_link else rows, part.width)
        if block.shape != shape:
            # JSON cannot give the width of no rows.
            if shape[0] or len(block):
                raise FrameError(f"{name} must be {shape[0]} x {shape[1]}, not {block.shape}")
            block = np.empty(shape)
        if block.dtype != part.dtype:
            with np.errstate(invalid="ignore", over="ignore"):
                block, given = block.astype(part.dtype), block
            if not (np.isfinite(block) if part.dtype[0] == "f" else block == given).all():
                raise FrameError(f"{name} holds a value that does not fit the type {part.dtype}")
        conformed[name] = block
    return conformed


def message_to_wire(message: Message) -> dict[str, Array] | None:
    return _if_finite(unwrap(message))


def message_from_wire(blocks: Mapping[str, Array], layout: Layout) -> Message:
    return {k: PerLink(v) if layout.message[k].per_link else v for k, v in blocks.items()}


def report_to_wire(report: Report) -> dict[str, Array] | None:
    fields = {name: values for name, values in report._asdict().items() if values is not None}
    if (errors := report.prediction_error) is not None:
        fields["prediction_error"] = np.where(np.isnan(errors), _NO_READING, errors)
    return _if_finite(fields)


def report_from_wire(
    blocks: Mapping[str, Array] | None, layout: Layout, rows: int
) -> Mapping[str, Array]:
    """A missing report has overflowed, and comes back as the NaN that shows it."""
    if blocks is None:
        return {
            name: np.full((rows, part.width), np.nan if part.dtype[0] == "f" else 0, part.dtype)
            for name, part in layout.report.items()
        }
    if (errors := blocks.get("prediction_error")) is None:
        return blocks
    return {**blocks, "prediction_error": np.where(errors < 0, np.nan, errors)}


def _if_finite(blocks: dict[str, Array]) -> dict[str, Array] | None:
    is_finite = all(np.isfinite(b).all() for b in blocks.values() if b.dtype.kind == "f")
    return blocks if is_finite else None
