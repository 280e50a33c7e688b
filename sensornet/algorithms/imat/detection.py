"""Which components a node sees, and how much its value for each should count."""

import numpy as np

from sensornet.algorithms.imat.local_fit import Evidence
from sensornet.algorithms.imat.residuals import TINY
from sensornet.core.arrays import Array
from sensornet.core.scalars import Scalar, inner, minimum

# A squared value of this many variances is never noise.
_SURE = 40.0
# The same for the product of two scores, of which one is at least this many times more precise.
_CONFIRMED, _SHARPER = 12.0, 4.0
# A smaller share of the network's value, in the node's own scale, is left from the filter's start.
_REMNANT = 0.1
# Log-odds at which the chance counts as 1. A straight line up to there is cheaper than a logistic.
_DECISIVE = 4.0
# In typical variances: the squared size below which all values weigh alike.
_SMALL = 4.0
# The weight of a node that does not see a component, so that a value expires when none does.
_LEAST = 0.01


def is_sure(evidence: Evidence, estimate: Array) -> Array:
    """Where a value stands so far above the noise that no other node's word is needed."""
    value, precision = evidence
    scale = inner(value, value) / (inner(estimate, estimate) + TINY)
    sure: Array = value**2 > _SURE / precision + (_REMNANT**2 * minimum(scale, 1)) * estimate**2
    return sure


def is_confirmed(alone: Evidence, given_others: Evidence) -> Array:
    """Where both ways of reading an entry stand clear of the noise, on the same side of 0.

    With correlated regressors an entry alone is too noisy to be sure of, and given the others it
    shares their errors. A small component could then lock at a wrong value.
    """
    both = alone.value * given_others.value * np.sqrt(alone.precision * given_others.precision)
    differ = given_others.precision > _SHARPER * alone.precision
    confirmed: Array = differ & (both > _CONFIRMED)
    return confirmed


def chance_seen(evidence: Evidence, estimate: Array) -> Array:
    """The chance that an entry measures the network's `estimate` and not 0, (..., L)."""
    chance: Array = evidence.value - 0.5 * estimate
    chance *= estimate
    chance *= evidence.precision / (2 * _DECISIVE)
    chance += 0.5
    return chance.clip(0, 1, out=chance)


def relative_weights(chance: Array, sure_value: Array, estimate: Array, variance: Scalar) -> Array:
    """Factors on a node's precision, (..., L). `variance` is typical of the network's filters.

    Where the estimate is wrongly 0, a node that is sure outweighs those that agree with the 0 only
    because they do not see the component. Beyond that, a larger value earns no more weight, or a
    sensor with too much gain would outvote the sound ones.
    """
    squares = estimate**2
    weights: Array = squares + _SMALL * variance
    weights *= chance
    # A value below half of the estimate may be left from the filter's start, so it claims less.
    claim = np.minimum(4 * sure_value**2, squares + _SURE * variance)
    np.maximum(weights, claim, out=weights)
    weights += _LEAST * variance
    return weights
