"""The `[clock]` table."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Literal

import numpy as np

from sensornet.core.model import Model, OneOrList, Positive, Probability, per_node
from sensornet.errors import SettingError
from sensornet.network.links import Contact
from sensornet.randomness import stream

_BLOCK_TICKS = 64


class Clock(Model):
    """When nodes take their steps."""

    mode: Literal["lock-step", "free"] = "lock-step"
    """In `lock-step` all nodes take each step together. In `free` none waits for another.

    For a `live` problem the default is `free`.
    """
    period: OneOrList[Positive] = 0.02
    """For `free`: seconds between a node's ticks, one number or one per node.

    A step of the scenario lasts the shortest period. In one process the time is virtual.
    For a `live` problem it is the time expected between readings, by default 1.
    """
    jitter: Probability = 0.5
    """For `free`: each tick is late by a random share of the period, up to this."""

    @property
    def step_seconds(self) -> float:
        return float(np.min(self.period))

    def period_of(self, node: int) -> float:
        return self.period[node] if isinstance(self.period, list) else self.period

    def steps_per_tick(self, node: int) -> float:
        return self.period_of(node) / self.step_seconds

    def relative_period(self, node: int) -> float:
        """The node's period over the longest."""
        if self.mode == "free" and isinstance(self.period, list):
            return self.period[node] / max(self.period)
        return 1.0

    def check_fit(self, nodes: int, contacts: Mapping[str, Contact]) -> None:
        per_node("period", self.period, nodes)
        for label, contact in contacts.items():
            if self.mode == "free" and contact not in ("nobody", "neighbours"):
                raise SettingError(
                    "mode", f"{label!r} needs nodes to act together; remove it, or use 'lock-step'"
                )

    def ticks(self, seed: int, trial: int, node: int, steps: int) -> Iterator[tuple[float, int]]:
        """Each tick's time, in steps, and the step whose measurement and link faults it meets."""
        period, rng = self.steps_per_tick(node), stream(seed, trial, "clock", node)
        for first in count(0, _BLOCK_TICKS):
            earlier = np.arange(first, first + _BLOCK_TICKS)
            times = (earlier + self.jitter * rng.random(_BLOCK_TICKS)) * period
            # The margin keeps 3 x (0.03 / 0.01) from falling just short of 9.
            met = np.floor(earlier * period + 1e-6) + 1
            is_in_run = met <= steps
            yield from zip(
                times[is_in_run].tolist(), met[is_in_run].astype(int).tolist(), strict=True
            )
            if not is_in_run[-1]:
                return
