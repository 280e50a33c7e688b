from typing import Literal, NamedTuple

from sensornet.algorithms.imat.fusion import Fusion
from sensornet.algorithms.imat.local_fit import LocalFit, Update
from sensornet.algorithms.imat.residuals import TINY, residual_of
from sensornet.algorithms.lms import Lms
from sensornet.algorithms.node import Node
from sensornet.core.arrays import Array
from sensornet.core.scalars import Scalar, clip, maximum, minimum, scalar, where
from sensornet.problems import Regression

_POWER_READINGS = 50


class LmsFilter(NamedTuple):
    taps: Array
    """v, (..., L)."""
    speed: Scalar
    """g."""
    regressor_power: Scalar
    readings: Scalar


class ImatAuto(Fusion, Lms):
    """IMAT diffusion over an averaged LMS filter, at a cost per step that is linear in L.

    With v, x and u of shape (..., L), the regressors' power r and a memory of m readings:

        g = mu r, kept between 1 / m and 1 / (L + 2)
        v += g u (d - u.v) / max(r, g u.u);  x += (v - x) / (1 + m - 1 / g)

    No step can overshoot its own reading, so the filter is stable at any step size. The nodes
    detect, weigh and fuse x as in `imat-rls`. The method is this project's own.
    """

    kind: Literal["imat-auto"] = "imat-auto"

    def start_filter(self, node: Node) -> LocalFit:
        zero = scalar(node.zeros(1))
        return LocalFit.start(node, LmsFilter(node.zeros(), zero + 1, zero + TINY, zero))

    def update_filter(
        self, node: Node, fit: LocalFit, step: int, observation: Regression, update: Update
    ) -> LocalFit:
        taps, _, power, readings = fit.internal
        energy, is_new, restarts, forgotten = update
        readings = readings + is_new
        power = power + (energy / node.length - power) * is_new / clip(readings, 1, _POWER_READINGS)
        # A lone filter is fastest at half its stability limit, where it remembers L + 2 readings.
        shortest = node.length + 2
        memory = maximum(where(restarts, 0, fit.memory + is_new - forgotten), shortest)
        speed = clip(
            scalar(self.step_at(node, step, observation)) * power, 1 / memory, 1 / shortest
        )
        error = residual_of(observation, taps)
        # The noise level forgets sooner than the average, to be rid of the filter's first errors.
        forgetting = 1 - minimum(2 / memory, 0.1) * is_new
        residuals, weight = fit.residuals.restarted(restarts).add(
            error**2, scalar(observation.measurement), is_new, forgetting
        )
        step_size = weight * is_new * speed / maximum(power, speed * energy)
        taps = taps + (step_size * error) * observation.regressor
        average = taps - fit.estimate
        average *= 1 / (1 + memory - 1 / speed) * is_new
        average += fit.estimate
        return LocalFit(average, memory, residuals, LmsFilter(taps, speed, power, readings))

    def precision(self, fit: LocalFit) -> Scalar:
        lms: LmsFilter = fit.internal
        return lms.regressor_power * (fit.memory + 1 / lms.speed) / fit.residuals.power
