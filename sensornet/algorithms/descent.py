"""A local step, then a mix with the neighbours."""

from typing import Any, Literal

import numpy as np

from sensornet.algorithms.base import Plan, Review, Round
from sensornet.algorithms.gossip import RULES, Gossip, running_sum_warnings
from sensornet.algorithms.node import Node
from sensornet.algorithms.stochastic import StochasticApproximation
from sensornet.arrays import Array
from sensornet.geometry import Slope
from sensornet.model import OneOrList, Positive, per_node
from sensornet.network import Network
from sensornet.network.links import Contact
from sensornet.problems import Problem
from sensornet.problems.cost_world import CostWorld
from sensornet.schedules import value_at
from sensornet.theory import approximation, gossip_matrices

# Shares of the limit that differ by less than this are not worth a warning.
_FAIR = 0.02


class Descent(StochasticApproximation):
    """Descent with a general cost, then a mix; on one node, the classical method.

    z_i = step(x_i, gamma_n Y_i) by the geometry, where Y_i comes from the gradient source. Then
    x_i = sum_j W[i, j] z_j in the geometry's mixing coordinates, with x of shape (..., L).
    """

    kind: Literal["descent"] = "descent"
    gossip: Gossip = "push-sum"
    """`pairwise`: the ends of one random edge take their mean. `broadcast`: one random node's
    neighbours move half-way to it. `average`: all neighbours, by `network.weights`. `push-sum`:
    all neighbours, without bias on any network and at any loss."""
    step_scale: OneOrList[Positive] = 1.0
    """A factor on each node's step. `check` gives the factors that undo a biased mixing."""

    @property
    def contact(self) -> Contact:
        return RULES[self.gossip].contact

    @property
    def is_unscaled(self) -> bool:
        return bool(np.all(np.equal(self.step_scale, 1)))

    def remember(self, node: Node) -> tuple[Array, Any]:
        scales = per_node("step_scale", self.step_scale, node.network_size)[node.id, 0]
        return scales, RULES[self.gossip].start(node, self.geometry.offer_width(node.length))

    def advance(
        self, node: Node, estimate: Array, memory: Any, step: int, slope: Slope
    ) -> Round[tuple[Array, Any]]:
        rule, (scales, mixing) = RULES[self.gossip], memory
        rate = value_at(self.step_size, step) * scales / rule.weight(mixing)
        offer = self.geometry.offer(estimate, slope, rate, node.region)
        mean, mixing = yield from rule.exchange(node, mixing, offer)
        return self.geometry.accept(mean, estimate, node.region), (scales, mixing)

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        RULES[self.gossip].check_fit(network)
        per_node("step_scale", self.step_scale, network.size)

    def _has_common_minimiser(self, plan: Plan) -> bool:
        world = plan.world
        is_common = isinstance(world, CostWorld) and approximation.has_common_minimiser(world)
        return self.common_minimiser or is_common

    def unlike_centralised(self, plan: Plan) -> str | None:
        if not self.is_unscaled:
            return "the steps are scaled"
        if not plan.links.only_drops:
            return "the links have faults other than loss and silence"
        if plan.network.size == 1:
            return None
        for graph in {id(graph): graph for graph in plan.graphs}.values():
            if reason := gossip_matrices.unbalanced(graph, self.gossip, plan.network, plan.links):
                return reason
        is_common = self._has_common_minimiser(plan)
        return approximation.too_silent(self.schedule.decay, plan.links.decay, is_common)

    def review(self, plan: Plan, steps: int) -> Review:
        notes, warnings = [], list(super().review(plan, steps).warnings)
        nodes, graph, links = plan.network.size, plan.graphs[0], plan.links
        is_common = self._has_common_minimiser(plan)
        if nodes > 1:
            notes.append(gossip_matrices.describe(graph, self.gossip, plan.network, links))
            warnings += [] if is_common else self._bias_warnings(plan, steps)
            warnings += (
                running_sum_warnings(plan.network, links) if self.gossip == "push-sum" else []
            )
        silence = links.decay if nodes > 1 else 0.0
        notes.append(approximation.describe_schedules(self.schedule.decay, silence))
        notes.append(self.limit_note(plan))
        if isinstance(plan.world, CostWorld) and not is_common and silence >= self.schedule.decay:
            late = "links.decay is not below the step size's decay, so nodes will never agree"
            warnings += [late] * (silence > 0)
        return Review(notes, warnings)

    def _bias_warnings(self, plan: Plan, steps: int) -> list[str]:
        shares = gossip_matrices.influence(
            plan.graphs[0], self.gossip, plan.network, plan.links, steps
        )
        if shares is None or not isinstance(plan.world, CostWorld):
            return []
        counted = shares * per_node("step_scale", self.step_scale, len(shares))[:, 0]
        if np.ptp(counted) <= _FAIR * counted.mean():
            return []
        cure = "use gossip = 'push-sum'"
        if len(shares) <= 12 and not plan.network.is_random:
            cure += f", or step_scale = [{', '.join(f'{1 / s:.4g}' for s in len(shares) * shares)}]"
        most, least = counted.argmax(), counted.argmin()
        return [
            f"biased: node {most}'s cost counts {counted[most] / counted[least]:.3g} times as much "
            f"as node {least}'s; {cure}"
        ]


class GossipSgd(Descent):
    """Gossip stochastic gradient: a projected step, then an exchange with random neighbours.

    z_i = P(x_i - gamma_n Y_i) and x_i = sum_j W_n[i, j] z_j, with x of shape (..., L). It is
    `descent` with pairwise gossip as the default.
    """

    kind: Literal["gossip-sgd"] = "gossip-sgd"  # type: ignore[assignment]
    gossip: Gossip = "pairwise"
    """`pairwise`, `broadcast`, `average` or `push-sum`, as for `descent`. For the first two,
    `links.decay` sets the chance that the step's one exchange takes place."""
