"""A host's work in one trial, under each clock."""

import asyncio
from abc import ABC, abstractmethod
from collections import deque
from typing import Any

import numpy as np

from sensornet.algorithms import Message, Report
from sensornet.arrays import Array
from sensornet.coordinator.layout import conform, message_to_wire, report_to_wire
from sensornet.coordinator.wall_clock import WallClock
from sensornet.engines.crew import Crew, stack_messages
from sensornet.engines.free_agent import FreeAgent, Output
from sensornet.engines.mail import Mail, link_mail, unwrap
from sensornet.engines.mailbox import Mailbox
from sensornet.engines.recorder import stack_reports
from sensornet.engines.sensors import Sensors, SimulatedSensors
from sensornet.engines.setting import Setting
from sensornet.network.mixing import Mixing, Pooling
from sensornet.transport.protocol import KEPT_TICKS, Assignment, FrameError, Order, Parcel, Work


class Shift(ABC):
    def __init__(
        self, setting: Setting, assignment: Assignment, sensor: Sensors | None, beat: float
    ) -> None:
        self._setting, self._layouts, self._sensor = setting, assignment.layouts, sensor
        self._beat, self.nodes = beat, assignment.nodes
        self._links, self._wiring = setting.wiring.by_link(np.array(self.nodes))

    @abstractmethod
    async def open(self) -> None: ...

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def carry_out(self, order: Order) -> dict[str, Any]:
        """The fields of the post that answers the order."""

    @abstractmethod
    def _latest(self) -> dict[int, dict[int, Array]]:
        """By algorithm and node, the newest estimate."""

    def estimates(self) -> dict[str, dict[int, list[float]]]:
        """Each node's last estimate, by algorithm label."""
        labels, present = self._setting.scenario.labels, self._setting.world.present
        return {
            labels[index]: {n: present(x).tolist() for n, x in rows.items() if np.isfinite(x).all()}
            for index, rows in self._latest().items()
        }

    def _parcels(self, order: Order) -> list[tuple[int, Parcel]]:
        known = min(len(self._layouts), len(self._setting.scenario.algorithms))
        if max(order.active, default=0) >= known:
            raise FrameError("the order names an algorithm that the scenario does not have")
        if order.mail is not None and len(order.mail) != len(order.active):
            raise FrameError("the order's mail does not match its algorithms")
        return list(zip(order.active, order.mail or [], strict=False))

    def _open(self, index: int, parcel: Parcel) -> tuple[Array, dict[str, Array]]:
        """Each link's row of the parts, or -1, and the parts."""
        parts, links = self._layouts[index].message, len(self._links)
        rows = len(next(iter(parcel.parts.values()), ()))
        sources = np.full(links, -1) if parcel.sources is None else parcel.sources.ravel()
        if len(sources) != links or (parts and sources.max(initial=-1) >= rows):
            raise FrameError("a parcel's sources do not match the links")
        blocks = parcel.parts or {name: np.empty((0, 0)) for name in parts}
        return sources.astype(int), conform(blocks, parts, rows, rows)


def _work(message: Message | None, report: Report | None) -> Work:
    work = Work()
    if message is not None and (blocks := message_to_wire(message)) is not None:
        work.message = blocks
    if report is not None and (blocks := report_to_wire(report)) is not None:
        work.report = blocks
    return work


class LockStepShift(Shift):
    async def open(self) -> None:
        self._sensors = self._sensor or SimulatedSensors(self._setting, self.nodes)
        self._messages: dict[int, Message] = {}
        self._finished: set[int] = set()
        self._crew = await Crew(self._setting, self.nodes).__aenter__()

    async def close(self) -> None:
        await self._crew.__aexit__()

    async def carry_out(self, order: Order) -> dict[str, Any]:
        mail = {index: self._mail(index, parcel) for index, parcel in self._parcels(order)}
        observations = {}
        if order.step:
            if order.step > self._setting.scenario.steps:
                raise FrameError("the order names a step that the scenario does not have")
            sensed = await self._sensors.at(order.step)
            observations = {index: sensed[index] for index in order.active}
        await self._crew.turn(mail, order.step or 0, observations)
        self._finished.update(mail)
        self._messages = {index: self._crew.message(index) for index in observations}
        work = {
            str(index): _work(
                self._messages.get(index),
                self._crew.report(index) if order.report and mail else None,
            )
            for index in order.active
        }
        return {"work": work, "exhausted": self._sensors.exhausted}

    def _latest(self) -> dict[int, dict[int, Array]]:
        return {
            index: dict(zip(self.nodes, self._crew.report(index).estimate, strict=True))
            for index in self._finished
        }

    def _mail(self, index: int, parcel: Parcel) -> Mail:
        if index not in self._messages:
            raise FrameError("mail came for a round that was not begun")
        own, shape = self._messages[index], (len(self.nodes),)
        sources, parts = self._open(index, parcel)
        if self._setting.scenario.algorithms[index].contact == "everyone":
            table = {
                name: np.concatenate([rows, parts[name]]) for name, rows in unwrap(own).items()
            }
            everyone = len(next(iter(table.values()), self.nodes))
            return Mail(Pooling(1, len(self.nodes), everyone), table, shape)
        # A link that brought nothing points at the last row, which its weight of 0 then ignores.
        arrived = {
            name: rows[sources]
            if len(rows)
            else np.zeros((len(sources), rows.shape[1]), rows.dtype)
            for name, rows in parts.items()
        }
        weights = None if parcel.weights is None else np.array(parcel.weights)
        return link_mail(Mixing(self._wiring, sources >= 0, weights), own, arrived, shape)


class FreeShift(Shift):
    async def open(self) -> None:
        setting = self._setting
        self._clock = WallClock(setting.scenario.clock.step_seconds)
        self._mailboxes = [Mailbox(len(self._links)) for _ in setting.scenario.algorithms]
        self._outbox: deque[Output] = deque(maxlen=KEPT_TICKS * len(self.nodes))
        self._active: list[int] = []
        self._newest: dict[int, Output] = {}
        self._tasks = []
        for node in self.nodes:
            agent = FreeAgent(setting, node, self._sensor or SimulatedSensors(setting, [node]))
            slots = self._links.searchsorted(agent.links)
            life = agent.live(
                self._clock.until, self._mailboxes, slots, lambda: self._active, self._outbox.append
            )
            self._tasks.append(asyncio.create_task(life))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def carry_out(self, order: Order) -> dict[str, Any]:
        for index, parcel in self._parcels(order):
            sources, parts = self._open(index, parcel)
            (links,) = (sources >= 0).nonzero()
            self._mailboxes[index].put(
                links, {k: rows[sources[links]] for k, rows in parts.items()}
            )
        self._active = order.active
        self._clock.set(order.time or 0.0, is_running=not order.paused)
        await asyncio.sleep(min(self._setting.scenario.clock.step_seconds / 2, self._beat / 2))
        for task in self._tasks:
            if task.done():
                task.result()
        outputs = [output for output in self._outbox if output.rounds.keys() >= set(self._active)]
        self._outbox.clear()
        self._newest |= {output.node: output for output in outputs}
        work = {}
        for index in self._active if outputs else ():
            messages, reports = zip(*(output.rounds[index] for output in outputs), strict=True)
            stacked = stack_messages(messages), stack_reports(list(reports))
            work[str(index)] = _work(*stacked)
        return {
            "work": work,
            "ticks": [[output.node, output.step] for output in outputs],
            "exhausted": bool(self._sensor and self._sensor.exhausted),
        }

    def _latest(self) -> dict[int, dict[int, Array]]:
        return {
            index: {node: output.rounds[index][1].estimate for node, output in self._newest.items()}
            for index in self._active
        }
