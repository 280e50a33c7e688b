"""Scripted faults: nodes that fail, sleep or lie, and networks that split."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from sensornet.core.arrays import Array
from sensornet.core.model import Count, Index, Model, Number
from sensornet.errors import SettingError


class ScriptedFault(Model):
    """Something that some nodes do from one step until another."""

    nodes: Annotated[list[Index], Field(min_length=1)]
    """The nodes' numbers."""
    step: Count = 1
    """The first step of the fault."""
    until: Count | None = None
    """The step at which the fault ends. By default, never."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.until is not None and self.until <= self.step:
            raise SettingError("until", f"must be after step {self.step}")
        return self

    def holds_at(self, step: int) -> bool:
        return self.step <= step and (self.until is None or step < self.until)


class Event(ScriptedFault):
    """A fault that lasts from one step until another."""

    kind: Literal["fail", "sleep", "split"]
    """`fail`: the nodes stop, and lose their state. `sleep`: they stop, and keep it.

    `split`: they run on, but no message passes between them and the rest.
    """


class Byzantine(ScriptedFault):
    """Nodes that work as usual, but send false values. They are left out of the metrics."""

    attack: Literal["sign-flip", "noise", "constant"]
    """`sign-flip` sends `-size` times each value, `noise` adds Gaussian noise of deviation `size`,
    which differs from link to link, and `constant` sends `size` in place of each value."""
    size: Number = 1.0


class ActiveFaults(NamedTuple):
    """The network under the events of one step. Each array has shape (node,)."""

    alive: Array
    failed: Array
    side: Array
    """Only nodes on the same side hear each other."""


class FaultSchedule:
    def __init__(
        self, events: Sequence[Event], nodes: int, liars: Sequence[Byzantine] = ()
    ) -> None:
        self.events, self._nodes = events, nodes
        self._honest = np.ones(nodes, bool)
        self._honest[[node for group in liars for node in group.nodes]] = False
        self._is_honest = not liars
        self._scored: dict[int, Array] = {}
        self._known: dict[tuple[bool, ...], ActiveFaults] = {}

    def at(self, step: int) -> ActiveFaults | None:
        """None when nothing is wrong, and the same object for as long as nothing changes."""
        if not self.events:
            return None
        holding = tuple(event.holds_at(step) for event in self.events)
        if not any(holding):
            return None
        if holding not in self._known:
            masks = {kind: [np.zeros(self._nodes, bool)] for kind in ("fail", "sleep", "split")}
            for event in (event for event in self.events if event.holds_at(step)):
                masks[event.kind].append(np.isin(np.arange(self._nodes), event.nodes))
            failed, asleep = np.any(masks["fail"], axis=0), np.any(masks["sleep"], axis=0)
            _, side = np.unique(masks["split"], axis=1, return_inverse=True)
            self._known[holding] = ActiveFaults(~(failed | asleep), failed, side.ravel())
        return self._known[holding]

    def alive(self, step: int) -> Array | None:
        active = self.at(step)
        return None if active is None or active.alive.all() else active.alive

    def scored(self, step: int) -> Array | None:
        """The nodes that are alive and never lie; the same object while nothing changes."""
        alive = self.alive(step)
        if self._is_honest:
            return alive
        if alive is None:
            return self._honest
        return self._scored.setdefault(id(alive), alive & self._honest)
