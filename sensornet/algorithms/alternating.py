"""Alternating minimisation: a y-step on each node's own data, then an x-step on their mean."""

from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from sensornet.algorithms.base import Algorithm, Plan, Round
from sensornet.algorithms.gossip import RULES, Gossip, Tracker, running_sum_warnings
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.metrics import GAP_BOUND, squared_norm
from sensornet.network import Links, Network
from sensornet.network.links import Contact
from sensornet.problems import Problem, Report
from sensornet.problems.assignment import AssignmentWorld, TransportRows
from sensornet.problems.cost import Alternation
from sensornet.problems.gaussian_mixture import MixedReadings
from sensornet.problems.ranges import VIOLATION_BOUND, RangeReadings, RangeWorld


class State(NamedTuple):
    estimate: Array
    memory: Any


def alternation_bounds(plan: Plan, steps: Array) -> dict[str, Array]:
    """The bound on the gap when every x-step has all the data."""
    world = plan.world
    if isinstance(world, AssignmentWorld) and world.rate_constant is not None:
        return {} if plan.problem.start else {GAP_BOUND.name: world.rate_constant / steps}
    return {}


class TrackedAlternation(Algorithm):
    """Nodes track the mean of the y-step's statistics by push-sum, which survives loss.

    The tracked mean lags, so each node takes only a share of the x-step and then averages the
    result with its neighbours'. The fixed points are exactly those of the centralised iteration.
    """

    relaxation: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of the x-step to take. By default 1 on a single node, and on a network less the
    wider it is. Lower it if the estimates keep swinging."""

    def start(self, node: Node) -> State:
        return State(node.initial_estimate(), Tracker.start(node, node.length))

    def share(self, node: Node) -> Array | float:
        if self.relaxation is not None or node.network_size == 1:
            return self.relaxation or 1.0
        return np.asarray(1 / (4 + node.hops**2 / 4))

    def round(self, node: Node, state: State, step: int, observation: Alternation) -> Round[State]:
        tracker = state.memory.updated(observation.statistics(state.estimate))
        # Alone, a node needs no tracking, whose rounding would swamp a tiny statistic.
        statistics = tracker.own if node.network_size == 1 else tracker.mean
        moved = observation.refit(state.estimate, statistics, self.share(node))
        mean, tracker = yield from tracker.exchange(
            node, RULES["average"], observation.to_mixing(moved)
        )
        return State(observation.from_mixing(mean), tracker)

    def report(self, state: State) -> Report:
        return Report(state.estimate)

    def warnings(self, problem: Problem, network: Network, links: Links, steps: int) -> list[str]:
        return running_sum_warnings(network, links)

    def divergence_cause(self, problem: Problem) -> str:
        return "the relaxation is probably too large"

    def predict(self, plan: Plan, steps: Array) -> dict[str, Array]:
        is_classical = plan.network.size == 1 and self.relaxation in (None, 1)
        return alternation_bounds(plan, steps) if is_classical else {}


class Em(TrackedAlternation):
    """Expectation-maximisation for a Gaussian mixture; nodes share sums, never readings.

    r_jk is proportional to w_k exp(-(z_j - m_k)^2 / 2 std^2); then w_k = mean_j r_jk and
    m_k = sum_j r_jk z_j / sum_j r_jk. The estimate (w, m) has shape (..., 2K).
    """

    kind: Literal["em"] = "em"

    needs = MixedReadings


class Sinkhorn(TrackedAlternation):
    """Sinkhorn's scaling in the log domain; each node keeps its rows, and shares column sums.

    P_ij = supply_i softmax_j(log demand_j - C_ij / epsilon + x_j); then
    x_j += log(demand_j / sum_i P_ij), with x of shape (..., targets).
    """

    kind: Literal["sinkhorn"] = "sinkhorn"

    needs = TransportRows


class Pocs(Algorithm):
    """Projections on convex sets: each node projects on its range discs, then nodes mix.

    x_i = sum_j W[i, j] P_j(x_j), with x of shape (..., L). A node with several sensors projects on
    their discs in turn, so a single node is the classical cyclic method.
    """

    kind: Literal["pocs"] = "pocs"
    gossip: Gossip = "average"
    """How nodes mix, as for `descent`."""

    needs = RangeReadings
    projects = True

    @property
    def contact(self) -> Contact:
        return RULES[self.gossip].contact

    def start(self, node: Node) -> State:
        return State(node.initial_estimate(), RULES[self.gossip].start(node, node.length))

    def round(self, node: Node, state: State, step: int, observation: Alternation) -> Round[State]:
        projected = observation.statistics(state.estimate)
        mean, memory = yield from RULES[self.gossip].exchange(node, state.memory, projected)
        return State(node.project(mean), memory)

    def report(self, state: State) -> Report:
        return Report(state.estimate)

    def check_fit(self, problem: Problem, network: Network) -> None:
        RULES[self.gossip].check_fit(network)

    def predict(self, plan: Plan, steps: Array) -> dict[str, Array]:
        """Between two sets that meet at x, the squared distance is at most |x - x_0|^2 / n."""
        world = plan.world
        if not isinstance(world, RangeWorld) or world.exact.ranges.shape[1:] != (1, 2):
            return {}
        if world.problem.noise_std or world.problem.phase_weight or world.problem.constraint:
            return {}
        return {VIOLATION_BOUND.name: squared_norm(world.start - world.optimum).mean() / steps}
