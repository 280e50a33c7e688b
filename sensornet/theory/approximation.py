"""Limits and rates of descent on a fixed cost.

The step size is gamma_n = g0 / n^xi, and links talk with a chance that falls as 1 / n^a.
"""

import numpy as np

from sensornet.arrays import Array
from sensornet.geometry import Geometry
from sensornet.geometry.descent import Approach
from sensornet.problems.cost_world import CostWorld
from sensornet.schedules import Decaying


def limit_covariance(world: CostWorld, schedule: Decaying, added_variance: float) -> Array | str:
    """The covariance S of the limit of (x - x*) / sqrt(gamma_n), or why there is no such limit.

    It solves (H - zeta I) S + S (H - zeta I) = Q, where H is the Hessian and Q the covariance of
    the mean gradient at x*, and zeta = 1 / (2 g0) if xi = 1 and 0 otherwise.
    """
    if not 0.5 < schedule.decay <= 1:
        return "the step size's decay must be above 0.5 and at most 1"
    optimum, noise = world.optimum, world.gradient_noise()
    if optimum is None or noise is None:
        return "this problem's gradient noise is not known in closed form"
    axes = np.eye(optimum.shape[-1])
    nearby = optimum + 1e-6 * (1 + abs(optimum)) * np.concatenate([axes, -axes])[:, None, None]
    if world.region.l1 or not world.region.contains(nearby).all():
        return "a constraint or penalty acts at the optimum"
    pooled = (noise + added_variance * axes).mean(axis=1) / noise.shape[1]
    if not pooled.any():
        return "the gradients have no noise"
    curvatures, basis = np.linalg.eigh(world.exact.hessian(optimum).mean(axis=1))
    shifted = curvatures - (schedule.decay == 1) / (2 * schedule.initial)
    if curvatures.min() <= 0:
        return "the cost is flat in some direction"
    if shifted.min() <= 0:
        return f"at decay 1 the initial step size must be above {0.5 / curvatures.min():.4g}"
    rotated = basis.mT @ pooled @ basis / (shifted[..., None] + shifted[..., None, :])
    return np.asarray((basis @ rotated @ basis.mT).mean(axis=0))


def has_common_minimiser(world: CostWorld) -> bool:
    """Whether every node's cost has the same gradient at the optimum."""
    if world.optimum is None:
        return False
    gradients = world.exact.gradient(world.optimum)
    scale = abs(world.exact.gradient(world.optimum + 1) - gradients).max()
    return bool(np.ptp(gradients, axis=1).max() <= 1e-6 * scale)


def too_silent(step_decay: float, silence: float, is_common: bool) -> str | None:
    """Why disagreement does not fade against the centralised error, of order gamma_n, if so.

    With a common minimiser it is of order gamma_n^2 n^a, and otherwise of (gamma_n n^a)^2.
    """
    limit = step_decay if is_common else step_decay / 2
    if silence < limit:
        return None
    case = "with" if is_common else "without"
    return f"{case} a common minimiser, links.decay must be below {limit:g}"


def describe_schedules(step_decay: float, silence: float) -> str:
    if not step_decay:
        return "convergence: with noise or unlike costs, a constant step ends only near the optimum"
    if not 0.5 < step_decay <= 1:
        return "convergence: not assured; the step size's decay must be above 0.5 and at most 1"
    if silence < step_decay - 0.5:
        return "convergence: the schedules meet the conditions for almost sure convergence"
    if silence < step_decay:
        return (
            "convergence: in mean square; the published condition for almost sure convergence "
            f"needs links.decay below {step_decay - 0.5:g}"
        )
    return f"convergence: no; links.decay must be below the step size's decay, {step_decay:g}"


def descent_constant(world: CostWorld, geometry: Geometry, rate: float) -> float | None:
    """B in the bound B / n on the gap of noiseless descent, averaged over trials, if it applies."""
    curvature = world.curvature_bound()
    if world.is_noisy or curvature is None or world.optimum is None:
        return None
    gap = world.value(world.start) - world.least
    approach = Approach(world.start, world.optimum, curvature, gap, world.exact.is_quadratic)
    constant = geometry.rate_constant(approach, rate, world.region)
    return None if constant is None else float(constant.mean())
