"""The free clock in one process. Its time is virtual, so a run is fast and repeatable."""

import asyncio
import heapq
from collections import defaultdict
from typing import Self

from sensornet.engines.free_agent import FreeAgent
from sensornet.engines.free_running import FreeNetwork
from sensornet.engines.observations import NodeObservations, SimulatedObservations
from sensornet.engines.recorder import Recorder
from sensornet.scenario.drawn import DrawnScenario


class VirtualClock:
    """Wakes the nodes in the order of their ticks. Ties go by node id."""

    def __init__(self, periods: list[float]) -> None:
        """Each node's, in steps. It ticks once in each of its periods."""
        self._periods, self._loop = periods, asyncio.get_running_loop()
        self._waiting: list[tuple[float, int, asyncio.Future[bool]]] = []

    def until(self, time: float, node: int) -> asyncio.Future[bool]:
        future: asyncio.Future[bool] = self._loop.create_future()
        heapq.heappush(self._waiting, (time, node, future))
        return future

    def wake_before(self, limit: float) -> list[int]:
        """Wake those that are due, up to where one of them could tick again, and give them.

        asyncio resumes tasks in the order in which their futures were resolved.
        """
        woken = []
        while self._waiting and self._waiting[0][0] < limit:
            time, node, future = heapq.heappop(self._waiting)
            future.set_result(True)
            woken.append(node)
            period = self._periods[node]
            limit = min(limit, (time // period + 1) * period)
        return woken


class VirtualTimeAgents:
    def __init__(self, drawn: DrawnScenario, network: FreeNetwork, recorder: Recorder) -> None:
        self._drawn, self._network, self._recorder = drawn, network, recorder
        self._periods = list(map(drawn.scenario.clock.steps_per_tick, range(drawn.network.size)))
        self._clock = VirtualClock(self._periods)

    async def __aenter__(self) -> Self:
        drawn, network = self._drawn, self._network
        unread = [channel.unread for channel in network.channels]
        # Nodes with the same period meet the same steps in turn, so they can sense together.
        groups: dict[float, list[int]] = defaultdict(list)
        for node, period in enumerate(self._periods):
            groups[period].append(node)
        self._tasks = {}
        for nodes in groups.values():
            source = NodeObservations(SimulatedObservations(drawn, nodes))
            for place, node in enumerate(nodes):
                agent = FreeAgent(drawn, node, source, place)
                life = agent.live(
                    self._clock.until,
                    unread,
                    agent.links,
                    lambda: self._recorder.active,
                    network.take,
                )
                self._tasks[node] = asyncio.create_task(life)
        await asyncio.sleep(0)
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def run_through(self, step: int) -> bool:
        while woken := self._clock.wake_before(step):
            # A tick never waits for anything but the clock, so one turn of the loop runs them all.
            await asyncio.sleep(0)
            for node in woken:
                if self._tasks[node].done():
                    self._tasks[node].result()
        return True
