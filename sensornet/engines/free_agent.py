"""A node that ticks at its own pace and combines whatever has arrived."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

import numpy as np

from sensornet.algorithms import Message, Report
from sensornet.arrays import Array
from sensornet.engines.mail import link_mail, unwrap
from sensornet.engines.mailbox import Mailbox
from sensornet.engines.runner import Runner
from sensornet.engines.sensors import Sensors
from sensornet.engines.setting import Setting
from sensornet.network.mixing import Mixing


class Output(NamedTuple):
    """What one tick gave, by the algorithm's position."""

    node: int
    step: int
    rounds: dict[int, tuple[Message, Report]]


class FreeAgent:
    def __init__(self, setting: Setting, node: int, sensors: Sensors) -> None:
        scenario = setting.scenario
        script, knowledge = scenario.links.script(scenario.network.size), setting.node(node)
        self._runners = [Runner(a, knowledge, script) for a in scenario.algorithms]
        self._ticks = scenario.clock.ticks(scenario.seed, setting.trials[0], node, scenario.steps)
        self._node, self._sensors, self._count = node, sensors, 0
        self.links, self._wiring = setting.wiring.by_link(np.array([node]))

    async def live(
        self,
        until: Callable[[float, int], Awaitable[bool]],
        mailboxes: Sequence[Mailbox],
        slots: Array,
        active: Callable[[], Sequence[int]],
        emit: Callable[[Output], None],
    ) -> None:
        """`until(time, node)` waits for a tick, or gives False if it is too late to take it.

        `slots` are the places of the node's links in the mailboxes.
        """
        for time, step in self._ticks:
            if not await until(time, self._node):
                continue
            sensed = await self._sensors.at(step)
            self._count += 1
            rounds = {}
            for index in active():
                runner = self._runners[index]
                message = runner.begin(self._count, sensed[index].split()[0], step)
                heard, arrived = mailboxes[index].take(slots)
                arrived = arrived or {
                    name: np.zeros((len(slots), part.shape[-1]), part.dtype)
                    for name, part in unwrap(message).items()
                }
                mail = link_mail(Mixing(self._wiring, heard), message, arrived, ())
                rounds[index] = message, runner.finish(mail)
            emit(Output(self._node, step, rounds))
