"""The sets that a problem's `constraint` can name. Points have shape (..., L)."""

from abc import abstractmethod
from functools import partial
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
lazy from scipy.optimize import linprog, nnls
lazy from scipy.sparse import eye_array, kron

from sensornet.core.arrays import Array, dot
from sensornet.core.kinds import Kinds
from sensornet.core.model import Model, Number, OneOrList, Positive
from sensornet.errors import SettingError
from sensornet.geometry import sphere
from sensornet.geometry.solvers import dykstra

_DYKSTRA_CYCLES = 60


class Constraint(Model):
    """A closed set. A subclass with a default `kind` can be named in scenarios."""

    kind: str

    has_volume: ClassVar[bool] = True
    """Whether a random step from inside can land inside."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        CONSTRAINTS.register(cls)

    @abstractmethod
    def project(self, point: Array) -> Array:
        """The nearest point of the set."""

    def check_length(self, length: int) -> None:
        """Raise `SettingError` if the set is empty, or does not fit points of this length."""

    def diameter(self, length: int) -> float:
        """An upper bound on the distance between two points of the set."""
        return np.inf

    def lowest(self, slope: Array) -> Array:
        """A point of a bounded set at which slope.x is least."""
        raise NotImplementedError(f"a {self.kind} constraint cannot minimise a linear cost")


CONSTRAINTS = Kinds[Constraint]()
"""Every constraint, by its kind."""


def _check_entries(key: str, value: object, length: int) -> None:
    if isinstance(value, list) and len(value) != length:
        raise SettingError(key, f"has {len(value)} entries; give {length}, one per component")


class Box(Constraint):
    """lower <= x <= upper, component by component."""

    kind: Literal["box"] = "box"
    lower: OneOrList[Number] | None = None
    """One number, or one per component. By default there is no lower limit."""
    upper: OneOrList[Number] | None = None
    """One number, or one per component. By default there is no upper limit."""

    @property
    def limits(self) -> tuple[Array, Array]:
        return (
            np.asarray(-np.inf if self.lower is None else self.lower),
            np.asarray(np.inf if self.upper is None else self.upper),
        )

    def check_length(self, length: int) -> None:
        _check_entries("lower", self.lower, length)
        _check_entries("upper", self.upper, length)
        if self.lower is None and self.upper is None:
            raise SettingError("lower", "missing; a box needs lower, upper or both")
        if np.greater(*self.limits).any():
            raise SettingError("lower", "is above upper, so the box is empty; swap them")

    def project(self, point: Array) -> Array:
        lower, upper = self.limits
        clipped: Array = np.minimum(np.maximum(point, lower), upper)
        return clipped

    def diameter(self, length: int) -> float:
        lower, upper = self.limits
        return float(np.linalg.norm(np.broadcast_to(upper - lower, length)))

    def lowest(self, slope: Array) -> Array:
        return np.where(slope > 0, *self.limits)


def project_on_ball(point: Array, center: Array, radius: Array | float) -> Array:
    offset = point - center
    distance = sphere.length(offset)
    is_outside = distance > radius
    return np.where(is_outside, center + offset * radius / np.where(is_outside, distance, 1), point)


class Ball(Constraint):
    """|x - center| <= radius."""

    kind: Literal["ball"] = "ball"
    center: OneOrList[Number] = 0.0
    """One number, or one per component."""
    radius: Positive = 1.0
    """The greatest distance from the centre."""

    def check_length(self, length: int) -> None:
        _check_entries("center", self.center, length)

    def project(self, point: Array) -> Array:
        return project_on_ball(point, np.asarray(self.center), self.radius)

    def diameter(self, length: int) -> float:
        return 2 * self.radius

    def lowest(self, slope: Array) -> Array:
        return np.asarray(self.center - self.radius * sphere.normalise(slope))


def project_on_simplex(point: Array, mass: float) -> Array:
    # A shift changes nothing, and keeps large entries from swamping the mass.
    point = point - point.max(axis=-1, keepdims=True)
    descending = np.sort(point, axis=-1)[..., ::-1]
    levels = (np.cumsum(descending, axis=-1) - mass) / np.arange(1, point.shape[-1] + 1)
    # The levels rise for as long as the next entry is above them, so the last such is the highest.
    projected: Array = np.maximum(point - levels.max(axis=-1, keepdims=True), 0)
    return projected


class Simplex(Constraint):
    """x >= 0, with components that sum to `mass`."""

    kind: Literal["simplex"] = "simplex"
    mass: Positive = 1.0
    """The sum of the components."""

    has_volume = False

    @property
    def limits(self) -> tuple[Array, Array]:
        return np.asarray(0.0), np.asarray(self.mass)

    def project(self, point: Array) -> Array:
        return project_on_simplex(point, self.mass)

    def project_scaled(self, point: Array, rates: Array) -> Array:
        """The nearest point in the distance sum_k (x_k - point_k)^2 / rate_k."""
        order = np.argsort(-point / rates, axis=-1)
        values, weights = (np.take_along_axis(v, order, -1).cumsum(-1) for v in (point, rates))
        level = ((values - self.mass) / weights).max(axis=-1, keepdims=True)
        return np.asarray(np.maximum(point - level * rates, 0))

    def diameter(self, length: int) -> float:
        return self.mass * 2**0.5 if length > 1 else 0.0

    def lowest(self, slope: Array) -> Array:
        is_least = np.arange(slope.shape[-1]) == slope.argmin(axis=-1, keepdims=True)
        return np.where(is_least, self.mass, 0.0)


class Sphere(Constraint):
    """|x| = 1. It is not convex, and suits the `sphere` geometries."""

    kind: Literal["sphere"] = "sphere"

    has_volume = False

    def check_length(self, length: int) -> None:
        if length < 2:
            raise SettingError("kind", "a sphere needs at least 2 components")

    def project(self, point: Array) -> Array:
        return sphere.normalise(point)


class Choices(Constraint):
    """Each component is one of a few values. It suits `score-function` and `cross-entropy`."""

    kind: Literal["choices"] = "choices"
    values: Annotated[list[OneOrList[Number]], Field(min_length=1, max_length=1000)]
    """Those that every component may take, such as `[0, 1]`, or a list for each component."""

    has_volume = False

    def check_length(self, length: int) -> None:
        lists = [row for row in self.values if isinstance(row, list)]
        if lists and (len(lists) < len(self.values) or not all(lists)):
            raise SettingError("values", "give one list of numbers, or one for each component")
        _check_entries("values", lists or None, length)

    def table(self, length: int) -> Array:
        """Each component's distinct values, (L, choice), padded with infinity."""
        rows: list[Any] = self.values if isinstance(self.values[0], list) else [self.values]
        rows = [sorted(set(row)) for row in rows]
        width = max(map(len, rows))
        padded = [row + [np.inf] * (width - len(row)) for row in rows]
        return np.broadcast_to(padded, (length, width))

    def project(self, point: Array) -> Array:
        table = self.table(point.shape[-1])
        nearest: Array = table[np.arange(len(table)), abs(point[..., None] - table).argmin(axis=-1)]
        return nearest


class Halfspaces(Constraint):
    """normals[k].x <= offsets[k] for every k."""

    kind: Literal["halfspaces"] = "halfspaces"
    normals: Annotated[list[list[Number]], Field(min_length=1, max_length=1000)]
    """A row per half-space, pointing out of it."""
    offsets: list[Number]
    """A number per half-space."""

    def check_length(self, length: int) -> None:
        if len(self.offsets) != len(self.normals):
            raise SettingError("offsets", f"give {len(self.normals)}, one per row of normals")
        for index, normal in enumerate(self.normals):
            _check_entries(f"normals.{index}", normal, length)
            if not np.linalg.norm(normal):
                raise SettingError(f"normals.{index}", "is all 0; give it a direction")
        if np.isnan(self._nearest(np.zeros(length))).any():
            raise SettingError("offsets", "no point lies in all the half-spaces; raise an offset")

    def project(self, point: Array) -> Array:
        normals, offsets = self._planes()
        if not (point @ normals.T > offsets).any():
            return point
        sides = [partial(_below, *plane) for plane in zip(normals, offsets, strict=True)]
        projected, done = dykstra(point, sides, _DYKSTRA_CYCLES)
        # Dykstra's method crawls in a sharp corner; the few points there are solved directly.
        if not done.all():
            slow = ~done[..., 0]
            projected[slow] = [self._nearest(row) for row in point[slow]]
        return projected

    def diameter(self, length: int) -> float:
        sides = (self.lowest(-np.eye(length)) - self.lowest(np.eye(length))).diagonal()
        return float(np.nan_to_num(np.linalg.norm(sides), nan=np.inf))

    def lowest(self, slope: Array) -> Array:
        normals, offsets = self._planes()
        slopes = slope.reshape(-1, slope.shape[-1])
        # One programme for all the slopes is far faster than one each.
        together = kron(eye_array(len(slopes)), normals)
        costs = np.nan_to_num(sphere.normalise(slopes)).ravel()
        found = linprog(costs, together, np.tile(offsets, len(slopes)), bounds=(None, None))
        return np.reshape(found.x, slope.shape) if found.success else np.full(slope.shape, np.nan)

    def _planes(self) -> tuple[Array, Array]:
        """With unit normals."""
        norms = np.linalg.norm(self.normals, axis=1)
        return np.array(self.normals) / norms[:, None], np.array(self.offsets) / norms

    def _nearest(self, point: Array) -> Array:
        """The projection of one point, from its dual (Lawson and Hanson). NaN if there is none."""
        normals, offsets = self._planes()
        excess = normals @ point - offsets
        scale = excess.max()
        if scale <= 0:
            return point
        system = np.vstack([-normals.T, excess / scale])
        target = np.eye(1, len(system), len(point))[0]
        residual = system @ nnls(system, target)[0] - target
        if residual[-1] > -1e-14:
            return np.full_like(point, np.nan)
        nearest: Array = point - scale * residual[:-1] / residual[-1]
        return nearest


def _below(normal: Array, offset: float, point: Array) -> Array:
    projected: Array = point - np.maximum(dot(point, normal) - offset, 0) * normal
    return projected
