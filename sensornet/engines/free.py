"""The free-running clock in one process: virtual time, so it is fast and repeatable."""

import asyncio
import heapq

from sensornet.engines.free_agent import FreeAgent
from sensornet.engines.sensors import SimulatedSensors
from sensornet.engines.setting import Setting
from sensornet.engines.switchboard import Switchboard
from sensornet.engines.watcher import Watcher
from sensornet.tally import Tally


class VirtualClock:
    """Wakes one node at a time. Ties go by node id, since asyncio's timers keep no order."""

    def __init__(self) -> None:
        self._waiting: list[tuple[float, int, asyncio.Future[bool]]] = []

    def until(self, time: float, node: int) -> asyncio.Future[bool]:
        future: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (time, node, future))
        return future

    def wake_before(self, time: float) -> int | None:
        """The node that was woken, if any was due."""
        if not self._waiting or self._waiting[0][0] >= time:
            return None
        _, node, future = heapq.heappop(self._waiting)
        future.set_result(True)
        return node


async def run_free(setting: Setting, watcher: Watcher) -> Tally:
    board, clock = Switchboard(setting), VirtualClock()
    nodes = range(setting.scenario.network.size)
    agents = [FreeAgent(setting, node, SimulatedSensors(setting, [node])) for node in nodes]
    tasks = [
        asyncio.create_task(
            agent.live(
                clock.until, board.mailboxes, agent.links, lambda: board.recorder.active, board.take
            )
        )
        for agent in agents
    ]
    try:
        await asyncio.sleep(0)
        for step in range(1, setting.scenario.steps + 1):
            while (node := clock.wake_before(step)) is not None:
                # A tick never waits for anything but the clock, so one turn of the loop runs it.
                await asyncio.sleep(0)
                if tasks[node].done():
                    tasks[node].result()
            board.end_step()
            if not watcher.may_continue(board.recorder):
                break
    finally:
        for task in tasks:
            task.cancel()
    return board.recorder.tally()
