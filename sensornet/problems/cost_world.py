"""What the problems that minimise a fixed cost f = mean_i f_i have in common."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import ClassVar, Self

import numpy as np
from pydantic import model_validator

from sensornet import metrics
from sensornet.core.arrays import Array, mean_of_nodes
from sensornet.core.model import NonNegative, Positive
from sensornet.errors import SettingError
from sensornet.geometry import Region, Sphere, sphere
from sensornet.geometry.optimum import find_optimum
from sensornet.metrics import Metric, network_errors, squared_norm
from sensornet.problems.base import Observation, Problem, Report, View, World
from sensornet.problems.cost import Cost, of_nodes

_FROM_OPTIMUM = (
    metrics.MSD,
    metrics.THEORY_MSD,
    metrics.SUCCESS_RATE,
    metrics.GAP,
    metrics.GAP_BOUND,
)


class CostProblem(Problem):
    """The base of problems in which the nodes minimise the mean of their costs."""

    l1: NonNegative = 0.0
    """Adds `l1 * |x|_1` to the mean cost, which makes the answer sparse."""
    success_distance: Positive | None = None
    """Report `success_rate`: the share of trials whose mean estimate is this near the optimum."""
    success_gap: Positive | None = None
    """Report `success_rate`: the share of trials whose cost is this near the least."""

    provides: ClassVar[type[Observation]] = Cost
    metrics: ClassVar[tuple[Metric, ...]] = (
        metrics.MSD,
        metrics.THEORY_MSD,
        metrics.SUCCESS_RATE,
        metrics.DISAGREEMENT,
        metrics.GAP,
        metrics.GAP_BOUND,
        metrics.KKT_RESIDUAL,
        metrics.COST,
        metrics.EVALUATIONS,
    )

    @property
    def region(self) -> Region:
        return replace(super().region, l1=self.l1)

    @property
    def has_optimum(self) -> bool:
        """Whether runs are scored against an optimum, given or sought."""
        return True

    @model_validator(mode="after")
    def _check_success(self) -> Self:
        for key in ("success_distance", "success_gap"):
            if getattr(self, key) and not self.has_optimum:
                raise SettingError(key, "is measured from an optimum; give one, or remove this")
        return self

    def all_metrics(self) -> list[Metric]:
        if self.has_optimum:
            return super().all_metrics()
        kept = [metric for metric in super().all_metrics() if metric not in _FROM_OPTIMUM]
        # Neither says how good an answer is, so they must not lead.
        return sorted(kept, key=lambda m: m in (metrics.DISAGREEMENT, metrics.KKT_RESIDUAL))


class CostWorld(World):
    """`exact` holds the costs without noise, with leading axes (trial or 1, node).

    The gap, the KKT residual and success are those of the nodes' mean estimate.
    """

    is_noisy = False
    scores_gradient = True

    def __init__(self, problem: CostProblem, seed: int, trials: Sequence[int], exact: Cost) -> None:
        self.problem, self.seed, self.trials, self.exact = problem, seed, trials, exact
        self.region = problem.region
        self._names = {metric.name for metric in problem.metrics}

    @cached_property
    def start(self) -> Array:
        return self.problem.starts(self.seed, self.trials)

    @cached_property
    def optimum(self) -> Array | None:
        """(trial or 1, 1, L), or None if the solver could not find it."""
        if not self.problem.has_optimum or self.region.is_discrete:
            return None
        start = self.problem.initial_estimate()[None, None]
        start = np.broadcast_arrays(start, self.gradient(start))[0]
        return find_optimum(self.value, self.gradient, self._hessian, self.region, start)

    def _hessian(self, point: Array) -> Array:
        hessians = self.exact.hessian(point)
        return np.asarray(hessians.mean(axis=-3, keepdims=True) if hessians.ndim > 2 else hessians)

    @cached_property
    def least(self) -> Array:
        assert self.optimum is not None
        return self.value(self.optimum)

    def value(self, point: Array) -> Array:
        """The whole objective: (..., trial, 1, L) -> (..., trial, 1, 1)."""
        mean = self.exact.value(point).mean(axis=-2, keepdims=True)
        return np.asarray(mean + self.region.penalty(point))

    def gradient(self, point: Array) -> Array:
        """Of the objective without its penalty, in the shape of `point`."""
        return np.asarray(self.exact.gradient(point).mean(axis=-2, keepdims=True))

    def value_and_gradient(self, point: Array) -> tuple[Array, Array]:
        return self.value(point), self.gradient(point)

    def gradient_noise(self) -> Array | None:
        """The covariance of each node's gradient at the optimum, (trial or 1, node, L, L)."""
        return None

    def curvature_bound(self) -> Array | None:
        """M, (trial or 1, L, L), if 0 <= Hess f <= M wherever a descent from the start can go."""
        return None

    def observations(self, nodes: Sequence[int], views: Sequence[View]) -> Iterator[Sequence[Cost]]:
        exact = of_nodes(self.exact, len(self.trials), list(nodes))
        costs = self.samples(exact, list(nodes)) if self.is_noisy else repeat(exact)
        return ([cost] * len(views) for cost in costs)

    def samples(self, exact: Cost, nodes: list[int]) -> Iterator[Cost]:
        """Where the problem `is_noisy`, the costs that these nodes see in each step."""
        raise NotImplementedError

    def centre(self, estimates: Array) -> Array:
        """The nodes' mean, moved back to a constraint that means can leave."""
        centre = mean_of_nodes(estimates)
        if self.region.is_discrete or isinstance(self.region.constraint, Sphere):
            return self.region.project(centre)
        return centre

    def residual(self, centre: Array, gradient: Array) -> Array:
        return sphere.length(centre - self.region.proximal(centre - gradient, 1.0))[..., 0, 0]

    def score(self, steps: Array, report: Report, view: View) -> dict[str, Array]:
        centre = self.centre(report.estimate)
        scores = network_errors(report.estimate, centre if self.optimum is None else self.optimum)
        if self.scores_gradient and not self.region.is_discrete:
            value, gradient = self.value_and_gradient(centre)
            scores[metrics.KKT_RESIDUAL.name] = self.residual(centre, gradient)
        else:
            value = self.value(centre)
        scores[metrics.COST.name] = value[..., 0, 0]
        if report.evaluations is not None:
            scores[metrics.EVALUATIONS.name] = report.evaluations[..., 0].mean(axis=-1)
        if self.optimum is None:
            del scores[metrics.MSD.name]
        else:
            scores |= self._closeness(centre - self.optimum, value - self.least)
        return {name: values for name, values in scores.items() if name in self._names}

    def _closeness(self, error: Array, excess: Array) -> dict[str, Array]:
        gap = np.maximum(excess[..., 0, 0], 0)
        within, below = self.problem.success_distance, self.problem.success_gap
        if within is None and below is None:
            return {metrics.GAP.name: gap}
        is_near = sphere.length(error)[..., 0, 0] <= (within or np.inf)
        succeeded = is_near & (gap <= (below or np.inf))
        return {metrics.GAP.name: gap, metrics.SUCCESS_RATE.name: succeeded.astype(float)}

    def score_nodes(self, steps: Array, report: Report, view: View) -> dict[str, Array]:
        if self.optimum is None:
            return {}
        return {metrics.MSD.name: squared_norm(report.estimate - self.optimum)}

    def answer(self, steps: Array) -> Array | None:
        return self.optimum

    def facts(self) -> dict[str, float]:
        return self._facts

    @cached_property
    def _facts(self) -> dict[str, float]:
        if self.optimum is None:
            return {}
        facts = optimum_facts(self.problem, self.optimum)
        if metrics.GAP.name in self._names:
            facts["least_cost"] = float(self.least.mean())
        return facts


def optimum_facts(problem: Problem, optimum: Array) -> dict[str, float]:
    """The components of the optimum (trial, 1, L) that the problem draws curves for."""
    mean = optimum.mean(axis=(0, 1))
    return {f"optimum_{k}": float(mean[k]) for k in range(len(problem.component_titles()))}
