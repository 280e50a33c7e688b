"""Online convex programming, after Zinkevich (2003), for one node or a network."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from sensornet.algorithms.base import Plan, Round
from sensornet.algorithms.first_order import FirstOrder
from sensornet.algorithms.gossip import RULES, Gossip
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.errors import SettingError
from sensornet.geometry import Euclidean, Mirror, Simplex, Slope
from sensornet.network import Network
from sensornet.network.links import Contact
from sensornet.problems import Problem
from sensornet.problems.online_world import OnlineWorld
from sensornet.schedules import Decaying, Schedule, value_at
from sensornet.theory.gossip_matrices import second_singular_value
from sensornet.theory.regret_bounds import network_factor, regret_bounds


class OnlineLearner(FirstOrder):
    step_size: Schedule = Field(default_factory=lambda: Decaying(initial=1.0, decay=0.5))
    """eta: a number, or `{ initial = 1.0, decay = 0.5 }`, which is the default, 1/√n."""
    gossip: Gossip = "average"
    """How nodes mix, as for `descent`. With unlike costs, the bound needs `average`, doubly
    stochastic weights and perfect links."""

    follows_drift: ClassVar[bool] = True

    @property
    def contact(self) -> Contact:
        return RULES[self.gossip].contact

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        RULES[self.gossip].check_fit(network)

    def predict(self, plan: Plan, steps: Array) -> dict[str, Array]:
        is_plain = isinstance(self.geometry, Euclidean) and self.gradient.added_variance == 0
        if not is_plain or self.budget or (factor := self._network_factor(plan)) is None:
            return {}
        return regret_bounds(plan.world, self.schedule, steps, factor, self.follows_drift)

    def _network_factor(self, plan: Plan) -> float | None:
        world, links = plan.world, plan.links
        if not isinstance(world, OnlineWorld) or not links.only_drops:
            return None
        # Nodes with the same costs stay alike, whoever hears whom.
        if plan.network.size == 1 or (world.series.is_common and self.gossip != "push-sum"):
            return 0.0
        if self.gossip != "average":
            return None
        values = [second_singular_value(graph, plan.network, links) for graph in plan.graphs]
        return network_factor(plan.network.size, values)


class GreedyProjection(OnlineLearner):
    """Online gradient descent: a step against the last round's cost, then a projection.

    x_i = P(sum_j W[i, j] x_j - eta_n g_i), with g_i the gradient at the play x_i, shape (..., L).
    """

    kind: Literal["greedy-projection"] = "greedy-projection"

    def remember(self, node: Node) -> Any:
        return RULES[self.gossip].start(node, node.length)

    def advance(
        self, node: Node, estimate: Array, memory: Any, step: int, slope: Slope
    ) -> Round[tuple[Array, Any]]:
        rule, geometry = RULES[self.gossip], self.geometry
        mean, memory = yield from rule.exchange(node, memory, geometry.to_mixing(estimate))
        rate = value_at(self.step_size, step) / rule.weight(memory)
        mixed = geometry.from_mixing(mean, node.region)
        return geometry.step(mixed, slope, rate, node.region), memory


class Giga(GreedyProjection):
    """Generalised infinitesimal gradient ascent: greedy projection on a mixed strategy.

    x = P_simplex(x + u(., y_n) / sqrt(n)), where u(., y) holds each action's payoff against the
    opponent's move, shape (..., L).
    """

    kind: Literal["giga"] = "giga"  # type: ignore[assignment]

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        if not isinstance(problem.region.constraint, Simplex):
            raise SettingError("kind", "'giga' needs a game or a simplex; use 'greedy-projection'")


class LazyProjection(OnlineLearner):
    """Dual averaging: sum the gradients, and project only to play.

    z_i = sum_j W[i, j] z_j + g_i from z = 0, and x_i = P(start - eta z_i), all of shape (..., L).
    With the `mirror` geometry on a simplex, it is exponential weights.
    """

    kind: Literal["lazy-projection"] = "lazy-projection"

    follows_drift = False

    def remember(self, node: Node) -> tuple[Array, Any]:
        return node.zeros(), RULES[self.gossip].start(node, node.length)

    def advance(
        self, node: Node, estimate: Array, memory: Any, step: int, slope: Slope
    ) -> Round[tuple[Array, Any]]:
        rule, (total, mixing) = RULES[self.gossip], memory
        total, mixing = yield from rule.exchange(node, mixing, total)
        total = total + slope.gradient / rule.weight(mixing)
        # As a step along the mean gradient, so that a penalty counts once for every round.
        rate = value_at(self.step_size, step + 1) * step
        play = self.geometry.step(node.initial_estimate(), Slope(total / step), rate, node.region)
        return play, (total, mixing)

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        if not isinstance(self.geometry, Euclidean | Mirror):
            raise SettingError("geometry", "must be 'euclidean' or 'mirror' here")
