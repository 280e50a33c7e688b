"""The `linear` problem once drawn: its measurements and its scores."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, pairwise, repeat
from typing import NamedTuple

import numpy as np

from sensornet.core.arrays import Array, dot
from sensornet.metrics import (
    EMSE,
    LOCAL_MSD,
    MSD,
    PRECISION,
    RECALL,
    THRESHOLD,
    network_errors,
    squared_norm,
)
from sensornet.problems.base import Report, View, World
from sensornet.problems.linear.excess import ExcessError
from sensornet.problems.linear.sensors import SensorHealth, Sensors
from sensornet.problems.linear.signals import Walk, unit_draws
from sensornet.problems.regression import Regression
from sensornet.problems.transforms import Domain, transform
from sensornet.randomness import node_draws


class Epoch(NamedTuple):
    """The truth from `step` until the next change."""

    step: int
    target: Array
    """W = T w, shape (trial, 1, L) or, with clusters, (trial, node, L)."""
    gains: Array
    """The diagonals of D_i, shape (trial, node, L)."""
    redrawn: float
    health: SensorHealth
    has_new_target: bool


class _Truth:
    """What one view is scored against. Every array has the epoch as its first axis."""

    def __init__(self, target: Array, gains: Array, is_drifting: bool) -> None:
        self.target = target
        self._is_drifting = is_drifting
        self.gains = gains
        self.local = gains * target
        self.is_whole = bool((gains == 1).all())

    @cached_property
    def drifting(self) -> Array:
        """The components that a random walk moves. Zeros stay, unless there is nothing else."""
        moving: Array = (self.target != 0) | ~self.target.any(axis=-1, keepdims=True)
        return moving

    @cached_property
    def support(self) -> Array:
        support: Array = (self.gains * self.drifting if self._is_drifting else self.local) != 0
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
        sensors: Sensors,
        drift_std: float,
    ) -> None:
        self._seed, self._trials, self._domain = seed, trials, domain
        self.epochs, self.sensors, self._drift_std = epochs, sensors, drift_std
        self._length = epochs[0].target.shape[-1]
        self._walk = Walk(seed, trials, self._length)
        self._starts = [epoch.step for epoch in epochs]
        self._redrawn = epochs[0].redrawn
        self._masked = _Truth(
            np.stack([epoch.target for epoch in epochs]),
            np.stack([epoch.gains for epoch in epochs]),
            drift_std > 0,
        )
        self.drifting = self._masked.drifting
        self.has_clusters = epochs[0].target.shape[1] > 1
        self._excess = ExcessError(sensors, self._length, domain)

    @cached_property
    def _unmasked(self) -> _Truth:
        whole = np.broadcast_to(1.0, self._masked.gains.shape)
        return _Truth(self._masked.target, whole, self._drift_std > 0)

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

    def _target(self, steps: Array) -> Array:
        """Shape (S, trial, 1, L), or without the first axis if it stays the same."""
        epoch = self._epochs(steps)
        target: Array = self._masked.target[epoch]
        if not self._drift_std:
            return target
        walked = np.stack([self._walk.at(step) for step in steps.tolist()])
        moved: Array = target + self._drift_std * self.drifting[epoch] * walked
        return moved

    def target_at(self, step: int) -> Array:
        """W, in the shape of an epoch's."""
        return self._target(np.array([step])).reshape(len(self._trials), -1, self._length)

    def _seen(self, steps: Array, truth: _Truth, target: Array) -> Array:
        """D_i W."""
        epoch = self._epochs(steps)
        seen: Array = truth.gains[epoch] * target if self._drift_std else truth.local[epoch]
        return seen

    def observations(
        self, nodes: Sequence[int], views: Sequence[View]
    ) -> Iterator[list[Regression]]:
        ids, sensors = list(nodes), self.sensors
        regressor_std = sensors.regressor_std[ids]
        is_unit = bool((regressor_std == 1).all())
        healths = [SensorHealth(*(values[ids] for values in epoch.health)) for epoch in self.epochs]
        is_faithful = [bool(health.is_sound.all()) for health in healths]
        spikes = sensors.impulse_variance[ids] + np.zeros((len(self._trials), 1, 1))
        seen = {v: self._truth(v).local.take(ids, axis=2) for v in views}
        gains = {
            v: self._truth(v).gains.take(ids, axis=2) for v in seen if v.oracle or self._drift_std
        }
        impulses = self._impulses(ids) if spikes.any() else None
        where = (self._seed, self._trials, ids)
        draws = unit_draws(sensors.regressors, sensors.correlation[ids], self._length, *where)
        distinct = list(seen)
        places = [distinct.index(view) for view in views]
        for steps, unit, normal in self._by_epoch(draws):
            epoch = self._epoch(steps[0])
            noise_std, gain, bias = healths[epoch]
            regressor = transform(unit if is_unit else unit * regressor_std, self._domain)
            noise = np.multiply(normal, noise_std, order="C")
            if impulses:
                noise += np.array(list(islice(impulses, len(steps))))
            moved = self._target(np.array(steps)) if self._drift_std else None
            if moved is not None and self.has_clusters:
                moved = moved[:, :, ids]
            sensed = []
            for view, local in seen.items():
                signal = dot(
                    regressor, local[epoch] if moved is None else gains[view][epoch] * moved
                )
                if not is_faithful[epoch]:
                    signal = gain * signal + bias
                told = (gains[view][epoch], noise_std**2 + spikes) if view.oracle else ()
                measurement = signal + noise
                sensed.append(
                    map(Regression, regressor, measurement, *map(repeat, told), strict=False)
                )
            for of_step in zip(*sensed, strict=True):
                yield [of_step[place] for place in places]

    def _by_epoch(
        self, draws: Iterator[tuple[Array, Array]]
    ) -> Iterator[tuple[range, Array, Array]]:
        """The blocks of draws with their steps, cut wherever the truth changes."""
        first = 1
        for unit, normal in draws:
            stop = first + len(unit)
            changes = self._starts[self._epoch(first) + 1 : self._epoch(stop - 1) + 1]
            for start, end in pairwise([first, *changes, stop]):
                rows = slice(start - first, end - first)
                yield range(start, end), unit[rows], normal[rows]
            first = stop

    def _impulses(self, ids: list[int]) -> Iterator[Array]:
        chance, std = self.sensors.impulse_probability[ids], self.sensors.impulse_std[ids]
        coins = node_draws(self._seed, self._trials, ids, "impulse times", 1, "random")
        sizes = node_draws(self._seed, self._trials, ids, "impulses", 1)
        return ((coin < chance) * std * size for coin, size in zip(coins, sizes, strict=True))

    def score(self, steps: Array, report: Report, view: View) -> dict[str, Array]:
        truth, epoch = self._truth(view), self._epochs(steps)
        target = self._target(steps)
        scores = network_errors(report.estimate, target[..., :1, :])
        if self.has_clusters:
            scores[MSD.name] = squared_norm(report.estimate - target).mean(axis=-1)
        if self._excess.factor is not None:
            scores[EMSE.name] = self._excess.factor * scores[MSD.name]
        elif self._excess.is_affordable:
            scores[EMSE.name] = self._excess.of(report.estimate - target).mean(axis=-1)
        if report.local is None and truth.is_whole:
            scores[LOCAL_MSD.name] = scores[MSD.name]
        else:
            errors = _local_errors(report, self._seen(steps, truth, target))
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
        target = self._target(steps)
        local = _local_errors(report, self._seen(steps, truth, target))
        scores = {
            MSD.name: squared_norm(report.estimate - target),
            LOCAL_MSD.name: local * truth.local_scale[epoch],
        }
        if self._excess.factor is not None:
            scores[EMSE.name] = self._excess.factor * scores[MSD.name]
        elif self._excess.is_affordable:
            scores[EMSE.name] = self._excess.of(report.estimate - target)
        if report.support is not None:
            hits = (report.support & truth.support[epoch]).sum(axis=-1)
            scores[PRECISION.name] = _share(hits, report.support.sum(axis=-1))
            scores[RECALL.name] = _share(hits, truth.support[epoch].sum(axis=-1))
        if report.threshold is not None:
            scores[THRESHOLD.name] = report.threshold[..., 0]
        return scores

    def answer(self, steps: Array) -> Array:
        # A copy for each node is subtracted faster than one that is broadcast.
        return self._target(steps) if self._drift_std else self._unmasked.local[self._epochs(steps)]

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
    return np.asarray(np.where(whole > 0, part / np.maximum(whole, 1), 1.0))
