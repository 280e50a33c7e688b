"""The loop of the free clock, on which each node ticks at its own pace and waits for no other."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from sensornet.algorithms import Message
from sensornet.core.arrays import Array
from sensornet.engines.channel import FreeChannel
from sensornet.engines.recorder import Gate, Recorder
from sensornet.engines.reports import LatestReports
from sensornet.problems import Report
from sensornet.scenario.drawn import DrawnScenario


class TickOutput(NamedTuple):
    """What one tick of a node gave, by the algorithm's position."""

    node: int
    step: int
    rounds: Mapping[int, tuple[Message | None, Report]]
    """The message is None if it overflowed at a remote node."""
    silent: Collection[int]
    """The algorithms whose message is not sent."""


class FreeNetwork:
    """All that lies between free-running nodes: the channels, and each node's latest report."""

    def __init__(self, drawn: DrawnScenario) -> None:
        self.steps = drawn.scenario.steps
        self.channels = [FreeChannel(drawn, algorithm) for algorithm in drawn.scenario.algorithms]
        self.reports = LatestReports(drawn)
        self.reporting = np.zeros(drawn.network.size, bool)
        """The nodes that have ticked, and have not gone down since."""
        self.up: Array | None = None
        """Where nodes can really be down, the mask of those that are not."""

    def take(self, tick: TickOutput) -> None:
        self.reporting[tick.node] = True
        for index, (message, report) in tick.rounds.items():
            self.reports.enter(index, tick.node, report)
            if message is not None:
                is_silent = index in tick.silent
                self.channels[index].send(tick.step, tick.node, message, is_silent, self.up)


class FreeNodes(Protocol):
    """Agents in virtual time, or remote hosts on the wall clock."""

    async def run_through(self, step: int) -> bool:
        """Hand the network every tick up to the end of this step. False if the run is over."""


async def run_free(network: FreeNetwork, nodes: FreeNodes, recorder: Recorder, gate: Gate) -> None:
    for step in range(1, network.steps + 1):
        if not await nodes.run_through(step):
            return
        due = recorder.active if recorder.is_due(step) else ()
        reports = {index: network.reports.of(index) for index in due}
        recorder.end_step(step, reports, network.channels, network.reporting)
        for channel in network.channels:
            channel.advance(step + 1)
        if not gate(recorder) or not recorder.active:
            return
