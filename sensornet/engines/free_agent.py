"""A node that ticks at its own pace and combines whatever has arrived."""

from collections.abc import Awaitable, Callable, Sequence

import numpy as np

from sensornet.core.arrays import Array
from sensornet.engines.free_running import TickOutput
from sensornet.engines.inbox import NodeInbox, Receivers
from sensornet.engines.observations import NodeObservations
from sensornet.engines.runner import runners_of
from sensornet.engines.unread import UnreadMessages
from sensornet.scenario.drawn import DrawnScenario


class FreeAgent:
    def __init__(
        self, drawn: DrawnScenario, node: int, source: NodeObservations, place: int = 0
    ) -> None:
        """`place` is the node's among those of the `source`."""
        scenario = drawn.scenario
        self._node, self._runners = node, runners_of(drawn, node)
        self._source, self._place = source, place
        self._ticks = scenario.clock.ticks(scenario.seed, drawn.trials[0], node, scenario.steps)
        self._weights = [drawn.link_weights(algorithm) for algorithm in scenario.algorithms]
        self._receiver = Receivers(drawn, np.array([node]), ())
        self.links = self._receiver.links
        self._nothing = self._receiver.nothing()

    async def live(
        self,
        until: Callable[[float, int], Awaitable[bool]],
        unread: Sequence[UnreadMessages],
        places: Array,
        active: Callable[[], Sequence[int]],
        emit: Callable[[TickOutput], None],
    ) -> None:
        """`until(time, node)` waits for a tick, or gives False if it is too late to take it.

        `places` are those of the node's links in `unread`.
        """
        # A node's links lie side by side, and a slice is cheaper than a list of places.
        own = slice(*places[[0, -1]] + (0, 1)) if len(places) else slice(0)
        for count, (time, step) in enumerate(self._ticks, 1):
            if not await until(time, self._node):
                continue
            sensed = await self._source.at(step)
            rounds, silent = {}, []
            for index in active():
                runner = self._runners[index]
                message = runner.begin(count, sensed[index][self._place], step)
                if runner.silent is not None:
                    silent.append(index)
                arrivals = unread[index].take(own) if message else self._nothing
                inbox = NodeInbox(self._receiver, message, arrivals, self._weights[index])
                rounds[index] = message, runner.finish(inbox)
            emit(TickOutput(self._node, step, rounds, silent))
