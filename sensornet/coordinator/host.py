"""Runs the nodes that a coordinator assigns, by following its orders."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import numpy as np

from sensornet.coordinator.blind import without_truth
from sensornet.coordinator.shifts import FreeShift, LockStepShift, Shift
from sensornet.engines.sensors import Sensors
from sensornet.engines.setting import Setting
from sensornet.errors import InputError
from sensornet.ids import format_ids
from sensornet.scenario import Scenario
from sensornet.transport.protocol import Assignment, FrameError, Order


class Line(Protocol):
    """A session with a coordinator."""

    run: str
    beat: float
    """The longest that a host may go without a word, in seconds."""

    async def exchange(self, **post: Any) -> Order: ...


class Host:
    def __init__(
        self,
        scenario: Scenario,
        sensor: Sensors | None = None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._scenario, self._sensor, self._say = scenario, sensor, say
        self._identity: object = None
        self.shift: Shift | None = None

    async def follow(self, line: Line) -> Order:
        """Until the run ends; then the order that said so."""
        try:
            with np.errstate(over="ignore", invalid="ignore"):
                return await self._follow(line)
        finally:
            if self.shift:
                await self.shift.close()

    async def _follow(self, line: Line) -> Order:
        serial, answer = 0, dict[str, Any]()
        while True:
            order = await line.exchange(answers=serial, **answer)
            answer = {}
            if order.action == "refused":
                raise FrameError(f"the coordinator refused a frame: {order.reason}")
            if order.action == "run":
                serial = order.serial or serial
                if order.assignment:
                    await self._take_on(order.assignment, line)
                if self.shift is None:
                    raise FrameError("an order came before any assignment")
                work = self.shift.carry_out(order)
                outcome = await (self._patiently(work, line, serial) if self._sensor else work)
                order, answer = (outcome, {}) if isinstance(outcome, Order) else (order, outcome)
            if order.action == "end":
                return order
            if order.action == "gone":
                # The line has joined again, and its new session counts orders from the start.
                serial = 0

    async def _patiently(
        self, work: Awaitable[dict[str, Any]], line: Line, serial: int
    ) -> dict[str, Any] | Order:
        """Wait for a real sensor, and meanwhile listen for the end of the run."""
        task = asyncio.ensure_future(work)
        try:
            while not (await asyncio.wait([task], timeout=line.beat))[0]:
                order = await line.exchange(answers=serial, state="busy")
                if order.action in ("end", "gone"):
                    return order
            return task.result()
        finally:
            task.cancel()

    async def _take_on(self, assignment: Assignment, line: Line) -> None:
        identity = line.run, assignment.trial, assignment.nodes
        if identity == self._identity:
            self._say(f"Back in the run with nodes {format_ids(assignment.nodes)}")
            return
        scenario = self._scenario if assignment.truth_known else without_truth(self._scenario)
        nodes = assignment.nodes
        if nodes != sorted(set(nodes)) or nodes[-1] >= scenario.network.size:
            raise FrameError("the assignment names nodes that the scenario does not have")
        if self.shift is None or self.shift.nodes != nodes:
            self._say(f"Running nodes {format_ids(nodes)}")
        if self.shift:
            await self.shift.close()
        setting = Setting(scenario, [assignment.trial])
        links, _ = setting.wiring.by_link(np.array(nodes))
        ends = np.column_stack([setting.wiring.senders[links], setting.wiring.receivers[links]])
        if ends.tolist() != assignment.links.tolist():
            raise InputError(
                "this machine draws another network from the seed than the coordinator does; "
                "install the same versions of sensornet, numpy, scipy and networkx on both"
            )
        shift = FreeShift if scenario.clock.mode == "free" else LockStepShift
        self.shift, self._identity = shift(setting, assignment, self._sensor, line.beat), identity
        await self.shift.open()
