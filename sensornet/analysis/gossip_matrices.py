"""The random mixing matrix W of one step, and the conditions on it. J is the matrix of 1/N."""

import numpy as np
lazy from scipy.sparse import csr_array, diags_array, eye_array

from sensornet.core.arrays import Array
from sensornet.network import Links
from sensornet.network.graph import Graph
from sensornet.network.weights import Weights, link_weights, metropolis

# The matrices are dense.
MOST_NODES = 200
_SAMPLES = 200


def _matrix(graph: Graph, shares: Array) -> Array:
    """W, from the weight on each link. A node keeps the rest."""
    matrix = np.zeros((graph.nodes, graph.nodes))
    matrix[graph.receivers, graph.senders] = shares
    return np.asarray(matrix + np.diag(1 - matrix.sum(axis=1)))


def _averaging(graph: Graph, rule: Weights, present: Array, heard: Array) -> Array:
    """W of `average` mixing, given the links that exist and those that delivered."""
    weights = link_weights(rule, graph)
    if weights is None:
        weights = 1 / (1 + np.bincount(graph.receivers, heard, graph.nodes)[graph.receivers])
    elif rule == "metropolis":
        degree = np.bincount(graph.receivers, present, graph.nodes)
        weights = metropolis(graph.senders, graph.receivers, degree)
    return _matrix(graph, heard * weights)


def _perfect(graph: Graph, rule: Weights) -> Array:
    every = np.ones(len(graph.senders))
    return _averaging(graph, rule, every, every)


def _is_steady(graph: Graph, links: Links) -> bool:
    """Whether W is the same in every step."""
    is_talking = not links.decay and links.rate >= 1
    return is_talking and graph.presence == 1 and not links.drop_chance(graph).any()


def contraction(graph: Graph, gossip: str, rule: Weights, links: Links) -> float:
    """rho = the largest eigenvalue of E[W'(I - J)W] in a step in which the links talk.

    It is exact, except for `average` with loss or fresh graphs, where it is sampled.
    """
    centring = np.eye(graph.nodes) - 1 / graph.nodes
    delivery = 1 - links.drop_chance(graph)
    if gossip != "average":
        moment = _halving_moment(graph, gossip, delivery)
    else:
        rng, count = np.random.default_rng(0), 1 if _is_steady(graph, links) else _SAMPLES
        moment = 0 * centring
        for _ in range(count):
            coins = rng.random(centring.shape)
            coins = coins if graph.directed else np.triu(coins) + np.triu(coins).T
            present = coins[graph.receivers, graph.senders] < graph.presence
            heard = present & (rng.random(len(present)) < delivery)
            matrix = _averaging(graph, rule, present, heard)
            spread = matrix - matrix.mean(axis=0)
            moment += spread.T @ spread / count
    return float(np.linalg.eigvalsh(moment)[-1])


def _halving_moment(graph: Graph, gossip: str, delivery: Array) -> Array:
    """W = I + sum_l b_l e_r d_l' / 2 over one event's links, where d_l = e_sender - e_receiver."""
    nodes, count = graph.nodes, len(graph.senders)
    if gossip == "broadcast":
        events, chance, delivery = graph.senders, 1 / nodes, delivery * graph.presence
    else:
        ends = np.sort([graph.senders, graph.receivers], axis=0)
        events = np.unique(ends[0] * nodes + ends[1], return_inverse=True)[1]
        chance = (1 - (1 - graph.presence) ** (count / 2)) / (count / 2)
    axes = eye_array(nodes, format="csr")
    moves = axes[graph.senders] - axes[graph.receivers]
    by_event = csr_array((delivery / 2, (events, np.arange(count)))) @ moves
    squares = diags_array(delivery / 4 * (1 - (1 - delivery) / nodes))
    second = (moves.T @ squares @ moves - by_event.T @ by_event / nodes).toarray()
    centring = np.eye(nodes) - 1 / nodes
    first = centring @ (_matrix(graph, delivery / 2) - np.eye(nodes))
    return np.asarray(centring + chance * (first + first.T + second))


def influence(graph: Graph, gossip: str, rule: Weights, links: Links, step: int) -> Array | None:
    """v with v'E[W] = v' and sum 1: the limit minimises sum_i v_i f_i. None if it is not known.

    On a large network it is only the first step of the power iteration towards v.
    """
    if gossip == "push-sum" or not graph.is_connected():
        return None
    shares = (1 - links.drop_chance(graph)) * graph.presence
    if gossip == "average":
        shares = shares * links.talk_chance(np.array([step]))
        weights = link_weights(rule, graph)
        shares = _equal_shares(graph, shares) if weights is None else shares * weights
    if not shares.all():
        return None
    shares = shares / shares.max()
    taken, lent = (np.bincount(e, shares, graph.nodes) for e in (graph.receivers, graph.senders))
    if graph.nodes > MOST_NODES:
        # Too large to solve for, but this is even if and only if v is.
        return np.asarray(lent / taken / (lent / taken).sum())
    system = _matrix(graph, shares).T - np.eye(graph.nodes)
    system[0] = 1
    return np.linalg.solve(system, np.eye(graph.nodes)[0])


def _equal_shares(graph: Graph, chance: Array) -> Array:
    """E[b_l / (1 + links heard)], as the integral over (0, 1) of t times a generating function."""
    places, weights = np.polynomial.legendre.leggauss(graph.in_degree.max() // 2 + 2)
    total = np.zeros(len(chance))
    for place, weight in zip((places + 1) / 2, weights / 2, strict=True):
        logs = np.log1p(chance * (place - 1))
        others = np.bincount(graph.receivers, logs, graph.nodes)[graph.receivers] - logs
        total += weight * place * np.exp(others)
    return np.asarray(chance * total)


def unbalanced(graph: Graph, gossip: str, rule: Weights, links: Links) -> str | None:
    """Why a step of mixing may move the nodes' mean, or never bring them together, if so."""
    drop = links.drop_chance(graph)
    if not links.rate or (drop == 1).any() or not graph.is_connected():
        return "some nodes may never hear the others"
    if gossip == "push-sum":
        return None
    if gossip == "broadcast":
        return "broadcast keeps the nodes' mean only on average, which adds variance"
    if drop.any():
        return "a lost message moves the nodes' mean, which adds variance"
    if gossip == "pairwise" or rule == "metropolis":
        return None
    weights = link_weights(rule, graph)
    if _is_steady(graph, links):
        given = 1 / (1 + graph.in_degree[graph.receivers]) if weights is None else weights
        taken, lent = (np.bincount(e, given, graph.nodes) for e in (graph.receivers, graph.senders))
        if np.allclose(taken, lent, rtol=0, atol=1e-9):
            return None
    return "the weights are not doubly stochastic"


def second_singular_value(graph: Graph, rule: Weights, links: Links) -> float | None:
    """Of `average` mixing, if W is doubly stochastic and the same in every step."""
    is_known = graph.nodes <= MOST_NODES and _is_steady(graph, links)
    if not is_known or unbalanced(graph, "average", rule, links):
        return None
    return float(np.linalg.norm(_perfect(graph, rule) - 1 / graph.nodes, 2))


def describe_mixing(graph: Graph, gossip: str, rule: Weights, links: Links) -> str:
    if gossip == "push-sum":
        verdict = "met" if graph.is_connected() else "not met"
        return f"mixing: push-sum needs every node to reach every other: {verdict}"
    if graph.nodes > MOST_NODES or not len(graph.senders):
        return f"mixing: the spectral condition is worked out for 2 to {MOST_NODES} linked nodes"
    rho = contraction(graph, gossip, rule, links)
    is_sampled = gossip == "average" and not _is_steady(graph, links)
    figure = f"about {rho:.2f}" if is_sampled else f"{rho:.5f}"
    verdict = "met" if rho < 1 - 1e-9 else "not met"
    return f"mixing: spectral radius of E[W'(I - J)W] is {figure}; it must be below 1: {verdict}"
