"""The combination step of the diffusion family, with the weights that nodes work out."""

from abc import abstractmethod
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field

from sensornet.algorithms.base import Algorithm, Inbox
from sensornet.algorithms.node import Node
from sensornet.arrays import Array, dot
from sensornet.errors import SettingError
from sensornet.model import Probability
from sensornet.network import Network
from sensornet.network.graph import Graph
from sensornet.network.weights import NODE_RULES, Rule, check_weights, in_proportion, link_weights
from sensornet.problems import Linear, Problem, Report

# Gives a noiseless node, or a neighbour in perfect agreement, a weight that is huge but finite.
_TINY = 1e-150
_ALL = slice(None)


class Uniform(NamedTuple):
    """Equal weights, on a network whose own are different."""


class Fixed(NamedTuple):
    weights: Array
    """Shape (links, 1)."""


class Learned(NamedTuple):
    combined: Array
    """The last combination, (..., L)."""
    own_gap: Array
    link_gaps: Array
    """The running means g_ii, (..., 1), and g_ij, (links, 1)."""


Trust = Uniform | Fixed | Learned | None
"""What a node keeps in order to combine. None leaves it to the network's weights."""


class Combining(Algorithm):
    """The base of algorithms that take sum_j C[i, j] of an estimate.

    A state is a tuple that starts with the estimate and the `Trust`.
    """

    weights: Rule | None = None
    """Its own combination weights, in place of `network.weights`.

    `relative-variance` is in proportion to 1 / (mu_j^2 noise_var_j tr R_j). `adaptive` is in
    proportion to 1 / g_ij, the running mean of |psi_j - x_i|^2, and so shuns a faulty neighbour.
    """
    learning_rate: Annotated[Probability, Field(gt=0)] = 0.05
    """For adaptive weights: nu in g_ij += nu (|psi_j - x_i|^2 - g_ij)."""

    @abstractmethod
    def noise_gain(self, problem: Linear, nodes: int) -> Array:
        """Up to a factor, how much of each node's noise variance enters its estimate; (node,)."""

    def rule(self, network: Network) -> Any:
        return self.weights or network.weights

    def fixed_weights(self, problem: Problem, network: Network, graph: Graph) -> Array | None:
        """Each link's weight, or None if it depends on what is heard."""
        if self.rule(network) != "relative-variance":
            return link_weights(self.rule(network), graph)
        assert isinstance(problem, Linear)
        variance = problem.noise_variance(graph.nodes) * self.noise_gain(problem, graph.nodes)
        return in_proportion(graph, 1 / (variance + _TINY))

    def first_trust(self, node: Node) -> Trust:
        network, rule = node.network, self.rule(node.network)
        if self.contact != "neighbours" or (rule == network.weights and rule not in NODE_RULES):
            return None
        if rule == "uniform":
            return Uniform()
        if rule == "adaptive":
            return Learned(node.initial_estimate(), node.zeros(1), node.to_links(node.zeros(1)))
        return Fixed(
            node.on_links(
                lambda graph: np.asarray(self.fixed_weights(node.problem, network, graph))
            )
        )

    def start(self, node: Node) -> Any:
        return node.initial_estimate(), self.first_trust(node)

    def report(self, state: Any) -> Report:
        return Report(state[0])

    def combine(
        self, node: Node, inbox: Inbox, own: Array, trust: Trust, entries: Array | slice = _ALL
    ) -> tuple[Array, Trust]:
        """Combine `own`, sent as "estimate", with the neighbours'. It holds these `entries`."""
        if trust is None:
            return inbox.mean("estimate"), None
        if isinstance(trust, Uniform):
            return (own + inbox.total("estimate")) / (1 + inbox.count), trust
        theirs, heard = inbox.each("estimate"), inbox.heard
        if isinstance(trust, Fixed):
            given = trust.weights * heard
            return (1 - node.sum_links(given)) * own + node.sum_links(given * theirs), trust
        before = trust.combined[..., entries]
        moved, apart = _power(own - before), _power(theirs - node.to_links(before))
        # A node without a reading has not moved, which says nothing of its worth.
        own_gap = trust.own_gap + (moved > 0) * self.learning_rate * (moved - trust.own_gap)
        gaps = trust.link_gaps + heard * self.learning_rate * (apart - trust.link_gaps)
        given = heard / (gaps + _TINY)
        kept = np.where((own_gap > 0) | (inbox.count == 0), 1 / (own_gap + _TINY), 0)
        total = kept + node.sum_links(given)
        mean = kept / total * own + node.sum_links(given / node.to_links(total) * theirs)
        combined = trust.combined.copy()
        combined[..., entries] = mean
        return mean, Learned(combined, own_gap, gaps)

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        if self.contact != "neighbours":
            return
        rule = self.rule(network)
        if self.weights:
            check_weights(self.weights, network.size, network.directed)
        if rule == "relative-variance" and not isinstance(problem, Linear):
            raise SettingError(
                "weights", "'relative-variance' needs a 'linear' problem's noise; use 'adaptive'"
            )
        is_fixed = rule == "relative-variance" or (rule == "metropolis" != network.weights)
        if is_fixed and network.topology == "erdos-renyi" and network.fresh_each_step:
            raise SettingError(
                "weights",
                f"{rule!r} needs a graph that stays the same; use 'adaptive' or 'uniform'",
            )


def _power(difference: Array) -> Array:
    return dot(difference, difference)
