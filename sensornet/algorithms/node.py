"""What a node knows before it has measured or heard anything."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sensornet.arrays import Array
from sensornet.network import Network
from sensornet.network.graph import Graph


class Node:
    """One agent, or every node of some trials at once.

    An array over links has shape (links, W) either way: a row for each link into the node, or
    into all the nodes. `to_links` and `sum_links` convert between the two layouts.
    """

    def __init__(
        self, network: Network, graphs: Sequence[Graph], initial: Array, only: int | None = None
    ) -> None:
        self.network = network
        self._graphs, self._initial, self._only = graphs, initial, only
        self.length = len(initial)
        self.network_size = graphs[0].nodes
        self.shape = (len(graphs), self.network_size) if only is None else ()

    def initial_estimate(self) -> Array:
        return self.zeros() + self._initial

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

    def to_links(self, values: Array) -> Array:
        """Copy a node's value to each of its links: (..., W) -> (links, W)."""
        return np.repeat(values.reshape(-1, values.shape[-1]), self.in_degree.ravel(), axis=0)

    def sum_links(self, values: Array) -> Array:
        """Add up over a node's links: (links, W) -> (..., W)."""
        total: Array = self._incidence @ values
        return total.reshape(*self.shape, values.shape[-1])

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
