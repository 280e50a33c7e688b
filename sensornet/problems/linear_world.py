"""The `linear` problem once drawn: its measurements and its scores."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sensornet.arrays import Array, dot
from sensornet.metrics import (
    LOCAL_MSD,
    MSD,
    PRECISION,
    RECALL,
    THRESHOLD,
    network_errors,
    squared_norm,
)
from sensornet.problems.base import Report, View, World
from sensornet.problems.regression import Regression
from sensornet.problems.transforms import Domain, transform
from sensornet.randomness import node_draws

# An error this many times the target's and the noise's power is no transient.
_DIVERGED_RATIO = 1e4


class Epoch(NamedTuple):
    """The truth from `step` until the next change."""

    step: int
    target: Array
    """W = T w, shape (trial, 1, L)."""
    gains: Array
    """The diagonals of D_i, shape (trial, node, L)."""
    redrawn: float


class _Truth:
    """What one view is scored against. Every array has the epoch as its first axis."""

    def __init__(self, target: Array, gains: Array) -> None:
        self.target = target
        self.gains = gains
        self.local = gains * target
        self.is_whole = bool((gains == 1).all())

    @cached_property
    def support(self) -> Array:
        support: Array = self.local != 0
        return support

    @cached_property
    def support_size(self) -> Array:
        return _count(self.support)

    @cached_property
    def local_scale(self) -> Array:
        """L / count(D_i != 0), or NaN for a node that sees nothing; (epoch, trial, node)."""
        seen = np.count_nonzero(self.gains, axis=-1)
        scale: Array = self.gains.shape[-1] / np.where(seen, seen, np.nan)
        return scale

    @cached_property
    def local_weights(self) -> Array:
        """`local_scale` as the weights of a mean over the nodes that see something."""
        seeing = np.isfinite(self.local_scale).sum(axis=-1, keepdims=True)
        weights: Array = np.nan_to_num(self.local_scale) / np.maximum(seeing, 1)
        return weights


class LinearWorld(World):
    """Nodes work wholly in the transform domain: with u = T a, d = u.(D_i W) + noise."""

    def __init__(
        self,
        seed: int,
        trials: Sequence[int],
        epochs: Sequence[Epoch],
        domain: Domain,
        regressor_std: Array,
        noise_std: Array,
    ) -> None:
        self._seed, self._trials, self._domain = seed, trials, domain
        self._regressor_std, self._noise_std = regressor_std, noise_std
        self._starts = [epoch.step for epoch in epochs]
        self._redrawn = epochs[0].redrawn
        self._masked = _Truth(
            np.stack([epoch.target for epoch in epochs]),
            np.stack([epoch.gains for epoch in epochs]),
        )

    @cached_property
    def _unmasked(self) -> _Truth:
        return _Truth(self._masked.target, np.broadcast_to(1.0, self._masked.gains.shape))

    def _truth(self, view: View) -> _Truth:
        return self._unmasked if view.observe_all else self._masked

    def _epoch(self, step: int) -> int:
        return bisect_right(self._starts, step) - 1

    def _epochs(self, steps: Array) -> Array | int:
        """An index for the epoch axis. One number, where it will do, spares a copy."""
        first = self._epoch(steps[0])
        if first == self._epoch(steps[-1]):
            return first
        return np.searchsorted(self._starts, steps, "right") - 1

    def observations(
        self, nodes: Sequence[int], views: Sequence[View]
    ) -> Iterator[list[Regression]]:
        ids = list(nodes)
        length = self._masked.target.shape[-1]
        regressor_std, noise_std = self._regressor_std[ids], self._noise_std[ids]
        is_unit = bool((regressor_std == 1).all())
        variance = np.broadcast_to(noise_std**2, (len(self._trials), len(ids), 1))
        seen = {v: self._truth(v).local.take(ids, axis=2) for v in views}
        gains = {v: self._truth(v).gains.take(ids, axis=2) for v in seen if v.oracle}
        draws = node_draws(self._seed, self._trials, ids, "measurements", length + 1)
        for step, normals in enumerate(draws, start=1):
            epoch = self._epoch(step)
            white = normals[..., :length]
            regressor = transform(white.copy() if is_unit else white * regressor_std, self._domain)
            noise = normals[..., length:] * noise_std
            sensed = {}
            for view, local in seen.items():
                sensed[view] = Regression(regressor, dot(regressor, local[epoch]) + noise)
                if view.oracle:
                    sensed[view].gains, sensed[view].noise_variance = gains[view][epoch], variance
            yield [sensed[view] for view in views]

    def score(self, steps: Array, report: Report, view: View) -> dict[str, Array]:
        truth, epoch = self._truth(view), self._epochs(steps)
        scores = network_errors(report.estimate, truth.target[epoch])
        if report.local is None and truth.is_whole:
            scores[LOCAL_MSD.name] = scores[MSD.name]
        else:
            errors = _local_errors(report, truth.local[epoch])
            scores[LOCAL_MSD.name] = np.vecdot(errors, truth.local_weights[epoch])
        if report.support is not None:
            hits = _count(report.support & truth.support[epoch])
            scores[PRECISION.name] = _share(hits, _count(report.support))
            scores[RECALL.name] = _share(hits, truth.support_size[epoch])
        if report.threshold is not None:
            scores[THRESHOLD.name] = report.threshold[..., 0].mean(axis=-1)
        return scores

    def score_nodes(self, steps: Array, report: Report, view: View) -> dict[str, Array]:
        truth, epoch = self._truth(view), self._epochs(steps)
        scores = {
            MSD.name: squared_norm(report.estimate - truth.target[epoch]),
            LOCAL_MSD.name: _local_errors(report, truth.local[epoch]) * truth.local_scale[epoch],
        }
        if report.support is not None:
            hits = (report.support & truth.support[epoch]).sum(axis=-1)
            scores[PRECISION.name] = _share(hits, report.support.sum(axis=-1))
            scores[RECALL.name] = _share(hits, truth.support[epoch].sum(axis=-1))
        if report.threshold is not None:
            scores[THRESHOLD.name] = report.threshold[..., 0]
        return scores

    def ceiling(self) -> float:
        sensing = self._regressor_std > 0
        noise = np.max(self._noise_std[sensing] / self._regressor_std[sensing], initial=0.0) ** 2
        target = squared_norm(self._masked.target).max(axis=0).mean()
        return float(_DIVERGED_RATIO * (target + self._masked.target.shape[-1] * noise))

    def facts(self) -> dict[str, float]:
        unseen = (~self._masked.gains[0].any(axis=1)).sum(axis=-1).mean()
        return {"redrawn_components": self._redrawn, "unseen_components": float(unseen)}

    def observed(self, step: int, view: View) -> Array:
        support: Array = self._truth(view).support[self._epoch(step), 0]
        return support

    def present(self, estimate: Array) -> Array:
        return transform(estimate, self._domain, inverse=True)


def _local_errors(report: Report, seen: Array) -> Array:
    return squared_norm((report.estimate if report.local is None else report.local) - seen)


def _count(mask: Array) -> Array:
    """True entries over the last two axes."""
    count: Array = mask.reshape(*mask.shape[:-2], -1).sum(axis=-1, dtype=np.int32)
    return count


def _share(part: Array, whole: Array) -> Array:
    """With nothing claimed nothing is wrong, and with nothing to find nothing is missed."""
    return np.where(whole > 0, part / np.maximum(whole, 1), 1.0)
