"""A scenario as drawn for some trials."""

from collections.abc import Iterator, Sequence

from sensornet.algorithms import Node, Plan
from sensornet.network.traffic import Traffic
from sensornet.network.wiring import Wiring
from sensornet.problems import Observation
from sensornet.scenario import Scenario


class Setting:
    """The graphs, the problem and the link faults, which follow from the seed alone."""

    def __init__(self, scenario: Scenario, trials: Sequence[int]) -> None:
        self.scenario, self.trials = scenario, trials
        network, seed = scenario.network, scenario.seed
        if network.is_random:
            self.graphs = [network.draw(seed, trial) for trial in trials]
        else:
            self.graphs = [network.draw(seed, 0)] * len(trials)
        self.wiring = Wiring.whole(self.graphs, network.weights)
        self.world = scenario.problem.draw(seed, trials, network.size)
        self._starts = scenario.problem.starts(seed, trials)
        self.traffic = {
            contact: Traffic(scenario.links, contact, seed, trials, self.graphs)
            for contact in {algorithm.contact for algorithm in scenario.algorithms}
        }

    def node(self, only: int | None = None) -> Node:
        scenario = self.scenario
        return Node(
            scenario.network,
            scenario.problem,
            self.graphs,
            seed=scenario.seed,
            trials=self.trials,
            steps=scenario.steps,
            starts=self._starts,
            only=only,
        )

    @property
    def plan(self) -> Plan:
        scenario = self.scenario
        return Plan(scenario.problem, scenario.network, scenario.links, self.graphs, self.world)

    def observations(self, nodes: Sequence[int]) -> Iterator[Sequence[Observation]]:
        """For each step, an observation per algorithm."""
        return self.world.observations(nodes, [a.view for a in self.scenario.algorithms])
