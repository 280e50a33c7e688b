"""The costs of online problems, and the ledger from which regret follows.

A node learns from its own cost, but is scored on the mean of all the nodes' costs. So each loss
also carries that mean, for `entry` alone. A ledger's columns are the cost of the plays, the cost of
each round's best play, the number of rounds, and then what the best fixed play depends on.
"""

from dataclasses import dataclass

import numpy as np

from sensornet.arrays import Array, dot
from sensornet.problems.cost import Challenge, Cost

PAID, BEST, ROUNDS, SUMS = 0, 1, 2, 3


def _entry(paid: Array, best: Array, *sums: Array) -> Array:
    return np.concatenate([paid, best, np.ones(paid.shape), *sums], axis=-1)


@dataclass
class LinearLoss(Cost):
    """g.x."""

    slope: Array
    mean: Array
    best: Array
    """The round's best play."""

    def value(self, point: Array) -> Array:
        return dot(self.slope, point)

    def gradient(self, point: Array) -> Array:
        return np.asarray(self.slope + 0 * point)

    def entry(self, estimate: Array) -> Array:
        return _entry(dot(self.mean, estimate), dot(self.mean, self.best), self.mean)


@dataclass
class SquaredLoss(Cost):
    """|x - m|^2 / 2. The ledger leaves out the spread of the targets, which no play changes."""

    target: Array
    mean: Array
    best: Array

    def value(self, point: Array) -> Array:
        return _half_square(point - self.target)

    def gradient(self, point: Array) -> Array:
        return np.asarray(point - self.target)

    def entry(self, estimate: Array) -> Array:
        paid, best = _half_square(estimate - self.mean), _half_square(self.best - self.mean)
        return _entry(paid, best, self.mean, _half_square(self.mean))


def _half_square(vector: Array) -> Array:
    return dot(vector, vector) / 2


@dataclass
class AbsoluteLoss(Cost):
    """|x - m|_1."""

    target: Array
    everyone: Array
    """All the nodes' targets, (..., node, L)."""
    best: Array

    def value(self, point: Array) -> Array:
        return np.asarray(abs(point - self.target).sum(axis=-1, keepdims=True))

    def gradient(self, point: Array) -> Array:
        return np.asarray(np.sign(point - self.target))

    def entry(self, estimate: Array) -> Array:
        paid, best = (
            abs(play[..., None, :] - self.everyone).sum(axis=-1).mean(axis=-1, keepdims=True)
            for play in (estimate, self.best)
        )
        return _entry(paid, best)


@dataclass
class Lure(Challenge):
    """Draws each component up to the edge of the box, and charges for it there."""

    limit: Array
    """The highest play that is still rewarded, (..., L)."""

    def against(self, played: Array) -> Cost:
        # The margin keeps rounding from deciding a tie, which is common at the edge.
        slope = np.where(played <= self.limit + 1e-12, -1.0, 1.0)
        return LinearLoss(slope, slope, played)


@dataclass
class Move(LinearLoss):
    """Minus the payoffs against the opponent's move. The ledger ends with the drawn action's."""

    draw: Array
    """Uniform, (..., 1). It picks the action from the strategy."""

    def entry(self, estimate: Array) -> Array:
        passed = (np.cumsum(estimate[..., :-1], axis=-1) <= self.draw).sum(axis=-1, keepdims=True)
        return np.concatenate(
            [super().entry(estimate), np.take_along_axis(self.mean, passed, -1)], -1
        )


@dataclass
class Counterplay(Challenge):
    """An opponent who sees the strategy, though not the action drawn from it."""

    losses: Array
    """(..., opponent's move, action)."""
    draw: Array

    def against(self, played: Array) -> Cost:
        harm = np.vecdot(self.losses, played[..., None, :])
        # The first of the best moves, so that rounding decides no tie.
        is_best = harm >= harm.max(axis=-1, keepdims=True) - 1e-9 * abs(self.losses).max()
        move = is_best.argmax(axis=-1, keepdims=True)[..., None]
        slope = np.take_along_axis(self.losses, move, axis=-2)[..., 0, :]
        return Move(slope, slope, played, self.draw)
