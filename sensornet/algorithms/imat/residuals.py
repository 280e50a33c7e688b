"""What a filter's residuals tell: the noise level, impulses and abrupt changes."""

from typing import NamedTuple, Self

from sensornet.algorithms.node import Node
from sensornet.core.arrays import Array
from sensornet.core.scalars import Scalar, inner, maximum, minimum, scalar, where
from sensornet.problems import Regression

# Keeps 0/0 away when the data are exactly zero, and leaves room to square a ratio.
TINY = 1e-100
# In deviations. A larger residual counts as an impulse.
CLIP = 3.0
# A residual this far below the measurement's power is rounding error, not information.
_ROUNDING = 1e-24
_LEAST_COUNT = 5
_RECENT_STEPS = 20
# Gaussian noise keeps the recent ratio well inside this range, and so do rare impulses.
_USUAL_RATIO = (0.15, 5.5)


def residual_of(observation: Regression, estimate: Array) -> Scalar:
    """`observation.residual` as a `Scalar`, which saves an agent a tenth of its round."""
    return scalar(observation.measurement) - inner(observation.regressor, estimate)


class Residuals(NamedTuple):
    power: Scalar
    """The mean square of the residuals that were not impulses."""
    samples: Scalar
    """How many residuals are in `power`."""
    recent_ratio: Scalar
    """The latest clipped squares, over `power`."""

    @classmethod
    def start(cls, node: Node) -> Self:
        zero = scalar(node.zeros(1))
        return cls(zero + TINY, zero, zero + 1)

    @property
    def is_known(self) -> Scalar:
        return self.samples >= _LEAST_COUNT

    @property
    def has_changed(self) -> Scalar:
        """Whether the past readings no longer describe the present ones."""
        low, high = _USUAL_RATIO
        return (self.recent_ratio < low) | (self.recent_ratio > high)

    def restarted(self, restarts: Scalar) -> Self:
        samples = where(restarts, 0, self.samples)
        return type(self)(self.power, samples, where(restarts, 1, self.recent_ratio))

    def add(
        self, square: Scalar, measurement: Scalar, counts: Scalar, forgetting: Scalar
    ) -> tuple[Self, Scalar]:
        """Take in a squared residual where it `counts`, and give its weight, at most 1."""
        square = square + (_ROUNDING * measurement**2 + TINY)
        is_known = self.is_known
        clipped = where(is_known, minimum(square, CLIP**2 * self.power), square)
        is_usual = counts & (clipped == square)
        samples = forgetting * self.samples + is_usual
        share = 1 / maximum(samples, 1) * is_usual
        power = (1 - share) * self.power + share * clipped
        surprise = (clipped / self.power - self.recent_ratio) * (counts & is_known)
        ratio = self.recent_ratio + surprise / _RECENT_STEPS
        return type(self)(power, samples, ratio), clipped / square
