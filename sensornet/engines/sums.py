"""What is kept of the scores: moments over the trials, and sums over the last tenth."""

from collections.abc import Collection

import numpy as np

from sensornet.core.arrays import Array
from sensornet.results.trial_stats import Named

# Scores wait until a curve has this many, to spread numpy's cost per call.
_WAITING_VALUES = 2**12


class CurveSums:
    """Each curve's mean and variance over the trials, and each trial's own figure."""

    def __init__(self, is_late: Array, finals: Collection[str]) -> None:
        """`is_late` marks the points of the last tenth. A `final` figure is the last point's."""
        self._is_late, self._finals = is_late, finals
        self.points = self._summed = 0
        self._names: tuple[str, ...] = ()
        self._waiting: list[Array] = []
        self._mean: Named = {}
        self._variance: Named = {}
        self._figures: Named = {}

    def add(self, names: tuple[str, ...], table: Array) -> None:
        """The next points, (name, point, trial). A curve that is left out stays at 0 there."""
        is_full = (self.points - self._summed) * table.shape[2] >= _WAITING_VALUES
        if is_full or names != self._names:
            self._sum()
        self._names = names
        self._waiting.append(table)
        self.points += table.shape[1]

    def means(self) -> Named:
        self._sum()
        return {name: values[: self.points] for name, values in self._mean.items()}

    def variances(self) -> Named:
        self._sum()
        return {name: values[: self.points] for name, values in self._variance.items()}

    def figures(self) -> Named:
        """Each (trial,). There are none before the last point."""
        self._sum()
        if self.points < len(self._is_late):
            return {}
        late = np.count_nonzero(self._is_late)
        return {k: v if k in self._finals else v / late for k, v in self._figures.items()}

    def _sum(self) -> None:
        if not self._waiting:
            return
        table, span = np.concatenate(self._waiting, axis=1), slice(self._summed, self.points)
        self._waiting, self._summed = [], self.points
        late = self._is_late[span]
        means = table.mean(axis=2)
        deviations = table - means[..., None]
        variances = np.vecdot(deviations, deviations) / table.shape[2]
        for name, values, mean, variance in zip(self._names, table, means, variances, strict=True):
            if name not in self._mean:
                self._mean[name], self._variance[name] = np.zeros((2, len(self._is_late)))
            self._mean[name][span], self._variance[name][span] = mean, variance
            if not late.any():
                continue
            if name in self._finals:
                self._figures[name] = values[-1].copy()
            else:
                # One by one, so that not even rounding depends on when a run was looked at.
                earlier = self._figures.get(name, np.zeros(table.shape[2]))
                self._figures[name] = np.vstack([earlier, values[late]]).cumsum(axis=0)[-1]


class NodeSums:
    """Each node's scores in each trial, averaged over the points at which it had one."""

    def __init__(self) -> None:
        self._totals: Named = {}
        self._points: Named = {}

    def add(self, scores: Named, chosen: Array) -> None:
        """Scores (S, trial, node), NaN where a node has none, and the mask of the steps to add."""
        for name, every in scores.items():
            values = every[chosen]
            known = ~np.isnan(values)
            self._totals[name] = self._totals.get(name, 0) + values.sum(axis=0, where=known)
            self._points[name] = self._points.get(name, 0) + known.sum(axis=0)

    def means(self) -> Named:
        return {
            name: self._totals[name] / np.where(points > 0, points, np.nan)
            for name, points in self._points.items()
        }
