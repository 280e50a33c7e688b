"""What a node knows before it has measured or heard anything."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike
lazy from scipy.sparse import csr_array

from sensornet.core.arrays import Array
from sensornet.geometry import Region
from sensornet.network.graph import Graph
from sensornet.problems import Observation
from sensornet.randomness import KeyedDraws


class Briefing(NamedTuple):
    """What every node is told when the network is set up."""

    steps: int
    region: Region
    senses: type[Observation]
    weights: str
    """The name of the network's rule for weights, or `given` for a matrix."""
    delay: int
    """The most steps that a message takes."""
    clusters: Sequence[int] | None = None


class Node:
    """One agent, or every node of some trials at once.

    An array over links has shape (links, W) either way: a row for each link into the node, or
    into all the nodes. `to_links` and `sum_links` convert between the two layouts.

    It also has `length` (L), `network_size`, `steps`, and `shape`, the leading axes of its arrays.
    """

    first_step = 1
    """The step at which it starts. That is later than 1 if it has lost its state."""
    patience = 0
    """After such a start: the most steps that it should wait for word from a neighbour."""

    def __init__(
        self,
        briefing: Briefing,
        graphs: Sequence[Graph],
        *,
        seed: int,
        trials: Sequence[int],
        starts: Array,
        only: int | None = None,
        period: float = 1.0,
    ) -> None:
        self.steps, self.region, self.senses, self.weights, self.delay, self._clusters = briefing
        self._seed, self._trials, self._graphs, self._only = seed, trials, graphs, only
        self._initial = starts if only is None else starts[0, 0]
        self.length: int = starts.shape[-1]
        self.network_size = graphs[0].nodes
        self.has_two_way_links = not graphs[0].directed
        self.has_fixed_links = graphs[0].presence == 1
        self.shape = (len(graphs), self.network_size) if only is None else ()
        self.period = period
        """The time between its steps, as a share of the slowest node's."""

    def restarted(self, step: int, patience: int) -> Self:
        """The same node, starting afresh at a later step."""
        node = copy(self)
        node.first_step, node.patience = step, patience
        return node

    def starting_at(self, estimate: Array) -> Self:
        """The same node, with this as its `initial_estimate`."""
        node = copy(self)
        node._initial = estimate
        return node

    def slowest_step(self, step: int) -> int:
        """The step that the slowest node has reached, when this one is at `step`."""
        return int((step - 1) * self.period + 1e-6) + 1

    def initial_estimate(self) -> Array:
        """Where the problem says that nodes start, (..., L)."""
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
        """Zeros of shape (..., width), by default (..., L)."""
        return np.zeros((*self.shape, self.length if width is None else width), dtype)

    @cached_property
    def id(self) -> Array:
        """Its number, from 0; shape (..., 1)."""
        return self._gather([np.arange(self.network_size)] * len(self._graphs))

    @cached_property
    def cluster(self) -> Array:
        """The number of the group of nodes that share its target, (..., 1)."""
        return self.own(np.array(self._clusters or [0] * self.network_size))

    @cached_property
    def in_degree(self) -> Array:
        """How many nodes can send to it, (..., 1)."""
        return self._gather([graph.in_degree for graph in self._graphs])

    @cached_property
    def out_degree(self) -> Array:
        """How many nodes it can send to, (..., 1)."""
        return self._gather([graph.out_degree for graph in self._graphs])

    @cached_property
    def hops(self) -> Array:
        """An upper bound on the network's diameter, (..., 1)."""
        return self._gather([np.broadcast_to(graph.hops, graph.nodes) for graph in self._graphs])

    @cached_property
    def mean_degree(self) -> Array:
        """The network's mean number of links into a node, (..., 1)."""
        return self._gather([np.broadcast_to(g.in_degree.mean(), g.nodes) for g in self._graphs])

    def own(self, values: Array) -> Array:
        """Its entry of a setting that has one for each node: (N,) -> (..., 1)."""
        return values.take(self.id)

    def to_links(self, values: Array) -> Array:
        """Copy a node's value to each of its links: (..., W) -> (links, W)."""
        return values.reshape(-1, values.shape[-1]).repeat(self.in_degree.ravel(), axis=0)

    def sum_links(self, values: Array) -> Array:
        """Add up over a node's links: (links, W) -> (..., W)."""
        total: Array = self._incidence.dot(values)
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
        if not self.shape:
            return np.ones(self.in_degree[0])
        bounds = np.concatenate([[0], np.cumsum(self.in_degree)])
        links = bounds[-1]
        return csr_array((np.ones(links), np.arange(links), bounds), (len(bounds) - 1, links))

    def _gather(self, per_trial: list[Array]) -> Array:
        """From a value per node in each trial to shape (..., 1)."""
        if self._only is None:
            return np.stack(per_trial)[..., None]
        return per_trial[0][self._only : self._only + 1]
