from typing import Any, Literal

from sensornet.algorithms.alternating import alternation_bounds
from sensornet.algorithms.base import Plan, Review, Round
from sensornet.algorithms.first_order import Progress
from sensornet.algorithms.lms import PlainLms
from sensornet.algorithms.node import Node
from sensornet.algorithms.stochastic import StochasticApproximation
from sensornet.arrays import Array
from sensornet.errors import SettingError
from sensornet.geometry import Euclidean, Slope
from sensornet.network import Links, Network
from sensornet.network.links import Contact
from sensornet.problems import Observation, Problem, Regression, Report
from sensornet.problems.cost import COSTS, Alternation
from sensornet.problems.cost_world import CostWorld
from sensornet.schedules import NodeSchedule, value_at
from sensornet.theory.regret_bounds import regret_bounds


class Centralized(StochasticApproximation, PlainLms):
    """The ideal baseline: every node hears every other, and nothing is lost.

    x = step(x, gamma_n mean_j Y_j), with x of shape (..., L); on `linear`, block LMS. Without a
    step size it is the problem's own iteration on all the data: EM, Sinkhorn or mean projections.
    """

    kind: Literal["centralized"] = "centralized"
    step_size: NodeSchedule | None = None  # type: ignore[assignment]
    """gamma: a number, `{ initial = 1.0, decay = 0.7 }` or, for LMS, one per node. Leave it out for
    EM and Sinkhorn."""

    needs = (*COSTS, Alternation)  # type: ignore[assignment]

    @property
    def contact(self) -> Contact:
        return "everyone"

    @property
    def _is_plain(self) -> bool:
        is_exact = self.gradient.added_variance == 0
        return is_exact and isinstance(self.geometry, Euclidean) and self.budget is None

    def _is_lms(self, sensed: type[Observation]) -> bool:
        return issubclass(sensed, Regression) and self._is_plain

    def round(self, node: Node, state: Progress, step: int, observation: Any) -> Round[Progress]:
        if self._is_lms(type(observation)):
            inbox = yield {"estimate": self.adapt(state.estimate, step, observation, node)}
            return state._replace(estimate=node.project(inbox.mean("estimate")))
        if self.step_size is not None:
            return (yield from super().round(node, state, step, observation))
        inbox = yield {"statistics": observation.statistics(state.estimate)}
        estimate = observation.refit(state.estimate, inbox.mean("statistics"), 1.0)
        return state._replace(estimate=node.project(estimate))

    def advance(
        self, node: Node, estimate: Array, memory: Any, step: int, slope: Slope
    ) -> Round[tuple[Array, Any]]:
        if slope.hessian is None:
            inbox = yield {"gradient": slope.gradient}
        else:
            inbox = yield {
                "gradient": slope.gradient,
                "hessian": slope.hessian.reshape(*node.shape, -1),
            }
            slope = slope._replace(hessian=inbox.mean("hessian").reshape(slope.hessian.shape))
        slope = slope._replace(gradient=inbox.mean("gradient"))
        return self.geometry.step(estimate, slope, value_at(self.schedule, step), node.region), ()

    def report(self, state: Progress) -> Report:
        return Report(state.estimate) if self.step_size is None else super().report(state)

    def check_fit(self, problem: Problem, network: Network) -> None:
        if self.step_size is None and not issubclass(problem.provides, Alternation):
            raise SettingError("step_size", "missing; add it")
        if self.step_size is not None and not issubclass(problem.provides, COSTS):
            raise SettingError("step_size", f"a {problem.kind!r} problem takes none; remove it")
        if self.step_size is None and not self._is_plain:
            raise SettingError("step_size", "missing; gradient, geometry and budget go with one")
        if self.geometry.extra_gradients and network.size > 1:
            raise SettingError("geometry", "an implicit step needs all the data; use one node")
        super().check_fit(problem, network)
        if self._is_lms(problem.provides):
            PlainLms.check_fit(self, problem, network)
            return
        for_lms = {
            "step_size": isinstance(self.step_size, list),
            "normalized": self.normalized,
            "zero_attraction": self.zero_attraction,
        }
        for key in (key for key, is_used in for_lms.items() if is_used):
            raise SettingError(key, "this value is for plain LMS on a linear model; remove it")

    def warnings(self, problem: Problem, network: Network, links: Links, steps: int) -> list[str]:
        if self._is_lms(problem.provides):
            return PlainLms.warnings(self, problem, network, links, steps)
        return [] if self.step_size is None else super().warnings(problem, network, links, steps)

    def divergence_cause(self, problem: Problem) -> str:
        if self._is_lms(problem.provides):
            return PlainLms.divergence_cause(self, problem)
        return "numbers overflowed" if self.step_size is None else super().divergence_cause(problem)

    def unlike_centralised(self, plan: Plan) -> None:
        return None

    def review(self, plan: Plan, steps: int) -> Review:
        if self.step_size is None or not isinstance(plan.world, CostWorld):
            return Review()
        return Review([self.limit_note(plan)], super().review(plan, steps).warnings)

    def predict(self, plan: Plan, steps: Array) -> dict[str, Array]:
        if self._is_lms(plan.problem.provides):
            return PlainLms.predict(self, plan, steps)
        if self.step_size is None:
            return alternation_bounds(plan, steps)
        regrets = regret_bounds(plan.world, self.schedule, steps, 0.0) if self._is_plain else {}
        return super().predict(plan, steps) | regrets

    def conclude(self, plan: Plan, step: int, report: Report) -> dict[str, Array]:
        return {} if self.step_size is None else super().conclude(plan, step, report)
