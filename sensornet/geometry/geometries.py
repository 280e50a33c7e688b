"""The costs whose descent step has a closed form."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sensornet.core.arrays import Array, dot, times
from sensornet.core.model import Count, Positive
from sensornet.errors import SettingError
from sensornet.geometry import sphere
from sensornet.geometry.descent import Approach, Geometry, Rate, Slope
from sensornet.geometry.potentials import Entropy, Exponential, Potential, Scaled
from sensornet.geometry.region import Region
from sensornet.geometry.sets import Box, Simplex, Sphere
from sensornet.geometry.solvers import solve

_ONE = 1 + 1e-9


class Euclidean(Geometry):
    """Gradient descent, or with a constraint or `l1`, forward-backward splitting.

    c = |x - y|^2 / 2, so x+ = prox(x - gamma grad f).
    """

    kind: Literal["euclidean"] = "euclidean"

    def cost(self, x: Array, y: Array) -> Array:
        return dot(x - y, x - y) / 2

    def step(self, point: Array, slope: Slope, rate: Rate, region: Region) -> Array:
        return region.proximal(point - rate * slope.gradient, rate)

    def from_mixing(self, mean: Array, region: Region) -> Array:
        return region.project(mean)

    def rate_constant(self, approach: Approach, rate: float, region: Region) -> Array | None:
        is_smooth = rate * np.linalg.eigvalsh(approach.curvature).max() <= _ONE
        if not is_smooth or isinstance(region.constraint, Sphere):
            return None
        return self.cost(approach.optimum, approach.start) / rate


class _Bregman(Geometry):
    potential: Literal["entropy", "exponential", "quadratic"] = "entropy"
    """u: `entropy` (x log x, for shares and other positive values), `exponential` (e^x) or
    `quadratic` ((x / scale)^2 / 2)."""
    scales: list[Annotated[Positive, Field(ge=1e-30)]] | None = None
    """For `quadratic`: the typical size of each component."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.scales is None) == (self.potential == "quadratic"):
            raise SettingError("scales", "goes with potential = 'quadratic'; give both or neither")
        return self

    @property
    def u(self) -> Potential:
        if self.scales is not None:
            return Scaled(np.array(self.scales))
        return Entropy() if self.potential == "entropy" else Exponential()

    def misfit(self, region: Region, start: Array) -> str | None:
        is_entropy = self.potential == "entropy"
        if self.scales is not None and len(self.scales) != len(start):
            return f"has {len(self.scales)} scales; give {len(start)}, one per component"
        fitting = (Box, Simplex) if is_entropy else (Box,)
        if region.constraint is not None and not isinstance(region.shape, fitting):
            return "works with a box, or as 'entropy' with a simplex; use 'euclidean'"
        if is_entropy and (start <= 0).any():
            return "'entropy' needs positive values; give a positive problem.start"
        return None

    def _finish(self, point: Array, region: Region) -> Array:
        """The x-step. On a box it is clipping, whatever the potential."""
        if isinstance(region.constraint, Simplex):
            return np.asarray(point * (region.constraint.mass / point.sum(axis=-1, keepdims=True)))
        return region.project(point)

    def _is_smooth(self, approach: Approach, rate: float, region: Region) -> bool:
        """Whether gamma Hess f <= Hess u is sure to hold all over the region."""
        curvature = approach.curvature
        if self.scales is not None:
            scaled = curvature * np.outer(self.scales, self.scales)
            return bool(rate * np.linalg.eigvalsh(scaled).max() <= _ONE)
        if not isinstance(region.constraint, Simplex):
            return False
        # Entropy is strongly convex in the 1-norm, in which f bends most along an edge.
        own = np.diagonal(curvature, axis1=-2, axis2=-1)
        edges = (own[..., None] + own[..., None, :] - 2 * curvature) / 4
        return bool(rate * region.constraint.mass * edges.max() <= _ONE)


class Mirror(_Bregman):
    """Mirror descent. Nodes average u'(x), which for entropy is a geometric mean.

    c = u(x | y), so u'(x+) = u'(x) - gamma grad f.
    """

    kind: Literal["mirror"] = "mirror"

    def cost(self, x: Array, y: Array) -> Array:
        return self.u.divergence(x, y)

    def step(self, point: Array, slope: Slope, rate: Rate, region: Region) -> Array:
        dual = self.u.slope(point) - rate * slope.gradient
        if region.l1 and not isinstance(region.constraint, Simplex):
            # The penalty pulls towards 0 from either side, and stops there.
            pull = rate * region.l1
            dual = np.clip(self.u.slope(0 * point), dual - pull, dual + pull)
        return self.from_mixing(dual, region)

    def to_mixing(self, point: Array) -> Array:
        return self.u.slope(point)

    def from_mixing(self, mean: Array, region: Region) -> Array:
        if isinstance(region.constraint, Simplex):
            mean = mean - mean.max(axis=-1, keepdims=True)
        return self._finish(self.u.from_slope(mean), region)

    def rate_constant(self, approach: Approach, rate: float, region: Region) -> Array | None:
        if not self._is_smooth(approach, rate, region):
            return None
        return self.cost(approach.optimum, approach.start) / rate


class Natural(_Bregman):
    """Natural gradient descent.

    c = u(y | x), so x+ = x - gamma grad f / u''(x).
    """

    kind: Literal["natural"] = "natural"

    def cost(self, x: Array, y: Array) -> Array:
        return self.u.divergence(y, x)

    def misfit(self, region: Region, start: Array) -> str | None:
        return (
            "cannot take problem.l1; use 'mirror'" if region.l1 else super().misfit(region, start)
        )

    def step(self, point: Array, slope: Slope, rate: Rate, region: Region) -> Array:
        y = point - rate * slope.gradient / self.u.curvature(point)
        if self.potential == "entropy":
            # A step that leaves the potential's domain has no meaning.
            reached = region.project(y) if isinstance(region.constraint, Box) else y
            y = np.where(reached < 0, np.nan, y)
        return self._finish(y, region)

    def rate_constant(self, approach: Approach, rate: float, region: Region) -> Array | None:
        if self.scales is None or not self._is_smooth(approach, rate, region):
            return None
        return self.cost(approach.optimum, approach.start) / rate


class Newton(Geometry):
    """Newton's method. Nodes average gradients and Hessians, never finished steps.

    c = f(y | x), so x+ = x - gamma (Hess f)^-1 grad f.
    """

    kind: Literal["newton"] = "newton"

    needs_hessian = True

    def misfit(self, region: Region, start: Array) -> str | None:
        return None if region.is_free else "cannot take a constraint or l1; use 'euclidean'"

    def step(self, point: Array, slope: Slope, rate: Rate, region: Region) -> Array:
        assert slope.hessian is not None
        return np.asarray(point - rate * solve(slope.hessian, slope.gradient))

    def offer_width(self, length: int) -> int:
        return length + length**2

    def offer(self, point: Array, slope: Slope, rate: Rate, region: Region) -> Array:
        """H x+ and H, which exist even where a node's own H is singular."""
        assert slope.hessian is not None
        target = times(slope.hessian, point) - rate * slope.gradient
        return np.concatenate([target, slope.hessian.reshape(*point.shape[:-1], -1)], axis=-1)

    def accept(self, mean: Array, point: Array, region: Region) -> Array:
        length = point.shape[-1]
        hessian = mean[..., length:].reshape(*point.shape, length)
        missing = mean[..., :length] - times(hessian, point)
        return np.asarray(point + solve(hessian, missing))

    def rate_constant(self, approach: Approach, rate: float, region: Region) -> Array | None:
        return approach.first_gap if approach.is_quadratic and rate == 1 else None


class _Riemannian(Geometry):
    """Nodes scale their mean back to the sphere, which for a pair is the geodesic midpoint."""

    def cost(self, x: Array, y: Array) -> Array:
        return np.asarray(sphere.distance(x, y) ** 2 / 2)

    def misfit(self, region: Region, start: Array) -> str | None:
        if isinstance(region.constraint, Sphere) and not region.l1:
            return None
        return "needs problem.constraint = 'sphere', and no l1"


class ExplicitSphere(_Riemannian):
    """Riemannian descent on the unit sphere.

    c = d(x, y)^2 / 2, so x+ = exp_x(-gamma grad f).
    """

    kind: Literal["sphere"] = "sphere"

    def step(self, point: Array, slope: Slope, rate: Rate, region: Region) -> Array:
        return sphere.exp(point, -rate * sphere.tangent(point, slope.gradient))

    def rate_constant(self, approach: Approach, rate: float, region: Region) -> Array | None:
        # A quadratic is convex along straight lines, not along great circles.
        if approach.is_quadratic or rate * np.linalg.eigvalsh(approach.curvature).max() > _ONE:
            return None
        return self.cost(approach.optimum, approach.start) / rate


class ImplicitSphere(_Riemannian):
    """The proximal step on the unit sphere, which is stable at any step size.

    x+ = argmin_z gamma f(z) + d(z, x)^2 / 2, found by descent from x.
    """

    kind: Literal["sphere-implicit"] = "sphere-implicit"
    inner_steps: Annotated[Count, Field(le=10_000)] = 12
    """Descent steps for each minimisation. Each costs a gradient."""
    smoothness: Positive = 1.0
    """An upper bound on the curvature of a node's cost. 1 fits the `bearing` problem."""

    @property
    def extra_gradients(self) -> int:
        return self.inner_steps - 1

    def step(self, point: Array, slope: Slope, rate: Rate, region: Region) -> Array:
        assert slope.change is not None
        inner = point
        for count in range(self.inner_steps):
            gradient = slope.gradient + slope.change(inner) if count else slope.gradient
            descent = sphere.log(inner, point) - rate * sphere.tangent(inner, gradient)
            inner = sphere.exp(inner, descent / (1 + rate * self.smoothness))
        return inner
