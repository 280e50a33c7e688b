"""The generated topologies."""

import numpy as np
lazy import networkx
lazy from scipy.spatial import KDTree

from sensornet.network.graph import Graph


def line(nodes: int, directed: bool) -> Graph:
    ids = np.arange(nodes)
    return Graph.from_edges(nodes, np.column_stack([ids[:-1], ids[1:]]), directed)


def ring(nodes: int, directed: bool) -> Graph:
    ids = np.arange(nodes)
    return Graph.from_edges(nodes, np.column_stack([ids, np.roll(ids, -1)]), directed)


def star(nodes: int) -> Graph:
    ids = np.arange(nodes)
    angles = 2 * np.pi * ids / max(nodes - 1, 1)
    positions = np.column_stack([np.cos(angles), np.sin(angles)]) * (ids > 0)[:, None]
    return Graph.from_edges(nodes, np.column_stack([0 * ids, ids]), positions=positions)


def complete(nodes: int) -> Graph:
    return Graph.from_edges(nodes, np.column_stack(np.triu_indices(nodes, 1)))


def grid(nodes: int, columns: int) -> Graph:
    """Filled row by row; the last row may be short."""
    ids = np.arange(nodes)
    row, column = np.divmod(ids, columns)
    across = np.column_stack([ids, ids + 1])[column < columns - 1]
    edges = np.concatenate([across, np.column_stack([ids, ids + columns])])
    positions = np.column_stack([column, -row]).astype(float)
    return Graph.from_edges(nodes, edges[edges[:, 1] < nodes], positions=positions)


def erdos_renyi(nodes: int, chance: float, directed: bool, rng: np.random.Generator) -> Graph:
    # Draw how many ordered pairs are linked and then which, so the cost follows the links.
    pairs = nodes * nodes
    chosen = rng.choice(pairs, rng.binomial(pairs, chance), replace=False, shuffle=False)
    edges = np.column_stack(np.divmod(chosen, nodes))
    if not directed:
        edges = edges[edges[:, 0] < edges[:, 1]]
    return Graph.from_edges(nodes, edges, directed)


def geometric(nodes: int, radius: float, side: float, rng: np.random.Generator) -> Graph:
    positions = rng.uniform(0, side, (nodes, 2))
    edges = KDTree(positions).query_pairs(radius, output_type="ndarray")
    return Graph.from_edges(nodes, edges, positions=positions)


def small_world(nodes: int, neighbours: int, rewiring: float, rng: np.random.Generator) -> Graph:
    if neighbours >= nodes - 1:
        return complete(nodes)
    drawn = networkx.watts_strogatz_graph(nodes, neighbours, rewiring, int(rng.integers(2**32)))
    return Graph.from_edges(nodes, np.array(drawn.edges))
