"""What a node knows before it has measured or heard anything."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sensornet.arrays import Array
from sensornet.network import Network
from sensornet.network.graph import Graph
from sensornet.problems import Problem
from sensornet.randomness import KeyedDraws


class Node:
    """One agent, or every node of some trials at once.

    An array over links has shape (links, W) either way: a row for each link into the node, or
    into all the nodes. `to_links` and `sum_links` convert between the two layouts.
    """

    def __init__(
        self,
        network: Network,
        problem: Problem,
        graphs: Sequence[Graph],
        *,
        seed: int,
        trials: Sequence[int],
        steps: int,
        starts: Array,
        only: int | None = None,
    ) -> None:
        self.network, self.problem, self.steps = network, problem, steps
        self._seed, self._trials, self._graphs, self._only = seed, trials, graphs, only
        self._initial = starts if only is None else starts[0, 0]
        self.region = problem.region
        self.length: int = starts.shape[-1]
        self.network_size = graphs[0].nodes
        self.shape = (len(graphs), self.network_size) if only is None else ()

    def initial_estimate(self) -> Array:
        return self.zeros() + self._initial

    def project(self, estimate: Array) -> Array:
        """The nearest point that meets the problem's constraint, if it has one."""
        return self.region.project(estimate)

    @cached_property
    def random(self) -> KeyedDraws:
        """Random numbers of the node's own."""
        ids = np.arange(self.network_size) if self._only is None else np.array([self._only])
        return KeyedDraws(self._seed, self._trials, ids, self.shape)

    @cached_property
    def shared_random(self) -> KeyedDraws:
        """Random numbers that are the same at every node, as from a seed that they agreed on."""
        ids = np.zeros(self.network_size if self._only is None else 1, int)
        return KeyedDraws(self._seed, self._trials, ids, self.shape)

    def zeros(self, width: int | None = None, dtype: DTypeLike = float) -> Array:
        """Shape (..., width), by default (..., L)."""
        return np.zeros((*self.shape, self.length if width is None else width), dtype)

    @cached_property
    def id(self) -> Array:
        return self._own([np.arange(self.network_size)] * len(self._graphs))

    @cached_property
    def in_degree(self) -> Array:
        return self._own([graph.in_degree for graph in self._graphs])

    @cached_property
    def out_degree(self) -> Array:
        return self._own([graph.out_degree for graph in self._graphs])

    @cached_property
    def hops(self) -> Array:
        """An upper bound on the network's diameter, (..., 1)."""
        return self._own([np.broadcast_to(graph.hops, graph.nodes) for graph in self._graphs])

    @cached_property
    def mean_degree(self) -> Array:
        return self._own([np.broadcast_to(g.in_degree.mean(), g.nodes) for g in self._graphs])

    def on_links(self, setting: Callable[[Graph], Array]) -> Array:
        """A fixed setting such as a weight, from one value per link of a graph to (links, 1)."""
        if self._only is None:
            return np.concatenate([setting(graph) for graph in self._graphs])[:, None]
        return setting(self._graphs[0])[self._graphs[0].receivers == self._only, None]

    def to_links(self, values: Array) -> Array:
        """Copy a node's value to each of its links: (..., W) -> (links, W)."""
        return np.repeat(values.reshape(-1, values.shape[-1]), self.in_degree.ravel(), axis=0)

    def sum_links(self, values: Array) -> Array:
        """Add up over a node's links: (links, W) -> (..., W)."""
        total: Array = self._incidence @ values
        return total.reshape(*self.shape, values.shape[-1])

    def max_links(self, values: Array, own: Array) -> Array:
        """The greatest of each entry over a node's links (links, W) and its own (..., W)."""
        table = np.concatenate([own.reshape(-1, own.shape[-1]), values])
        greatest: Array = table.take(self._padded_links, axis=0).max(axis=0)
        return greatest.reshape(own.shape)

    @cached_property
    def _padded_links(self) -> Array:
        """Rows of a table of nodes and then links, (rank, node), padded with the node's own."""
        degree = self.in_degree.ravel()
        rank = np.arange(degree.max() + 1)[:, None]
        first = len(degree) + np.cumsum(degree) - degree
        return np.where(rank < degree, first + rank, np.arange(len(degree)))

    @cached_property
    def _incidence(self) -> Any:
        from scipy.sparse import csr_array

        bounds = np.concatenate([[0], np.cumsum(self.in_degree)])
        links = bounds[-1]
        return csr_array((np.ones(links), np.arange(links), bounds), (len(bounds) - 1, links))

    def _own(self, per_trial: list[Array]) -> Array:
        """From a value per node in each trial to shape (..., 1)."""
        if self._only is None:
            return np.stack(per_trial)[..., None]
        return per_trial[0][self._only : self._only + 1]
