from typing import Any, Literal

import numpy as np

from sensornet.algorithms.base import Round
from sensornet.algorithms.first_order import FirstOrder
from sensornet.algorithms.gossip import RULES, Tracker, running_sum_warnings
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.geometry import Slope
from sensornet.network import Links, Network
from sensornet.network.links import Contact
from sensornet.problems import Problem
from sensornet.schedules import value_at


class GradientTracking(FirstOrder):
    """Nodes track the mean gradient, so a constant step is exact, even when messages are lost.

    y_i += grad f_i(x_i) - its previous value; z_i = step(x_i, gamma y_i); x_i = sum_j W[i, j] z_j.
    y is mixed by push-sum with running sums, and for Newton's method holds the Hessian too. x and
    y have shape (..., L).
    """

    kind: Literal["gradient-tracking"] = "gradient-tracking"
    gossip: Literal["average", "pairwise", "broadcast"] = "average"
    """How the estimates are mixed, as for `descent`. None of them biases the limit."""

    @property
    def contact(self) -> Contact:
        return RULES[self.gossip].contact

    def remember(self, node: Node) -> Tracker:
        return Tracker.start(node, node.length + self.geometry.needs_hessian * node.length**2)

    def advance(
        self, node: Node, estimate: Array, memory: Tracker, step: int, slope: Slope
    ) -> Round[tuple[Array, Any]]:
        geometry, length = self.geometry, node.length
        if slope.hessian is None:
            tracker = memory.updated(slope.gradient)
        else:
            flat = slope.hessian.reshape(*node.shape, -1)
            tracker = memory.updated(np.concatenate([slope.gradient, flat], axis=-1))
            slope = slope._replace(hessian=tracker.mean[..., length:].reshape(slope.hessian.shape))
        slope = slope._replace(gradient=tracker.mean[..., :length])
        moved = geometry.step(estimate, slope, value_at(self.step_size, step), node.region)
        mean, tracker = yield from tracker.exchange(
            node, RULES[self.gossip], geometry.to_mixing(moved)
        )
        return geometry.from_mixing(mean, node.region), tracker

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        RULES[self.gossip].check_fit(network)

    def warnings(self, problem: Problem, network: Network, links: Links, steps: int) -> list[str]:
        return super().warnings(problem, network, links, steps) + running_sum_warnings(
            network, links
        )
