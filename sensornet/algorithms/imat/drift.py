"""How a node finds that its filter lags behind a moving target.

If it does, the network's estimate keeps moving the way that the next residuals point. With a fixed
target the two are uncorrelated. Nodes a few hops apart pool that correlation in a t-statistic.
"""

from typing import NamedTuple, Self

import numpy as np

from sensornet.algorithms.imat.local_fit import LocalFit
from sensornet.algorithms.imat.residuals import CLIP, TINY, residual_of
from sensornet.algorithms.node import Node
from sensornet.core.arrays import Array
from sensornet.core.scalars import Scalar, clip, inner, maximum, minimum, scalar, scalars
from sensornet.problems import Regression

# The movement is measured over a quarter of the filter's memory, and the test runs over half.
_MOVEMENT_RATE = 4.0
_TEST_RATE = 2.0
_FASTEST_TEST = 0.1
# Each hop brings more nodes' scores into the test, and delays it by a step.
_HOPS = 4
# Readings forgotten per step, for each unit of t above 1. A fixed target costs a ninth of them.
_FORGETTING = 1.5


class Drift(NamedTuple):
    past: Array
    """A running mean of the network's estimate, (..., L)."""
    movement: Array
    """The estimate less `past` on the components that the node sees, (..., L)."""
    relayed: list[Scalar]
    """The latest scores after 1, 2, ... averagings, on their way to `total`."""
    total: Scalar
    """A decaying sum of the pooled scores."""
    variance: Scalar
    """Of `total`, if the target is fixed."""

    @classmethod
    def start(cls, node: Node) -> Self:
        zeros, zero = node.zeros(), scalar(node.zeros(1))
        return cls(zeros, zeros, [zero] * (_HOPS - 1), zero, zero + TINY)

    @property
    def forgotten(self) -> Scalar:
        """How many readings the filter should forget in this step."""
        return _FORGETTING * maximum(self.total / np.sqrt(self.variance) - 1, 0)

    def score(self, fit: LocalFit, observation: Regression) -> Scalar:
        """The residual times the movement's prediction of it, clipped so that no node rules."""
        scale = 1 / np.sqrt(fit.residuals.power) * fit.residuals.is_known
        residual = scale * residual_of(observation, fit.estimate)
        predicted = scale * np.sqrt(fit.memory) * inner(observation.regressor, self.movement)
        return clip(residual, -CLIP, CLIP) * clip(predicted, -2, 2)

    def add(self, averaged: Array, memory: Scalar) -> Self:
        """Take in the neighbourhood's mean of a score and `relayed`, (..., hops)."""
        *relayed, pooled = scalars(averaged)
        kept = 1 - minimum(_TEST_RATE / memory, _FASTEST_TEST)
        variance = kept**2 * self.variance + pooled**2 + TINY
        return type(self)(self.past, self.movement, relayed, kept * self.total + pooled, variance)

    def follow(self, estimate: Array, seen: Array, memory: Scalar, steps: int) -> Self:
        """Measure the movement again, `steps` after the last time."""
        moved = estimate - self.past
        past = self.past + minimum(steps * _MOVEMENT_RATE / memory, 1) * moved
        return self._replace(past=past, movement=seen * moved)
