"""The loop of the lock-step clock, in which all nodes take each step together.

A turn finishes one step's rounds and begins the next step's, so that remote nodes need only one
post for each step. If some round has another exchange, the turn ends there instead.
Algorithms are known by their position in the scenario.
"""

from collections.abc import Mapping
from itertools import count
from typing import NamedTuple, Protocol

from sensornet.algorithms import Message
from sensornet.core.arrays import Array
from sensornet.engines.inbox import GroupInbox
from sensornet.engines.lock_step_channel import open_channels
from sensornet.engines.recorder import Gate, Recorder
from sensornet.problems import Report
from sensornet.scenario.drawn import DrawnScenario


class Turn(NamedTuple):
    """What a group of nodes hands in."""

    reports: Mapping[int, Report]
    """On the step that was finished, if asked for; with leading axes (trial, node)."""
    messages: Mapping[int, Message]
    """Of the step that was begun."""
    silent: Mapping[int, Array | None]
    """The mask of the nodes that do not send their message, if there are any."""
    reporting: Array | None = None
    """Where nodes can really be down: the mask of those that finished the step."""
    up: Array | None = None
    """Likewise, of those that began the next."""
    is_last: bool = False
    """Whether every node's real readings have ended."""
    goes_on: bool = False
    """Whether the `messages` are the next exchanges of rounds that have not yet finished."""


class LockStepNodes(Protocol):
    """A batch, some agents, or remote hosts."""

    shape: tuple[int, ...]
    """The leading axes of its messages."""

    async def turn(
        self, inboxes: Mapping[int, GroupInbox], report: bool, step: int | None, active: list[int]
    ) -> Turn:
        """Finish the rounds with `inboxes`, then begin any `step` of the `active` algorithms."""


async def run_lock_step(
    drawn: DrawnScenario, nodes: LockStepNodes, recorder: Recorder, gate: Gate
) -> None:
    """It waits only for the nodes, so with a batch it never suspends and needs no event loop."""
    channels, steps = open_channels(drawn, nodes.shape), drawn.scenario.steps
    turn = await nodes.turn({}, False, 1, recorder.active)
    for step in range(1, steps + 1):
        active, is_due = recorder.active, recorder.is_due(step)
        for exchange in count():
            inboxes = {
                i: channels[i].deliver(step, message, turn.silent[i], turn.up, exchange)
                for i, message in turn.messages.items()
                if i in active
            }
            turn = await nodes.turn(inboxes, is_due, step + 1 if step < steps else None, active)
            if not turn.goes_on:
                break
        recorder.end_step(step, turn.reports, channels, turn.reporting)
        if turn.is_last or not gate(recorder) or not recorder.active:
            return
