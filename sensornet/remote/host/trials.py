"""A host's work in one trial, under each clock."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np

from sensornet.algorithms import Message
from sensornet.core.arrays import Array
from sensornet.engines.agent_nodes import AgentNodes, stack_messages
from sensornet.engines.free_agent import FreeAgent
from sensornet.engines.free_running import TickOutput
from sensornet.engines.inbox import Arrivals, GroupInbox, Receivers
from sensornet.engines.observations import (
    NodeObservations,
    ObservationSource,
    SimulatedObservations,
)
from sensornet.engines.reports import stack_reports
from sensornet.engines.unread import UnreadMessages
from sensornet.network.combination import IdealCombination
from sensornet.problems import Report
from sensornet.remote.layouts import message_to_wire, report_to_wire, without_silent
from sensornet.remote.parcels import from_parcel, parts_of
from sensornet.remote.protocol import (
    KEPT_TICKS,
    Assignment,
    FrameError,
    Order,
    Parcel,
    PartLayout,
    Work,
)
from sensornet.remote.wall_clock import WallClock
from sensornet.scenario.drawn import DrawnScenario


class HostedTrial(ABC):
    def __init__(
        self,
        drawn: DrawnScenario,
        assignment: Assignment,
        sensor: ObservationSource | None,
        beat: float,
    ) -> None:
        self._drawn, self._layouts, self._sensor = drawn, assignment.layouts, sensor
        self._beat, self.nodes = beat, assignment.nodes
        self._receivers = Receivers(drawn, np.array(self.nodes), (len(self.nodes),))

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def carry_out(self, order: Order) -> dict[str, Any]:
        """The fields of the post that answers the order."""

    @abstractmethod
    def _latest(self) -> dict[int, dict[int, Report]]:
        """By algorithm and node, the newest report."""

    def estimates(self) -> dict[str, dict[int, list[float]]]:
        """Each node's last estimate, by algorithm label."""
        labels, present = self._drawn.scenario.labels, self._drawn.world.present
        return {
            labels[index]: {
                node: present(report.estimate).tolist()
                for node, report in reports.items()
                if np.isfinite(report.estimate).all()
            }
            for index, reports in self._latest().items()
        }

    def _parcels(self, order: Order) -> list[tuple[int, Parcel]]:
        known = min(len(self._layouts), len(self._drawn.scenario.algorithms))
        if max(order.active, default=0) >= known:
            raise FrameError("the order names an algorithm that the scenario does not have")
        if order.mail is not None and len(order.mail) != len(order.active):
            raise FrameError("the order's mail does not match its algorithms")
        return list(zip(order.active, order.mail or [], strict=False))

    def _arrivals(self, parts: Mapping[str, PartLayout], parcel: Parcel) -> Arrivals:
        return from_parcel(parcel, parts, len(self._receivers.links))


def _work(message: Message | None, report: Report | None, silent: Array | None) -> Work:
    work = Work()
    if silent is not None and silent.any():
        work.silent = np.flatnonzero(silent).tolist()
    if message is not None and (blocks := message_to_wire(message)) is not None:
        work.message = blocks
    if report is not None and (blocks := report_to_wire(report)) is not None:
        work.report = blocks
    return work


class LockStepTrial(HostedTrial):
    async def open(self) -> None:
        self._source = self._sensor or SimulatedObservations(self._drawn, self.nodes)
        self._messages: Mapping[int, Message] = {}
        self._goes_on = False
        self._agents = await AgentNodes(self._drawn, self.nodes, self._source).__aenter__()

    async def close(self) -> None:
        await self._agents.__aexit__()

    async def carry_out(self, order: Order) -> dict[str, Any]:
        inboxes = {
            index: self._inbox(index, parcel)
            for index, parcel in self._parcels(order)
            if index in self._messages or not self._goes_on
        }
        if (order.step or 0) > self._drawn.scenario.steps:
            raise FrameError("the order names a step that the scenario does not have")
        turn = await self._agents.turn(inboxes, False, order.step or None, order.active)
        self._messages, self._goes_on, work = turn.messages, turn.goes_on, {}
        for index in order.active:
            message, silent = turn.messages.get(index), turn.silent.get(index)
            if message and silent is not None:
                message = without_silent(
                    message, silent, self._drawn.graphs[0].in_degree[self.nodes]
                )
            is_due = inboxes and order.report and not turn.goes_on
            report = stack_reports(self._agents.latest[index]) if is_due else None
            work[str(index)] = _work(message, report, silent)
            if turn.goes_on and message is not None:
                work[str(index)].goes_on = True
        return {"work": work, "exhausted": self._source.exhausted}

    def _latest(self) -> dict[int, dict[int, Report]]:
        return {
            index: dict(zip(self.nodes, reports, strict=True))
            for index, reports in enumerate(self._agents.latest)
            if reports[-1] is not None
        }

    def _inbox(self, index: int, parcel: Parcel) -> GroupInbox:
        if index not in self._messages:
            raise FrameError("mail came for a round that was not begun")
        own, algorithm = self._messages[index], self._drawn.scenario.algorithms[index]
        parts = self._layouts[index].message_with(own.keys())
        if algorithm.contact != "everyone":
            weights = self._drawn.link_weights(algorithm)
            return self._receivers.inbox(own, self._arrivals(parts, parcel), weights)
        others, nodes = parts_of(parcel, parts), len(self.nodes)
        everyone = nodes + len(next(iter(others.values()), ()))
        return GroupInbox(IdealCombination(1, nodes, everyone), own, others, (nodes,))


class FreeTrial(HostedTrial):
    async def open(self) -> None:
        drawn, links = self._drawn, self._receivers.links
        self._clock = WallClock(drawn.scenario.clock.step_seconds)
        self._unread = [UnreadMessages(len(links)) for _ in drawn.scenario.algorithms]
        self._outbox: deque[TickOutput] = deque(maxlen=KEPT_TICKS * len(self.nodes))
        self._active: list[int] = []
        self._newest: dict[int, TickOutput] = {}
        self._tasks = []
        for node in self.nodes:
            source = NodeObservations(self._sensor or SimulatedObservations(drawn, [node]))
            agent = FreeAgent(drawn, node, source)
            places = links.searchsorted(agent.links)
            life = agent.live(
                self._clock.until, self._unread, places, lambda: self._active, self._outbox.append
            )
            self._tasks.append(asyncio.create_task(life))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def carry_out(self, order: Order) -> dict[str, Any]:
        for index, parcel in self._parcels(order):
            heard, parts, weights = self._arrivals(self._layouts[index].message, parcel)
            self._unread[index].put(
                heard.nonzero()[0],
                {name: rows[heard] for name, rows in parts.items()},
                None if weights is None else weights[heard],
            )
        self._active = order.active
        self._clock.set(order.time or 0.0, is_running=not order.paused)
        await asyncio.sleep(min(self._drawn.scenario.clock.step_seconds / 2, self._beat / 2))
        for task in self._tasks:
            if task.done():
                task.result()
        ticks = [tick for tick in self._outbox if tick.rounds.keys() >= set(self._active)]
        self._outbox.clear()
        self._newest |= {tick.node: tick for tick in ticks}
        work = {}
        for index in self._active if ticks else ():
            messages, reports = zip(*(tick.rounds[index] for tick in ticks), strict=True)
            silent = np.array([index in tick.silent for tick in ticks])
            said = [message for message, quiet in zip(messages, silent, strict=True) if not quiet]
            work[str(index)] = _work(
                stack_messages(said) if said else {}, stack_reports(list(reports)), silent
            )
        return {
            "work": work,
            "ticks": [[tick.node, tick.step] for tick in ticks],
            "exhausted": bool(self._sensor and self._sensor.exhausted),
        }

    def _latest(self) -> dict[int, dict[int, Report]]:
        return {
            index: {node: tick.rounds[index][1] for node, tick in self._newest.items()}
            for index in self._active
        }
