"""Observations that hand a node something to minimise."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sensornet.core.arrays import Array, dot, times
from sensornet.geometry.solvers import central_differences, derivative
from sensornet.problems.base import Observation, OnlineRound
from sensornet.problems.regression import Regression


@dataclass
class Cost(Observation, ABC):
    """A node's cost f_i in one step. A point is (..., L), and may have further axes in front."""

    is_quadratic: ClassVar[bool] = False

    @abstractmethod
    def value(self, point: Array) -> Array:
        """f(x), shape (..., 1)."""

    def gradient(self, point: Array) -> Array:
        """Its gradient, shape (..., L); by default from differences."""
        return self.differences(point)

    def differences(self, point: Array) -> Array:
        # One point may stand for all the nodes, whose axes only the value shows.
        return central_differences(self.value, np.broadcast_arrays(point, self.value(point))[0])

    def hessian(self, point: Array) -> Array:
        """Its second derivatives, shape (..., L, L); by default from differences."""
        return derivative(self.gradient, np.broadcast_arrays(point, self.gradient(point))[0])


@dataclass
class Alternation(Observation, ABC):
    """A node's share of an objective phi(x, y) that is minimised over y and x in turn."""

    @abstractmethod
    def statistics(self, estimate: Array) -> Array:
        """The y-step, as numbers (..., L) whose mean over the nodes is all the x-step needs."""

    @abstractmethod
    def refit(self, estimate: Array, statistics: Array, share: float | Array) -> Array:
        """The x-step, or a share of it. Short of the whole, it must bear inexact statistics."""

    def to_mixing(self, estimate: Array) -> Array:
        """The coordinates in which nodes take weighted means."""
        return estimate

    def from_mixing(self, mean: Array) -> Array:
        return mean


@dataclass
class Projections(Alternation, ABC):
    """Its statistics are the estimate, projected on each of the node's sets in turn."""

    def refit(self, estimate: Array, statistics: Array, share: float | Array) -> Array:
        return np.asarray(estimate + share * (statistics - estimate))


@dataclass
class SquaredResidual(Cost):
    """(d - u.x)^2 / 2, whose stochastic gradient descent is LMS."""

    reading: Regression

    is_quadratic = True

    def value(self, point: Array) -> Array:
        return np.asarray(self.reading.residual(point) ** 2 / 2)

    def gradient(self, point: Array) -> Array:
        return np.asarray(-self.reading.residual(point) * self.reading.regressor)

    def hessian(self, point: Array) -> Array:
        regressor = self.reading.regressor
        return np.asarray(regressor[..., :, None] * regressor[..., None, :])


COSTS = (Cost, OnlineRound, Regression)
"""What a problem may provide to an algorithm that follows gradients."""


def as_cost(observation: Cost | Regression) -> Cost:
    return SquaredResidual(observation) if isinstance(observation, Regression) else observation


@dataclass
class QuadraticCost(Cost):
    """(x - c)' H (x - c) / 2 + tilt.(x - c) + floor. Gradient noise is a random tilt."""

    curvature: Array
    center: Array
    tilt: Array
    floor: Array

    is_quadratic = True

    def value(self, point: Array) -> Array:
        return np.asarray(
            dot(point - self.center, self.gradient(point) + self.tilt) / 2 + self.floor
        )

    def gradient(self, point: Array) -> Array:
        return np.asarray(times(self.curvature, point - self.center) + self.tilt)

    def hessian(self, point: Array) -> Array:
        return self.curvature

    def tilted(self, tilt: Array) -> Self:
        return type(self)(self.curvature, self.center, self.tilt + tilt, self.floor)


def of_nodes[Sensed: Observation](observation: Sensed, trials: int, nodes: list[int]) -> Sensed:
    """Some nodes' part of an observation whose leading axes are (trial or 1, node)."""
    arrays = {k: v[:, nodes] for k, v in vars(observation).items() if isinstance(v, np.ndarray)}
    return replace(
        observation, **{k: np.broadcast_to(v, (trials, *v.shape[1:])) for k, v in arrays.items()}
    )
