"""The observation of a linear model."""

from dataclasses import dataclass

from sensornet.arrays import Array, dot
from sensornet.problems.base import Observation


@dataclass
class Regression(Observation):
    """A regressor u (..., L) and a measurement d (..., 1), in the problem's transform domain."""

    regressor: Array
    measurement: Array
    gains: Array | None = None
    """For oracles only: the diagonal of D_i, (..., L)."""
    noise_variance: Array | None = None
    """For oracles only, (..., 1)."""

    def residual(self, estimate: Array) -> Array:
        """d - u.x, shape (..., 1)."""
        residual: Array = self.measurement - dot(self.regressor, estimate)
        return residual
