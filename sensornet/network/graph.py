"""A drawn network, as arrays of links."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from sensornet.core.arrays import Array


@dataclass(frozen=True)
class Graph:
    """One-way links, ordered by receiver and then sender. An undirected edge is two links."""

    nodes: int
    senders: Array
    receivers: Array
    directed: bool = False
    positions: Array | None = None
    """NaN for a node whose file gives it none."""
    delivery: Array | None = None
    """Each link's measured chance of delivering a message."""
    presence: float = 1.0
    """The chance that a link exists in a given step."""
    names: Sequence[str] | None = None
    """The nodes' ids in the user's files. Without them, nodes go by their positions from 0."""
    labels: Sequence[str] | None = None
    """What a graph file calls the nodes besides. They need not differ."""

    @classmethod
    def from_edges(
        cls, nodes: int, edges: Array, directed: bool = False, positions: Array | None = None
    ) -> Self:
        """From (sender, receiver) pairs. Self-loops and repeats are dropped."""
        edges = np.asarray(edges, np.int64).reshape(-1, 2)
        edges = edges[edges[:, 0] != edges[:, 1]]
        if not directed:
            edges = np.concatenate([edges, edges[:, ::-1]])
        receivers, senders = np.divmod(np.unique(edges[:, 1] * nodes + edges[:, 0]), nodes)
        return cls(nodes, senders, receivers, directed, positions)

    def name(self, node: int) -> str:
        return self.names[node] if self.names else str(node)

    def places_of(self, ids: Sequence[str]) -> Array:
        """The position of each id, or -1. Labels serve as ids if more of them match."""
        found = []
        for known in (self.names or map(str, range(self.nodes)), self.labels or ()):
            place: dict[str, int] = {}
            for index, name in enumerate(known):
                place[name] = -1 if name in place else index
            found.append(np.array([place.get(name, -1) for name in ids], np.int64))
        return max(found, key=lambda places: (places >= 0).sum())

    @property
    def edges(self) -> Array:
        """Shape (E, 2), with each undirected edge once."""
        pairs = np.column_stack([self.senders, self.receivers])
        return pairs if self.directed else pairs[self.senders < self.receivers]

    @cached_property
    def in_degree(self) -> Array:
        return np.bincount(self.receivers, minlength=self.nodes)

    @cached_property
    def out_degree(self) -> Array:
        return np.bincount(self.senders, minlength=self.nodes)

    @cached_property
    def hops(self) -> int:
        """An upper bound on the diameter: the longest way to node 0 and on from it."""
        outward = _hops_from_first(self.nodes, self.senders, self.receivers)
        inward = _hops_from_first(self.nodes, self.receivers, self.senders)
        if outward is None or inward is None:
            return self.nodes - 1
        return min(outward + inward, self.nodes - 1)

    def linked_to(self, node: int) -> list[int]:
        """The nodes with a link to or from this one."""
        ends = self.senders[self.receivers == node], self.receivers[self.senders == node]
        return sorted(set(np.concatenate(ends).tolist()))

    def is_connected(self) -> bool:
        # Asked once per trial; this answers before scipy would have been imported.
        if _hops_from_first(self.nodes, self.senders, self.receivers) is None:
            return False
        return not self.directed or len(self.components()) == 1

    def components(self) -> list[Array]:
        """The groups of nodes that can all reach each other, largest first."""
        links = (np.ones(len(self.senders)), (self.senders, self.receivers))
        _, labels = connected_components(
            coo_array(links, shape=(self.nodes, self.nodes)), connection="strong"
        )
        groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
        return sorted(groups, key=lambda group: (-len(group), group[0]))


def _hops_from_first(nodes: int, sources: Array, targets: Array) -> int | None:
    """How far the furthest node is from node 0, or None if some node cannot be reached."""
    order = np.argsort(sources, kind="stable")
    bounds = np.searchsorted(sources[order], np.arange(nodes + 1)).tolist()
    onward = targets[order].tolist()
    reached, frontier, hops = {0}, {0}, 0
    while frontier and len(reached) < nodes:
        frontier = {n for node in frontier for n in onward[bounds[node] : bounds[node + 1]]}
        frontier -= reached
        reached |= frontier
        hops += 1
    return hops if len(reached) == nodes else None
