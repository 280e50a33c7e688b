from typing import Literal, NamedTuple

import numpy as np

from sensornet.algorithms.imat.fusion import Fusion
from sensornet.algorithms.imat.local_fit import Evidence, LocalFit, Update
from sensornet.algorithms.imat.residuals import TINY, residual_of
from sensornet.algorithms.node import Node
from sensornet.algorithms.rls import check_matrix_size, may_forget, next_inverse
from sensornet.core.arrays import Array, diagonal, times
from sensornet.core.scalars import Scalar, as_array, inner, maximum, mean, minimum, scalar, where
from sensornet.network import Network
from sensornet.problems import Problem, Regression, View

# P starts at this over the regressors' power, so that the start counts for nothing.
_FIRST_VARIANCE = 1e6
# While u.P u is larger, a residual measures the distance from the start and not the noise.
_MOST_LEVERAGE = 1e3
# A noise level from few residuals is often too low, so the variance allows for this many fewer.
_DOUBT = 5.0
_INVERSION_PERIOD = 16
_NEW_SHARE = 0.5
# In units of what noise would give: a larger misfit shows that the expected values are wrong.
_MOST_MISFIT = 8.0


class RlsFilter(NamedTuple):
    inverse: Array
    """P, shape (..., L, L)."""
    first_variance: Scalar
    """The diagonal that P started with, or 0 before the first reading."""
    coupling: Array
    """The inverse of a recent P, each row divided by its diagonal entry; (..., L, L)."""
    inflation: Array
    """How many times larger an entry's variance is than if the others were known, (..., L)."""
    readings_since: Scalar
    """Since `coupling` was worked out."""


class ImatRls(Fusion):
    """IMAT diffusion over recursive least squares, with nothing to set.

    Each node fits its own readings. With x, u, z, w, y and q of shape (..., L), P of shape
    (..., L, L), and c below 1 only for an impulse:

        k = P u / (lambda / c + u.P u);  x += k (d - u.x);  P = (P - k u' P) / lambda
        p = 1 / (noise variance * diag P);  s = the chance that x measures z and not 0
        w = t p s (z^2 + 4 / p), or t p (z^2 + 40 / p) where x stands far above the noise
        y = mean_j[(1 - g) y + w x];  q = mean_j[(1 - g) q + w];  z = y / q

    The trust t falls when the node's gain against z is not 1, and is 0 while its sensor is stuck.
    lambda falls below 1 while the target drifts, the leak g follows the filter's memory, and an
    abrupt change restarts the filter. The method is this project's own.
    """

    kind: Literal["imat-rls"] = "imat-rls"
    observe_all: bool = False
    """A baseline: the same regressors and noise, without the masks."""

    needs = Regression

    @property
    def view(self) -> View:
        return View(self.observe_all)

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        check_matrix_size(self.kind, problem, network, instead="'imat-auto'")

    def start_filter(self, node: Node) -> LocalFit:
        zero, identity = scalar(node.zeros(1)), node.zeros(1)[..., None] + np.eye(node.length)
        return LocalFit.start(node, RlsFilter(identity, zero, identity, node.zeros() + 1, zero))

    def update_filter(
        self, node: Node, fit: LocalFit, step: int, observation: Regression, update: Update
    ) -> LocalFit:
        regressor, is_new = observation.regressor, update.is_new
        restarts = update.restarts | (is_new & (fit.internal.first_variance == 0))
        if restarts.any():
            fit = _restarted(fit, restarts, update.energy / node.length)
        estimate, memory, residuals, rls = fit
        forgets = residuals.is_known & scalar(may_forget(rls.inverse, rls.first_variance))
        # With a shorter memory, the readings would barely determine x.
        shortest = node.length / 2 + 8
        forgetting = 1 - minimum(update.forgotten / memory, 1 / shortest) * forgets
        direction = times(rls.inverse, regressor)
        leverage = abs(inner(regressor, direction))
        error = residual_of(observation, estimate)
        residuals, weight = residuals.add(
            error**2 / (1 + leverage / forgetting),
            scalar(observation.measurement),
            is_new & (leverage < _MOST_LEVERAGE),
            forgetting,
        )
        gain = weight * is_new / (forgetting + weight * leverage)
        memory = forgetting * memory + is_new
        rls = rls._replace(
            inverse=next_inverse(rls.inverse, direction * np.sqrt(gain), as_array(forgetting)),
            readings_since=rls.readings_since + is_new,
        )
        if step % _INVERSION_PERIOD == 0:
            # The more correlated the regressors, the more an old P costs.
            age = rls.readings_since * mean(rls.inflation)
            rls = _inverted(rls, residuals.is_known & (age > _NEW_SHARE * memory))
        return LocalFit(estimate + direction * (gain * error), memory, residuals, rls)

    def precision(self, fit: LocalFit) -> Array:
        noise = fit.residuals.power * (1 + _DOUBT / maximum(fit.residuals.samples, 1))
        precision: Array = 1 / (noise * abs(diagonal(fit.internal.inverse)))
        return precision

    def given_others(self, fit: LocalFit, own: Evidence, expected: Array) -> Evidence:
        """With correlated regressors, this is many times more precise than x itself."""
        rls: RlsFilter = fit.internal
        gap, precision = times(rls.coupling, own.value - expected), own.precision * rls.inflation
        fits = inner(gap * precision, gap) < _MOST_MISFIT * gap.shape[-1]
        return Evidence(
            where(fits, expected + gap, own.value), where(fits, precision, own.precision)
        )


def _restarted(fit: LocalFit, restarts: Scalar, regressor_power: Scalar) -> LocalFit:
    """x stays, but as a start that counts for nothing."""
    rls: RlsFilter = fit.internal
    variance = where(restarts, _FIRST_VARIANCE / (regressor_power + TINY), rls.first_variance)
    inverse, chosen = rls.inverse.copy(), as_array(restarts)[..., 0]
    inverse[chosen] = as_array(variance)[chosen][..., None] * np.eye(inverse.shape[-1])
    rls = rls._replace(inverse=inverse, first_variance=variance)
    return LocalFit(
        fit.estimate, where(restarts, TINY, fit.memory), fit.residuals.restarted(restarts), rls
    )


def _inverted(rls: RlsFilter, is_due: Scalar) -> RlsFilter:
    """Any recent P gives unbiased estimates of nearly the same precision, so it is seldom done."""
    chosen = as_array(is_due)[..., 0]
    if not chosen.any():
        return rls
    inverse = rls.inverse[chosen]
    variances = abs(diagonal(inverse))
    # The ridge lets P be inverted even if some regressors are copies of others.
    information = np.linalg.inv(inverse + 1e-9 * variances[..., None] * np.eye(inverse.shape[-1]))
    coupling, inflation = rls.coupling.copy(), rls.inflation.copy()
    coupling[chosen] = information / diagonal(information)[..., None]
    inflation[chosen] = np.maximum(variances * diagonal(information), 1)
    return rls._replace(
        coupling=coupling, inflation=inflation, readings_since=rls.readings_since * ~is_due
    )
