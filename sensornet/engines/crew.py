"""Nodes as asyncio tasks."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sensornet.algorithms import Message, PerLink, Report
from sensornet.arrays import Array
from sensornet.engines.mail import Mail
from sensornet.engines.recorder import stack_reports
from sensornet.engines.runner import Runner
from sensornet.engines.setting import Setting
from sensornet.problems import Observation


class _Pigeonholes(dict[tuple[str, str], Array]):
    """A round's mail, each combination worked out once for all the agents that ask for it."""

    def __init__(self, mail: Mail) -> None:
        self.mail = mail

    def __missing__(self, key: tuple[str, str]) -> Array:
        operation: Callable[[str], Array] = getattr(self.mail, key[0])
        self[key] = operation(key[1])
        return self[key]


class _Inbox:
    """One agent's share of the mail."""

    __slots__ = ("_holes", "_place")

    def __init__(self, holes: _Pigeonholes, place: int) -> None:
        self._holes, self._place = holes, place

    def mean(self, name: str) -> Array:
        return self._holes["mean", name][self._place, :]

    def total(self, name: str) -> Array:
        return self._holes["total", name][self._place, :]

    def minimum(self, name: str) -> Array:
        return self._holes["minimum", name][self._place, :]

    def each(self, name: str) -> Array:
        return self._holes["each", name][self._links]

    @property
    def heard(self) -> Array:
        return self._holes.mail.heard[self._links]

    @property
    def count(self) -> Array:
        return self._holes.mail.count[self._place, :]

    @property
    def _links(self) -> slice:
        bounds = self._holes.mail.by_link.wiring.bounds
        return slice(bounds[self._place], bounds[self._place + 1])


class _Turn(NamedTuple):
    mail: Mapping[int, _Pigeonholes]
    step: int
    observations: Mapping[int, Sequence[Observation]]


class Crew:
    """One task per node. A task holds its node's state and sees only its readings and its mail.

    The agents all wait on one future per turn, which is several times cheaper than a queue each.
    Algorithms are known by their position in the scenario.
    """

    def __init__(self, setting: Setting, nodes: Sequence[int]) -> None:
        self._setting, self._nodes = setting, nodes
        algorithms = setting.scenario.algorithms
        self._reports: list[list[Any]] = [[None] * len(nodes) for _ in algorithms]
        self._messages: list[list[Any]] = [[None] * len(nodes) for _ in algorithms]
        self._working = 0

    async def __aenter__(self) -> Self:
        self._loop = asyncio.get_running_loop()
        self._next: asyncio.Future[_Turn] = self._loop.create_future()
        algorithms = self._setting.scenario.algorithms
        script = self._setting.scenario.links.script(self._setting.scenario.network.size)
        nodes = [self._setting.node(node) for node in self._nodes]
        runners = [[Runner(algorithm, node, script) for algorithm in algorithms] for node in nodes]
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
        self, mail: Mapping[int, Mail], step: int, observations: Mapping[int, Observation]
    ) -> None:
        """Have every agent finish its rounds with `mail`, then begin `step` with `observations`."""
        shared = {id(sensed): sensed for sensed in observations.values()}
        split = {key: sensed.split() for key, sensed in shared.items()}
        turn = _Turn(
            {index: _Pigeonholes(letters) for index, letters in mail.items()},
            step,
            {index: split[id(sensed)] for index, sensed in observations.items()},
        )
        self._working = len(self._nodes)
        self._done: asyncio.Future[None] = self._loop.create_future()
        waiting, self._next = self._next, self._loop.create_future()
        waiting.set_result(turn)
        await self._done

    async def _live(self, place: int, runners: list[Runner]) -> None:
        reports, messages = self._reports, self._messages
        while True:
            mail, step, observations = await self._next
            if self._done.done():
                continue
            try:
                for index, holes in mail.items():
                    reports[index][place] = runners[index].finish(_Inbox(holes, place))
                for index, sensed in observations.items():
                    messages[index][place] = runners[index].begin(step, sensed[place])
            except Exception as error:
                error.add_note(f"raised by the agent of node {self._nodes[place]}")
                self._done.set_exception(error)
                return
            self._working -= 1
            if not self._working:
                self._done.set_result(None)

    def report(self, index: int) -> Report:
        """The reports from the rounds just finished, with leading axis (node,)."""
        return stack_reports(self._reports[index])

    def message(self, index: int) -> Message:
        """The messages from the rounds just begun, with leading axis (node,)."""
        return stack_messages(self._messages[index])


def stack_messages(messages: Sequence[Any]) -> Message:
    """One message with leading axis (node,), from those of single agents."""
    return {
        name: PerLink(np.concatenate([message[name].values for message in messages]))
        if isinstance(part, PerLink)
        else np.array([message[name] for message in messages])
        for name, part in messages[0].items()
    }
