"""The form that every message and report must have, and how they go on and off the wire."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sensornet.algorithms import Message, PerLink, Report
from sensornet.algorithms.message import rewrap, unwrap
from sensornet.core.arrays import Array
from sensornet.engines.lock_step_channel import open_channels
from sensornet.engines.runner import runners_of
from sensornet.execution.engine_check import is_plugin
from sensornet.randomness import stream
from sensornet.remote.protocol import KEPT_TICKS, MAX_FRAME_BYTES, FrameError, Layout, PartLayout
from sensornet.scenario.drawn import DrawnScenario
from sensornet.scenario.model import Scenario

# The wire has no NaN, and a squared error is never negative.
_NO_READING = -1.0
# How many steps a plug-in is tried for, and how many if it has not yet sent anything.
_TRIES, _TRIED_VALUES, _MOST_TRIES = 200, 10**7, 10_000


def sample_draws(scenario: Scenario) -> list[float]:
    """numpy may change its streams between versions; equal samples show that it has not."""
    rng = stream(scenario.seed, 0, "sample")
    draws = rng.standard_normal(4), rng.binomial(400, 0.3, 2), rng.choice(400, 2, replace=False)
    sample: list[float] = np.concatenate([*draws, rng.permutation(4), rng.random(2)]).tolist()
    return sample


class WireForm(NamedTuple):
    """One algorithm's messages and reports, as the wire and as the engine know them."""

    layout: Layout
    messages: dict[frozenset[str], Message]
    """One that it sent with each set of names, whose parts carry the declarations."""
    is_plain: bool
    """Whether a round has at most one exchange, always with the same parts."""

    def declared(self, arrays: Mapping[str, Array]) -> Message:
        return rewrap(self.messages.get(frozenset(arrays), {}), arrays)


@np.errstate(over="ignore", invalid="ignore")
def find_forms(drawn: DrawnScenario) -> list[WireForm]:
    """By trying rounds on the side: one or, since a plug-in's may differ, many."""
    nodes, algorithms = drawn.network.size, drawn.scenario.algorithms
    channels, runners = open_channels(drawn, (1, nodes)), runners_of(drawn)
    seen: list[dict[frozenset[str], Message]] = [{} for _ in algorithms]
    reports: dict[int, Report | None] = {}
    exchanges: Counter[tuple[int, int]] = Counter()
    trying = list(range(len(algorithms)))
    steps = range(1, min(drawn.scenario.steps, _MOST_TRIES) + 1)
    for step, sensed in zip(steps, drawn.observations(range(nodes)), strict=False):
        for index in trying:
            runner, reports[index] = runners[index], None
            runner.begin(step, sensed[index])
            while reports[index] is None:
                exchanges[index, step] += 1
                if message := runner.message:
                    seen[index].setdefault(frozenset(message), message)
                reports[index] = runner.advance(
                    channels[index].deliver(step, message, runner.silent)
                )
        is_early = step < _TRIES and step * nodes * drawn.problem.dimension < _TRIED_VALUES
        trying = [i for i in trying if is_plugin(algorithms[i]) and (is_early or not seen[i])]
        if not trying:
            break
    several = {index for (index, _), count in exchanges.items() if count > 1}
    return [_form(sent, reports[index], index in several) for index, sent in enumerate(seen)]


def _form(messages: dict[frozenset[str], Message], report: Any, has_several: bool) -> WireForm:
    first, *others = [_layouts(message) for message in messages.values()] or [{}]
    layout = Layout(message=first, report=_layouts(report._asdict()))
    if others:
        layout.other_messages = others
    return WireForm(layout, messages, not (others or has_several))


def frame_limit(drawn: DrawnScenario, forms: Sequence[WireForm]) -> int:
    """Room for the largest honest post: every node on one host, in JSON, a few ticks at once."""
    nodes, links = drawn.network.size, len(drawn.index.senders)
    values = sum(
        (part.width + 1) * (2 * links if part.per_link else nodes)
        for layout, *_ in forms
        for parts in (layout.message, layout.report, *layout.other_messages)
        for part in parts.values()
    )
    ticks = KEPT_TICKS if drawn.scenario.clock.mode == "free" else 1
    return min(2**20 + 32 * ticks * (values + 4 * nodes), MAX_FRAME_BYTES)


def _layouts(named: Mapping[str, Any]) -> dict[str, PartLayout]:
    return {
        name: PartLayout.model_validate(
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
    blocks: Mapping[str, Array], parts: Mapping[str, PartLayout], rows: int, link_rows: int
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


def without_silent(message: Message, silent: Array, degrees: Array) -> Message:
    """Only the rows of the nodes that speak. `degrees` are their numbers of links."""
    rows = {
        name: values[~silent.repeat(degrees) if isinstance(message[name], PerLink) else ~silent]
        for name, values in unwrap(message).items()
    }
    return rewrap(message, rows)


def with_silent(
    blocks: Mapping[str, Array], parts: Mapping[str, PartLayout], silent: list[int], degrees: Array
) -> dict[str, Array]:
    """Conformed, with rows of zeros for the silent nodes."""
    if not silent:
        return conform(blocks, parts, len(degrees), int(degrees.sum()))
    speaks = ~np.isin(np.arange(len(degrees)), silent)
    given, whole = conform(blocks, parts, int(speaks.sum()), int(degrees[speaks].sum())), {}
    for name, part in parts.items():
        rows = speaks.repeat(degrees) if part.per_link else speaks
        whole[name] = np.zeros((len(rows), part.width), part.dtype)
        whole[name][rows] = given[name]
    return whole


def report_to_wire(report: Report) -> dict[str, Array] | None:
    fields = {name: values for name, values in report._asdict().items() if values is not None}
    if (errors := report.prediction_error) is not None:
        fields["prediction_error"] = np.where(np.isnan(errors), _NO_READING, errors)
    return _if_finite(fields)


def report_from_wire(blocks: Mapping[str, Array] | None, layout: Layout, rows: int) -> Report:
    """A missing report has overflowed, and comes back as the NaN that shows it."""
    if blocks is None:
        blocks = {
            name: np.full((rows, part.width), np.nan if part.dtype[0] == "f" else 0, part.dtype)
            for name, part in layout.report.items()
        }
    report = Report(**blocks)
    if (errors := report.prediction_error) is None:
        return report
    return report._replace(prediction_error=np.where(errors < 0, np.nan, errors))


def _if_finite(blocks: dict[str, Array]) -> dict[str, Array] | None:
    is_finite = all(np.isfinite(b).all() for b in blocks.values() if b.dtype.kind == "f")
    return blocks if is_finite else None
