"""Small numerical solvers. Each takes many independent points at once, shape (..., L).

A point that has converged is left alone, so its answer does not depend on the others.
"""

from collections.abc import Callable, Sequence

import numpy as np

from sensornet.core.arrays import Array, dot, times
from sensornet.geometry.sphere import length

Function = Callable[[Array], Array]
Proximal = Callable[[Array, Array], Array]

_EXACT = 1e-14
# Curvature this far below the greatest is rounding.
_FLAT = 1e-12
_POLISH = 3
_HALVINGS = 40
# The cube root of the rounding error, at which central differences are most accurate.
_SPACING = 6e-6


def dykstra(point: Array, projections: Sequence[Function], cycles: int) -> tuple[Array, Array]:
    """The projection on an intersection, and whether it converged, (..., 1).

    Cycling through the projections finds some point of the intersection. Dykstra's corrections
    make it the nearest one. Given proximal maps, it gives the proximal map of their sum.
    """
    tolerance = _EXACT * length(point)
    corrections = [np.zeros_like(point) for _ in projections]
    answer, done = point, np.zeros(tolerance.shape, bool)
    for _ in range(cycles):
        moved = np.zeros(done.shape)
        for index, project in enumerate(projections):
            shifted = point + corrections[index]
            projected = project(shifted)
            corrections[index] = shifted - projected
            moved += length(projected - point)
            point = projected
        answer = np.where(done, answer, point)
        done = done | ~(moved > tolerance + _EXACT * length(point))
        if done.all():
            break
    return answer, done


@np.errstate(all="ignore")
def minimise(
    gradient: Function,
    proximal: Proximal,
    start: Array,
    iterations: int = 20_000,
    scales: Array | float = 1.0,
) -> tuple[Array, Array]:
    """A local minimum of f + g, and whether it converged, (..., 1).

    This is accelerated forward-backward splitting with restarts. `proximal(x, rate)` is the
    proximal map of rate * g, and the rate follows the curvature that each step meets.
    Given the components' `scales`, (..., L), it has a rate for each, which `proximal` must take.
    """
    point = ahead = start
    rate, age = np.ones((*start.shape[:-1], 1)), np.zeros((*start.shape[:-1], 1))
    done = np.zeros(rate.shape, bool)
    lost = ~np.isfinite(length(gradient(start)))
    for _ in range(iterations):
        slope = gradient(ahead)
        rates = rate * scales**2
        trial = proximal(ahead - rates * slope, rates)
        move = length((trial - ahead) / scales)
        bend = rate * length((gradient(trial) - slope) * scales)
        is_small = move <= _EXACT / 10 * (length(trial / scales) + length(start / scales))
        accept = ((bend <= move) | is_small) & ~done
        is_timid = bend < move / 3
        goes_on = dot((ahead - trial) / scales**2, trial - point) <= 0
        age = np.where(accept & goes_on, age + 1, 0)
        previous, point = point, np.where(accept, trial, point)
        ahead = point + age / (age + 3) * (point - previous)
        rate = rate * np.where(accept, np.where(is_timid, 1.5, 1.0), 0.5)
        done |= accept & is_small
        lost |= ~done & ~(length(point) < 1e100)
        if (done | lost).all():
            break
    return point, done & ~lost


def derivative(function: Function, point: Array, spacing: float = 1e-4) -> Array:
    """By central differences of fourth order: (..., L) -> (..., M, L), for values (..., M)."""
    size = point.shape[-1]
    steps = spacing * np.maximum(abs(point), 1)
    axes = np.eye(size).reshape(size, *[1] * (point.ndim - 1), size) * steps
    near, far = (function(point + k * axes) - function(point - k * axes) for k in (1, 2))
    slopes: Array = np.moveaxis(8 * near - far, 0, -1) / (12 * steps[..., None, :])
    return slopes


def central_differences(
    value: Function, point: Array, limits: tuple[Array, Array] | None = None
) -> Array:
    """The gradient from 2 L values. The probes about a point within the limits stay within them."""
    step = _SPACING * np.maximum(abs(point), 1)
    ends = np.array([point + step, point - step])
    if limits is not None:
        lower, upper = limits
        ends = np.where((lower <= point) & (point <= upper), ends.clip(lower, upper), ends)
    size = point.shape[-1]
    is_moved = np.eye(size, dtype=bool).reshape(size, *[1] * (point.ndim - 1), size)
    above, below = value(np.where(is_moved, ends[:, None], point))[..., 0]
    rise = (above - below).transpose(*range(1, point.ndim), 0)
    return np.asarray(rise / np.maximum(ends[0] - ends[1], 1e-300))


def units(matrix: Array) -> Array:
    """The scales, (..., L), that bring the diagonal of a matrix to 1 wherever it is not 0."""
    diagonal = abs(np.diagonal(matrix, axis1=-2, axis2=-1))
    return np.asarray(np.where((diagonal > 0) & (diagonal < np.inf), diagonal, 1) ** -0.5)


def is_definite(matrix: Array) -> Array:
    """Whether a symmetric matrix is clearly positive definite, in any units; boolean (..., 1)."""
    eigenvalues = np.linalg.eigvalsh(_in_units(matrix, units(matrix)))
    return np.asarray(eigenvalues[..., :1] > _FLAT * eigenvalues[..., -1:])


def solve(matrix: Array, vector: Array) -> Array:
    """An x that best fits A x = b, in any units. A may be singular. NaN if A is not finite."""
    scales = units(matrix)
    inverse = np.linalg.pinv(_in_units(matrix, scales), _FLAT)
    answer = scales * times(inverse, scales * vector)
    is_finite = np.isfinite(abs(matrix).sum(axis=(-2, -1))[..., None])
    return np.asarray(np.where(is_finite, answer, np.nan))


def _in_units(matrix: Array, scales: Array) -> Array:
    scaled = matrix * scales[..., None] * scales[..., None, :]
    return np.asarray(np.where(np.isfinite(scaled), scaled, 0))


@np.errstate(all="ignore")
def newton(
    value: Function, gradient: Function, hessian: Function, start: Array, iterations: int = 100
) -> tuple[Array, Array]:
    """A strict local minimum of f by Newton's method, and whether it was found, (..., 1)."""
    point, level = start, value(start)
    close, size = np.zeros(level.shape, int), abs(level)
    is_active = is_convex = close == 0
    for _ in range(iterations):
        slope = gradient(point)
        step, is_curved = downhill(hessian(point), slope)
        step, is_convex = np.where(is_active, step, 0), np.where(is_active, is_curved, is_convex)
        gain = dot(slope, step)
        # Values no longer tell points apart, but whole steps are safe from here on.
        is_close = gain <= 1e-13 * abs(level) + 1e-26 * size
        share = np.ones(gain.shape)
        for _ in range(_HALVINGS):
            reached = value(point - share * step)
            is_enough = is_close | (reached <= level - share * gain / 4)
            if is_enough.all():
                break
            share = np.where(is_enough, share, share / 2)
        point, level = np.where(is_enough, point - share * step, point), reached
        close = close + (is_close & is_active)
        is_active = is_active & is_enough & (close < _POLISH)
        if not is_active.any():
            break
    return point, is_convex & (close >= _POLISH)


def downhill(hessian: Array, slope: Array, least: float = 0.0) -> tuple[Array, Array]:
    """Newton's step with any negative curvature taken as positive, and whether there was none.

    It leaves flat directions alone, unless they are given a `least` relative curvature.
    """
    scales = units(hessian)
    curvatures, axes = np.linalg.eigh(_in_units(hessian, scales))
    sizes = np.maximum(abs(curvatures), least)
    flat = _FLAT * sizes.max(axis=-1, keepdims=True)
    along = times(axes.mT, scales * slope)
    along = np.where(sizes > flat, along / sizes, 0)
    return scales * times(axes, along), curvatures[..., :1] > flat
