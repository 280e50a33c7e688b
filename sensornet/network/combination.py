"""How one step's messages are combined, for all the receivers of a `LinkIndex` at once.

Every method maps a message table (senders, W) to one row per receiver, (receivers, W).
"""

from functools import cached_property
from typing import Any

import numpy as np

from sensornet.core.arrays import Array
from sensornet.network.fates import Fate
from sensornet.network.link_index import LinkIndex

_LEAST_STEPS, _MOST_CELLS = 8, 2**21


class Combination:
    """The sums over the links in `heard`, with a weight for each link or else equal weights."""

    def __init__(
        self, index: LinkIndex, heard: Array, weights: Array | None, matrix: Any = None
    ) -> None:
        """`matrix` is that of the weighted mean, if it is known already."""
        self.index, self.heard, self.weights, self._matrix = index, heard, weights, matrix

    @cached_property
    def count(self) -> Array:
        """How many neighbours each receiver heard, shape (receivers,)."""
        return np.bincount(self.index.receivers, self._present, self.index.size)

    def mean(self, table: Array) -> Array:
        return self.index.apply(self.matrix, table)

    def total(self, table: Array) -> Array:
        return self.index.apply(self._unweighted, table)

    def minimum(self, table: Array) -> Array:
        least: Array = table.take(self._sources, axis=0).min(axis=0)
        _, _, fits = self.index.padded
        if not fits.all():
            rest = self.heard & ~fits
            np.minimum.at(least, self.index.receivers[rest], table[self.index.senders[rest]])
        return least

    def trimmed_mean(self, table: Array, trim: int) -> Array:
        index = self.index
        depth, cells, fits = index.padded
        values = np.full((depth + 1, index.size, table.shape[-1]), np.inf)
        values[depth] = table[index.own]
        used = np.flatnonzero(self.heard & fits)
        values.reshape(-1, table.shape[-1])[cells[used]] = table[index.senders[used]]
        count = 1 + self.count.astype(int)[:, None]
        means = _trimmed(values, np.minimum(count, depth + 1), trim)
        for hub in np.unique(index.receivers[~fits]):
            links = slice(*index.bounds[hub : hub + 2])
            rows = table[[index.own[hub], *index.senders[links][self.heard[links]]]]
            means[hub] = _trimmed(rows, count[hub], trim)
        return means

    @cached_property
    def full_weights(self) -> Array:
        """Each link's, were all of them heard."""
        receivers = self.index.receivers
        if self.weights is None:
            return np.asarray(1 / (1 + np.diff(self.index.bounds)[receivers]))
        # The weights of a graph that is drawn afresh can add up to more.
        return np.asarray(
            self.weights / np.maximum(np.bincount(receivers, self.weights), 1)[receivers]
        )

    @cached_property
    def _present(self) -> Array:
        return self.heard.astype(float)

    @property
    def matrix(self) -> Any:
        """Rows sum to 1 whatever is lost: counting a lost message as 0 would shrink estimates."""
        if self._matrix is None:
            own = self.own_weights
            given = own.take(self.index.receivers) if self.weights is None else self.weights
            self._matrix = self.index.matrix(self._present * given, own)
        return self._matrix

    @cached_property
    def own_weights(self) -> Array:
        """What each receiver gives itself, (receivers,)."""
        if self.weights is None:
            return 1 / (1 + self.count)
        given = np.bincount(self.index.receivers, self._present * self.weights, self.index.size)
        return np.maximum(1 - given, 0)

    @cached_property
    def _unweighted(self) -> Any:
        return self.index.matrix(self._present, 0.0)

    @cached_property
    def _sources(self) -> Array:
        """Table rows, shape (1 + depth, receivers); a receiver stands in for those it missed."""
        depth, cells, fits = self.index.padded
        sources = np.tile(self.index.own, (depth + 1, 1))
        used = np.flatnonzero(self.heard & fits)
        sources.put(cells.take(used), self.index.senders.take(used))
        return sources


class Combinations:
    """The `Combination` of each step, for weights that stay the same."""

    def __init__(self, index: LinkIndex, weights: Array | None) -> None:
        self._index, self.weights = index, weights
        self._most_steps = _MOST_CELLS // (index.size * index.columns) if index.is_dense else 0
        self._last: Combination | None = None
        self._block: Array | None = None
        self._steps_index: LinkIndex | None = None

    def of(self, fate: Fate, heard: Array, exchange: int) -> Combination:
        """It is the same object for all the algorithms, and steps, that hear the same links."""
        if self._last is None or self._last.heard is not heard:
            # Each exchange has blocks of its own, and only the first one's is kept.
            is_in_block = heard is fate.delivered and not exchange
            matrix = self._from_block(fate) if is_in_block else None
            self._last = Combination(self._index, heard, self.weights, matrix)
        return self._last

    def _from_block(self, fate: Fate) -> Array | None:
        """A small network's matrices are built for many steps at once, as if those were trials."""
        block = fate.block
        if block is None or not _LEAST_STEPS <= len(block) <= self._most_steps:
            return None
        if block is not self._block:
            self._steps_index = self._steps_index or self._index.repeated(len(block))
            weights = None if self.weights is None else np.tile(self.weights, len(block))
            whole = Combination(self._steps_index, block.ravel(), weights).matrix
            self._block, self._matrices = block, whole.reshape(len(block), -1, *whole.shape[1:])
        matrix: Array = self._matrices[fate.row]
        return matrix


class IdealCombination:
    """The sums when everyone hears everyone, at a cost that is linear in the nodes."""

    def __init__(self, trials: int, rows: int, columns: int) -> None:
        self._trials, self._rows, self._columns = trials, rows, columns
        self.count = np.full(trials * rows, columns - 1.0)

    def mean(self, table: Array) -> Array:
        return self._to_all(np.full(self._columns, 1 / self._columns) @ self._by_trial(table))

    def total(self, table: Array) -> Array:
        own = self._by_trial(table)[:, : self._rows].reshape(self._trials * self._rows, -1)
        others: Array = self._to_all(self._by_trial(table).sum(axis=1)) - own
        return others

    def minimum(self, table: Array) -> Array:
        return self._to_all(self._by_trial(table).min(axis=1))

    def trimmed_mean(self, table: Array, trim: int) -> Array:
        values = self._by_trial(table).swapaxes(0, 1)
        return self._to_all(_trimmed(values, np.array(self._columns), trim))

    def _by_trial(self, table: Array) -> Array:
        return table.reshape(self._trials, self._columns, -1)

    def _to_all(self, pooled: Array) -> Array:
        return np.repeat(pooled, self._rows, axis=0)


def _trimmed(values: Array, count: Array, trim: int) -> Array:
    """Along the first axis, where all but `count` values are infinite padding."""
    cut = np.minimum(trim, (count - 1) // 2)
    rank = np.arange(len(values)).reshape(-1, *[1] * (values.ndim - 1))
    kept = np.where((cut <= rank) & (rank < count - cut), np.sort(values, axis=0), 0)
    mean: Array = kept.sum(axis=0) / (count - 2 * cut)
    return mean
