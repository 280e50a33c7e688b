"""Nodes as asyncio tasks, in lock-step."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import pairwise, starmap
from typing import Any, NamedTuple, Self

import numpy as np

from sensornet.algorithms import Message, PerLink
from sensornet.algorithms.message import Part
from sensornet.core.arrays import Array
from sensornet.engines.inbox import GroupInbox
from sensornet.engines.lock_step import Turn
from sensornet.engines.observations import NodeObservations, ObservationSource
from sensornet.engines.reports import stack_reports
from sensornet.engines.runner import Runner, runners_of
from sensornet.problems import Observation
from sensornet.scenario.drawn import DrawnScenario

UNLIKE_EXCHANGES = (
    "in a step, all nodes must yield the same number of messages, with the same parts; to keep "
    "some nodes silent, yield send_if(condition, message)"
)


class _Sums(dict[tuple[Any, ...], Array]):
    """A group's inbox, with each sum worked out once for all the agents that ask for it."""

    def __init__(self, inbox: GroupInbox) -> None:
        self.inbox = inbox

    def __missing__(self, key: tuple[Any, ...]) -> Array:
        self[key] = getattr(self.inbox, key[0])(*key[1:])
        return self[key]

    @cached_property
    def links(self) -> list[slice]:
        """Each agent's rows of an array over links."""
        return list(starmap(slice, pairwise(self.inbox.by_link.index.bounds.tolist())))


class _AgentInbox:
    """One agent's rows of the group's inbox."""

    __slots__ = ("_place", "_sums")

    def __init__(self, sums: _Sums, place: int) -> None:
        self._sums, self._place = sums, place

    def mean(self, name: str) -> Array:
        return self._sums["mean", name][self._place, :]

    def total(self, name: str) -> Array:
        return self._sums["total", name][self._place, :]

    def minimum(self, name: str) -> Array:
        return self._sums["minimum", name][self._place, :]

    def median(self, name: str) -> Array:
        return self._sums["median", name][self._place, :]

    def trimmed_mean(self, name: str, trim: int) -> Array:
        return self._sums["trimmed_mean", name, trim][self._place, :]

    def each(self, name: str) -> Array:
        return self._sums["each", name][self._links]

    @property
    def heard(self) -> Array:
        return self._sums.inbox.heard[self._links]

    @property
    def weights(self) -> Array:
        return self._sums.inbox.weights[self._links]

    @property
    def count(self) -> Array:
        return self._sums.inbox.count[self._place, :]

    @property
    def _links(self) -> slice:
        return self._sums.links[self._place]


class _Instructions(NamedTuple):
    inboxes: Mapping[int, _Sums]
    step: int
    observations: Mapping[int, Sequence[Observation]]


class AgentNodes:
    """One task per node. A task holds its node's state, and sees only its readings and its inbox.

    The agents all wait on one future per turn, which is several times cheaper than a queue each.
    """

    def __init__(
        self, drawn: DrawnScenario, nodes: Sequence[int], source: ObservationSource
    ) -> None:
        self._drawn, self._nodes, self._sensed = drawn, nodes, NodeObservations(source)
        self.shape: tuple[int, ...] = (len(nodes),)
        algorithms = drawn.scenario.algorithms
        self.latest: list[list[Any]] = [[None] * len(nodes) for _ in algorithms]
        """By algorithm and node, the newest report."""
        self._messages: list[list[Any]] = [[None] * len(nodes) for _ in algorithms]
        self._silent: dict[int, Array] = {}
        self._going_on: list[int] = []
        """An entry for each agent and algorithm whose round has another exchange."""
        self._working = 0

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._next: asyncio.Future[_Instructions] = self._loop.create_future()
        runners = [runners_of(self._drawn, node) for node in self._nodes]
        self._tasks = [
            asyncio.create_task(self._live(place, runners[place]), name=f"node {node}")
            for place, node in enumerate(self._nodes)
        ]
        await asyncio.sleep(0)
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def turn(
        self, inboxes: Mapping[int, GroupInbox], report: bool, step: int | None, active: list[int]
    ) -> Turn:
        observations = {}
        if step is not None:
            sensed = await self._sensed.at(step)
            observations = {index: sensed[index] for index in active}
        sums = {index: _Sums(inbox) for index, inbox in inboxes.items()}
        self._working, self._going_on = len(self._nodes), []
        self._silent = defaultdict(partial(np.zeros, self.shape, bool))
        self._done: asyncio.Future[None] = self._loop.create_future()
        waiting, self._next = self._next, self._loop.create_future()
        waiting.set_result(_Instructions(sums, step or 0, observations))
        await self._done
        going = sorted(set(self._going_on))
        if len(self._going_on) != len(going) * len(self._nodes):
            raise TypeError(UNLIKE_EXCHANGES)
        reported = active if report and not going else []
        return Turn(
            {i: stack_reports([stack_reports(self.latest[i])]) for i in reported},
            {index: stack_messages(self._messages[index]) for index in going or observations},
            {index: self._silent.get(index) for index in going or observations},
            goes_on=bool(going),
        )

    async def _live(self, place: int, runners: list[Runner]) -> None:
        reports, messages = self.latest, self._messages
        while True:
            inboxes, step, observations = await self._next
            if self._done.done():
                continue
            try:
                going = []
                for index, sums in inboxes.items():
                    if (report := runners[index].advance(_AgentInbox(sums, place))) is None:
                        going.append(index)
                    else:
                        reports[index][place] = report
                for index in going or observations:
                    runner = runners[index]
                    if not going:
                        runner.begin(step, observations[index][place])
                    messages[index][place] = runner.message
                    if runner.silent is not None:
                        self._silent[index][place] = True
                self._going_on += going
            except Exception as error:
                error.add_note(f"raised by the agent of node {self._nodes[place]}")
                self._done.set_exception(error)
                return
            self._working -= 1
            if not self._working:
                self._done.set_result(None)


def stack_messages(messages: Sequence[Any]) -> Message:
    """One message with leading axis (node,), from those of single agents."""
    names = messages[0].keys()
    if any(message.keys() != names for message in messages):
        raise TypeError(UNLIKE_EXCHANGES)
    stacked: dict[str, Array | Part] = {}
    for name, part in messages[0].items():
        if isinstance(part, Part):
            rows = [message[name].values for message in messages]
            joined = np.concatenate(rows) if isinstance(part, PerLink) else np.array(rows)
            stacked[name] = replace(part, values=joined)
        else:
            stacked[name] = np.array([message[name] for message in messages])
    return stacked
