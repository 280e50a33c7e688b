"""The links into a group of receivers, laid out for combining at many nodes at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy from scipy.sparse import csr_array

from sensornet.core.arrays import Array
from sensornet.network.graph import Graph


@dataclass(frozen=True)
class LinkIndex:
    """Links from the rows of a message table to receivers.

    Each of `trials` has `rows` receivers and `columns` senders, the receivers being the first
    senders. `senders` and `receivers` index those, flattened over trials, in the graph's order.
    """

    trials: int
    rows: int
    columns: int
    senders: Array
    receivers: Array

    @classmethod
    def whole(cls, graphs: Sequence[Graph]) -> Self:
        """Every node of every trial."""
        nodes = graphs[0].nodes
        return cls(
            len(graphs),
            nodes,
            nodes,
            np.concatenate([graph.senders + t * nodes for t, graph in enumerate(graphs)]),
            np.concatenate([graph.receivers + t * nodes for t, graph in enumerate(graphs)]),
        )

    def repeated(self, times: int) -> LinkIndex:
        """All of its trials, this many times over."""
        first = self.trials * np.arange(times)[:, None]
        senders, receivers = self.senders + first * self.columns, self.receivers + first * self.rows
        trials = times * self.trials
        return LinkIndex(trials, self.rows, self.columns, senders.ravel(), receivers.ravel())

    def by_link(self, receivers: Array | None = None) -> tuple[Array, LinkIndex]:
        """The links into some receivers (in rising order), and an index for just those.

        Its table has a row per receiver and then one per link, for values that differ by link.
        """
        receivers = np.arange(self.size) if receivers is None else receivers
        degrees = np.diff(self.bounds)[receivers]
        places = np.repeat(np.arange(len(receivers)), degrees)
        ranks = np.arange(len(places))
        links = ranks + (self.bounds[receivers] - (np.cumsum(degrees) - degrees))[places]
        rows = len(receivers)
        return links, LinkIndex(1, rows, rows + len(links), rows + ranks, places)

    def pointing_at(self, senders: Array, columns: int) -> LinkIndex:
        """The same links into one trial's receivers, from other rows of another table."""
        return _Redirected(1, self.rows, columns, senders, self.receivers, self)

    @property
    def size(self) -> int:
        return self.trials * self.rows

    @cached_property
    def own(self) -> Array:
        """Each receiver's own row in the message table."""
        trial, row = np.divmod(np.arange(self.size), self.rows)
        own: Array = trial * self.columns + row
        return own

    @cached_property
    def bounds(self) -> Array:
        """Receiver r has the links `bounds[r]:bounds[r + 1]`."""
        return np.searchsorted(self.receivers, np.arange(self.size + 1))

    @cached_property
    def reverse(self) -> Array:
        """For each link of a whole undirected network, the link that runs the other way."""
        return np.lexsort((self.receivers, self.senders))

    @cached_property
    def padded(self) -> tuple[int, Array, Array]:
        """A table with a line per neighbour: its depth, each link's cell, and whether it has one.

        The depth is capped so that one hub does not make the table N x N.
        """
        rank = np.arange(len(self.receivers)) - self.bounds[self.receivers]
        depth = int(min(rank.max(initial=0) + 1, 4 + 3 * len(rank) // self.size))
        return depth, rank * self.size + self.receivers, rank < depth

    def matrix(self, on_links: Array, on_self: Array | float) -> Any:
        """The matrix with these entries, for `apply`: stacked and dense if that is faster."""
        if self.is_dense:
            flat = np.zeros(self.size * self.columns)
            links, diagonal = self._dense_cells
            flat[links] = on_links
            flat[diagonal] = on_self
            return flat.reshape(self.trials, self.rows, self.columns)
        order, indices, pointers = self._sparse_layout
        entries = np.empty(len(order))
        entries[: len(on_links)], entries[len(on_links) :] = on_links, on_self
        return csr_array(
            (entries.take(order), indices, pointers), (self.size, self.trials * self.columns)
        )

    def apply(self, matrix: Any, table: Array) -> Array:
        """Multiply a message table (trials * columns, W), giving (trials * rows, W)."""
        if self.is_dense:
            table = table.reshape(self.trials, self.columns, -1)
        product: Array = matrix @ table
        return product.reshape(self.size, -1)

    @cached_property
    def is_dense(self) -> bool:
        return self.columns <= 48 + 6 * len(self.senders) / self.size

    @cached_property
    def _dense_cells(self) -> tuple[Array, Array]:
        links = self.receivers * self.columns + self.senders % self.columns
        return links, np.arange(self.size) * self.columns + self.own % self.columns

    @cached_property
    def _order(self) -> Array:
        """It sorts the links, followed by each receiver's link to itself, by receiver."""
        return np.argsort(np.concatenate([self.receivers, np.arange(self.size)]), kind="stable")

    @cached_property
    def _sparse_layout(self) -> tuple[Array, Array, Array]:
        order = self._order
        indices = np.concatenate([self.senders, self.own])[order]
        pointers = self.bounds + np.arange(self.size + 1)
        return order, indices.astype(np.int32), pointers.astype(np.int32)


@dataclass(frozen=True)
class _Redirected(LinkIndex):
    """Made in each step, so it borrows all that depends on the receivers alone."""

    original: LinkIndex

    @cached_property
    def is_dense(self) -> bool:
        # A link that was not heard may point at any row, so it cannot have a cell of its own.
        return False

    @cached_property
    def bounds(self) -> Array:
        return self.original.bounds

    @cached_property
    def own(self) -> Array:
        return self.original.own

    @cached_property
    def _order(self) -> Array:
        return self.original._order
