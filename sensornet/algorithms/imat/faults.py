"""How a node finds that its own sensor is stuck, or that its gain is off."""

from typing import NamedTuple, Self

import numpy as np

from sensornet.algorithms.imat.local_fit import Evidence
from sensornet.algorithms.imat.residuals import TINY
from sensornet.algorithms.node import Node
from sensornet.core.arrays import Array
from sensornet.core.scalars import Scalar, inner, maximum, mean, scalar, where

_STUCK_READINGS = 20
# Components count alike in the fit of the gain if their squares exceed this share of the mean.
_LEVEL = 0.1
# Squared standard errors of the gain: beyond the first a node loses weight, and beyond the second
# it is a suspect.
_DISAGREES = 9.0
_SUSPECT = 100.0
# A smaller error of gain costs a sensor its weight, but is not worth naming it for.
_LEAST_GAIN_ERROR = 0.03
# A node can vouch for the estimate only if it measures its gain to within a sixth.
_LEAST_INFORMATION = 36.0


class Repeats(NamedTuple):
    """The last reading, and how many before it had the same measurement."""

    measurement: Scalar
    energy: Scalar
    times: Scalar

    @classmethod
    def start(cls, node: Node) -> Self:
        zero = scalar(node.zeros(1))
        return cls(zero, zero, zero)

    @property
    def is_stuck(self) -> Scalar:
        return self.times >= _STUCK_READINGS

    def add(self, measurement: Scalar, energy: Scalar) -> tuple[Self, Scalar]:
        """Also gives whether the reading is new: a fast node takes the same one twice."""
        is_new = (energy > 0) & ((measurement != self.measurement) | (energy != self.energy))
        times = where(is_new, (self.times + 1) * (measurement == self.measurement), self.times)
        last = where(is_new, measurement, self.measurement), where(is_new, energy, self.energy)
        return type(self)(*last, times), is_new


class Poll(NamedTuple):
    """One node's findings or, once diffused, their means over the network."""

    agrees: Scalar
    """Whether the node's gain, measured against the network's estimate, is 1."""
    disagrees: Scalar
    log_error: Scalar
    """Where it disagrees, the logarithm of |x - z|^2 / |z|^2 over what it sees."""
    precision: Scalar

    @property
    def is_split(self) -> Scalar:
        """Where most nodes disagree with the estimate, the estimate is at fault and not they."""
        return self.disagrees > self.agrees


class GainTest(NamedTuple):
    trust: Scalar
    """The factor on the node's weights, at most 1."""
    is_off: Scalar
    findings: Poll


def check_gain(
    own: Evidence, seen: Array, estimate: Array, is_ready: Scalar, poll: Poll
) -> GainTest:
    """Fit x = g z over the components that the node sees, and compare g with 1."""
    weights = seen * own.precision
    squares = estimate**2
    # Large components count alike. If one could rule the fit, a wrong estimate of it would set the
    # sound sensors that see it as far from 1 as the faulty ones, and so stay wrong.
    levelled = estimate / (squares + (_LEVEL * mean(squares) + TINY))
    weighted = weights * levelled
    total = inner(weighted, estimate) + TINY
    gain = inner(weighted, own.value) / total
    information = total**2 / (inner(weighted, levelled) + TINY)
    score = (gain - 1) ** 2 * information
    weighted = weights * own.value
    power, cross = inner(weighted, own.value), inner(weighted, estimate)
    expected = inner(weights, squares) + TINY
    unexplained = abs(power - 2 * gain * cross + gain**2 * expected)
    error = abs(power - 2 * cross + expected) / expected
    disagrees = is_ready & (score > _DISAGREES)
    agrees = is_ready & (score <= _DISAGREES) & (information > _LEAST_INFORMATION)
    precision = mean(own.precision) * is_ready
    findings = Poll(agrees, disagrees, np.log(error + TINY) * disagrees, precision)
    # In a split network, those that agree may be the faulty few. So none counts for more than a
    # node with the typical error, and the estimate moves to the majority.
    typical = np.exp(poll.log_error / (poll.disagrees + TINY))
    doubt = where(poll.is_split, maximum(error, typical) * power, score)
    # A filter that has not settled is wrong in every direction, and a gain explains little of it.
    is_clear = (score > _SUSPECT) & ((gain - 1) ** 2 * expected > 2 * unexplained)
    is_clear &= abs(gain - 1) > _LEAST_GAIN_ERROR
    trust = 1 / maximum(doubt / _DISAGREES, 1) * is_ready
    return GainTest(trust, is_ready & is_clear & ~poll.is_split, findings)
