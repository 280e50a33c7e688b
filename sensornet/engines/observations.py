"""Where agents get their observations."""

from collections.abc import Sequence
from typing import Protocol

from sensornet.problems import Observation
from sensornet.scenario.drawn import DrawnScenario


class ObservationSource(Protocol):
    exhausted: bool

    async def at(self, step: int) -> Sequence[Observation]:
        """An observation per algorithm, with leading axes (trial, node). Steps must rise."""


class SimulatedObservations:
    exhausted = False

    def __init__(self, drawn: DrawnScenario, nodes: Sequence[int]) -> None:
        self._observations = drawn.observations(nodes)
        self._step = 0

    def read(self, step: int) -> Sequence[Observation]:
        """The steps in between are drawn and dropped, so the seed still decides each one."""
        for _ in range(step - self._step - 1):
            next(self._observations)
        self._step = step
        return next(self._observations)

    async def at(self, step: int) -> Sequence[Observation]:
        return self.read(step)


class NodeObservations:
    """A source's observations, split once for all of its nodes, which take the same steps."""

    def __init__(self, source: ObservationSource) -> None:
        self._source, self._step = source, 0
        self._split: list[Sequence[Observation]] = []

    async def at(self, step: int) -> list[Sequence[Observation]]:
        """By algorithm and by the node's place in the source, without leading axes."""
        if step != self._step:
            sensed = await self._source.at(step)
            # Algorithms with the same view share one observation.
            distinct = {id(observation): observation for observation in sensed}
            split = {key: observation.split() for key, observation in distinct.items()}
            self._step, self._split = step, [split[id(observation)] for observation in sensed]
        return self._split
