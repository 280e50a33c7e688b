"""The `power-allocation` problem. Powers have shape (..., pair, subchannel) or, flat, (..., L)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
lazy from scipy.special import erfc

from sensornet import metrics
from sensornet.core.arrays import Array
from sensornet.core.model import Count, NonNegative, OneOrList, Positive
from sensornet.errors import SettingError, counted
from sensornet.geometry import Box, Constraint, Region
from sensornet.geometry.sets import project_on_simplex
from sensornet.geometry.solvers import dykstra, minimise
from sensornet.problems.base import World
from sensornet.problems.cost import Cost
from sensornet.problems.cost_world import CostProblem, CostWorld
from sensornet.problems.power.fading import mean_errors
from sensornet.randomness import node_draws, stream

_RESTARTS = 8


class PowerBudget(Constraint):
    """Each power is at least `least`, and each source's powers sum to at most `most`."""

    subchannels: int
    least: float
    most: float
    further: Constraint | None

    def project(self, point: Array) -> Array:
        if self.further is None:
            return self._within_budget(point)
        return dykstra(point, [self.further.project, self._within_budget], 10_000)[0]

    def _within_budget(self, point: Array) -> Array:
        spare = point.reshape(*point.shape[:-1], -1, self.subchannels) - self.least
        clipped, mass = np.maximum(spare, 0), self.most - self.subchannels * self.least
        is_over = clipped.sum(axis=-1, keepdims=True) > mass
        kept = np.where(is_over, project_on_simplex(spare, mass), clipped)
        return np.asarray(kept + self.least).reshape(point.shape)


@dataclass
class BitErrors(Cost):
    """A destination's priority times its chance of a bit error, Q(sqrt(sum_k SINR_k))."""

    direct: Array
    """The gain from each source on each subchannel, 0 but for its own; (..., pair, subchannel)."""
    cross: Array
    """Likewise, and 0 for its own source."""
    priority: Array
    noise_power: float

    def _ratios(self, point: Array) -> tuple[Array, Array]:
        """Each subchannel's SINR, and its noise plus interference; (..., 1, subchannel)."""
        # A gradient-free method may probe below zero.
        powers = np.maximum(point, 0).reshape(*point.shape[:-1], *self.direct.shape[-2:])
        unwanted = self.noise_power + (self.cross * powers).sum(axis=-2, keepdims=True)
        return (self.direct * powers).sum(axis=-2, keepdims=True) / unwanted, unwanted

    def value(self, point: Array) -> Array:
        return np.asarray(
            self.priority * erfc(np.sqrt(self._ratios(point)[0].sum(axis=-1) / 2)) / 2
        )

    def gradient(self, point: Array) -> Array:
        ratios, unwanted = self._ratios(point)
        total = np.maximum(ratios.sum(axis=-1, keepdims=True), 1e-300)
        pull = -self.priority[..., None] * np.exp(-total / 2) / np.sqrt(8 * np.pi * total)
        slopes: Array = pull * (self.direct - ratios * self.cross) / unwanted
        return slopes.reshape(*slopes.shape[:-2], -1)


class PowerAllocation(CostProblem):
    """Pairs on an interference channel agree on the powers that minimise their bit errors.

    Node i is the destination of pair i. It alone sees its gains, and it estimates all the powers,
    source by source. The cost, sum_i priority_i E Q(sqrt(SINR_i)), is not convex.
    """

    kind: Literal["power-allocation"] = "power-allocation"
    priorities: Annotated[list[Positive], Field(min_length=1, max_length=32)]
    """The weight of each pair's error. The network has a node for each."""
    noise_power: Positive = 1.0
    """The receivers' noise, on each subchannel."""
    min_power: Positive = 0.1
    """The least power on a subchannel. At 0 the gradient would be infinite."""
    max_power: Positive = 10.0
    """The most that a source may send, over all its subchannels."""
    subchannels: Annotated[Count, Field(le=32)] | None = None
    """How many; by default 1, or as many as a list of gains has."""
    direct_gain: OneOrList[Positive] = 2.0
    """The mean power gain from a source to its destination: one number, or one per subchannel."""
    cross_gain: OneOrList[NonNegative] = 1.0
    """The mean power gain to the other destinations: one number, or one per subchannel."""
    fading: bool = True
    """Rayleigh fading: every gain is exponential, and drawn afresh in each step."""

    metrics = (
        metrics.MSD,
        metrics.SUCCESS_RATE,
        metrics.COST,
        metrics.KKT_RESIDUAL,
        metrics.DISAGREEMENT,
        metrics.GAP,
        metrics.EVALUATIONS,
    )

    @property
    def shape(self) -> tuple[int, int]:
        listed = [len(g) for g in (self.direct_gain, self.cross_gain) if isinstance(g, list)]
        return len(self.priorities), self.subchannels or max([1, *listed])

    @property
    def dimension(self) -> int:
        return self.shape[0] * self.shape[1]

    @model_validator(mode="after")
    def _check(self) -> Self:
        count = self.shape[1]
        for key in ("direct_gain", "cross_gain"):
            if isinstance(gain := getattr(self, key), list) and len(gain) != count:
                raise SettingError(key, f"give one number, or {count}, one per subchannel")
        if count * self.min_power > self.max_power:
            raise SettingError("max_power", f"is below min_power on {count} subchannels; raise it")
        if self.constraint is not None:
            start = self.initial_estimate()
            if not np.allclose(self.constraint.project(start), start):
                raise SettingError("constraint", "leaves no powers within the limits; widen it")
        return self

    def check_size(self, nodes: int) -> None:
        if len(self.priorities) != nodes:
            raise SettingError(
                "priorities", f"has {len(self.priorities)} entries; give {nodes}, one per node"
            )

    @property
    def region(self) -> Region:
        if self.shape[1] == 1 and self.constraint is None:
            return Region(Box(lower=self.min_power, upper=self.max_power), self.l1)
        budget = PowerBudget(
            kind="power",
            subchannels=self.shape[1],
            least=self.min_power,
            most=self.max_power,
            further=self.constraint,
        )
        return Region(budget, self.l1)

    def default_start(self) -> Array:
        return np.full(self.dimension, self.max_power / self.shape[1] / 2)

    def component_titles(self) -> list[str]:
        pairs, count = self.shape
        titles = [
            f"Power of source {pair}" + (f", subchannel {k}" if count > 1 else "")
            for pair in range(pairs)
            for k in range(count)
        ]
        return titles if self.titled("") else []

    def describe(self) -> str:
        pairs, count = self.shape
        channel = "fading" if self.fading else "fixed"
        return f"power for {pairs} pairs on {counted(count, f'{channel} subchannel')}"

    def draw(self, seed: int, trials: Sequence[int], nodes: int) -> World:
        own = np.broadcast_to(np.eye(nodes)[None, :, :, None], (1, nodes, *self.shape))
        direct, cross = own * self.direct_gain, (1 - own) * self.cross_gain
        priorities = np.array(self.priorities)[None, :, None]
        return PowerWorld(
            self, seed, trials, BitErrors(direct, cross, priorities, self.noise_power)
        )


class PowerWorld(CostWorld):
    """`exact` has the mean gains. The objective is the sum over the pairs, not their mean."""

    problem: PowerAllocation
    exact: BitErrors

    def __init__(
        self, problem: PowerAllocation, seed: int, trials: Sequence[int], exact: BitErrors
    ) -> None:
        super().__init__(problem, seed, trials, exact)
        self.is_noisy = problem.fading

    def samples(self, exact: Cost, nodes: list[int]) -> Iterator[Cost]:
        assert isinstance(exact, BitErrors)
        width = self.problem.dimension
        draws = node_draws(self.seed, self.trials, nodes, "fading", width, "standard_exponential")
        for fades in (draw.reshape(exact.direct.shape) for draw in draws):
            direct, cross = exact.direct * fades, exact.cross * fades
            yield BitErrors(direct, cross, exact.priority, exact.noise_power)

    def value(self, point: Array) -> Array:
        return self.value_and_gradient(point)[0]

    def gradient(self, point: Array) -> Array:
        return self.value_and_gradient(point)[1]

    def value_and_gradient(self, point: Array) -> tuple[Array, Array]:
        cost = self.exact
        if self.is_noisy:
            powers = np.maximum(point, 0).reshape(*point.shape[:-1], *self.problem.shape)
            errors, slopes = mean_errors(powers, cost.direct, cost.cross, cost.noise_power)
            values = cost.priority * errors
            gradients = cost.priority * slopes.reshape(*errors.shape[:-1], -1)
        else:
            values, gradients = cost.value(point), cost.gradient(point)
        value = values.sum(axis=-2, keepdims=True) + self.region.penalty(point)
        return value, gradients.sum(axis=-2, keepdims=True)

    @cached_property
    def optimum(self) -> Array:
        """The best of the local minima found from the start and from a few fixed random points."""
        problem = self.problem
        scattered = stream(0, 0, "restarts").random((_RESTARTS, 1, problem.dimension))
        scattered[0] = problem.initial_estimate() / problem.max_power
        starts = self.region.project(scattered * problem.max_power)
        found, _ = minimise(self.gradient, self.region.proximal, starts, 500)
        values = self.value(found).ravel()
        # Equally good minima differ only by rounding; the one nearest to hand wins.
        return np.asarray(found[np.argmax(values <= values.min() * (1 + 1e-9))][None])
