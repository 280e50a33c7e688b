"""What the algorithms that follow a gradient have in common."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field, SerializeAsAny

from sensornet.algorithms.base import Algorithm, Plan, Review, Round
from sensornet.algorithms.gradients import Exact, GradientKey
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.errors import SettingError
from sensornet.geometry import GEOMETRIES, Euclidean, Geometry, Slope
from sensornet.geometry.choice import one_of
from sensornet.metrics import GAP_BOUND
from sensornet.model import Count
from sensornet.network import Links, Network
from sensornet.problems import Observation, Problem, Report, View
from sensornet.problems.cost import COSTS, Cost, as_cost
from sensornet.problems.cost_world import CostWorld
from sensornet.problems.quadratic import BowlProblem, BowlWorld
from sensornet.schedules import Decaying, Schedule, value_at
from sensornet.theory.approximation import descent_constant


class Progress(NamedTuple):
    estimate: Array
    evaluations: Array
    memory: Any
    """Whatever else the algorithm keeps."""


class FirstOrder(Algorithm):
    """The base of algorithms made of a gradient source, a geometry and a way to mix."""

    step_size: Schedule
    """gamma: a number, or `{ initial = 1.0, decay = 0.7 }` for `initial / n^decay`."""
    gradient: GradientKey = Field(default_factory=Exact)
    """`exact`, `noisy`, or from values alone `differences`, `two-point` or `score-function`. A
    table, such as `{ kind = "two-point", spread = 0.01 }`, sets the source's own keys."""
    geometry: Annotated[SerializeAsAny[Geometry], one_of(GEOMETRIES)] = Field(
        default_factory=Euclidean
    )
    """The cost that shapes a step: `euclidean`, `mirror`, `natural`, `newton`, `sphere` or
    `sphere-implicit`. A table, such as `{ kind = "mirror", potential = "entropy" }`, sets more."""
    budget: Count | None = None
    """A node stops where it is before it would evaluate its cost or gradient more often."""
    observe_all: bool = False
    """A baseline on the `linear` problem: the same regressors and noise, without the masks."""
    common_minimiser: bool = False
    """A baseline on quadratic problems: each node's bowl is moved to the network's optimum."""

    needs: ClassVar[type[Observation] | tuple[type[Observation], ...]] = COSTS
    projects = True

    @property
    def view(self) -> View:
        return View(self.observe_all, common_minimiser=self.common_minimiser)

    @property
    def schedule(self) -> Decaying:
        given = self.step_size
        return given if isinstance(given, Decaying) else Decaying(initial=given)

    def remember(self, node: Node) -> Any:
        """The memory before step 1."""
        return ()

    @abstractmethod
    def advance(
        self, node: Node, estimate: Array, memory: Any, step: int, slope: Slope
    ) -> Round[tuple[Array, Any]]:
        """Yield one message, and return the new estimate and memory."""

    def start(self, node: Node) -> Progress:
        return Progress(node.initial_estimate(), node.zeros(1), self.remember(node))

    def round(self, node: Node, state: Progress, step: int, observation: Any) -> Round[Progress]:
        calls = self.calls(node.length)
        slope = self._slope(node, as_cost(observation, state.estimate), state.estimate, step)
        # A node that has spent its budget keeps to the protocol, but no longer moves.
        estimate, memory = yield from self.advance(node, state.estimate, state.memory, step, slope)
        if self.budget is not None and step * calls > self.budget:
            return state
        return Progress(estimate, state.evaluations + calls, memory)

    def _slope(self, node: Node, cost: Cost, point: Array, step: int) -> Slope:
        gradient = self.gradient.estimate(cost, point, node.random, step)
        hessian = None
        if self.geometry.needs_hessian:
            hessian = np.broadcast_to(cost.hessian(point), (*point.shape, node.length))
        return Slope(
            gradient,
            hessian,
            lambda other: self.gradient.estimate(cost, other, node.random, step) - gradient,
        )

    def calls(self, length: int) -> int:
        """Evaluations in each step. A Hessian counts as one."""
        gradients = 1 + self.geometry.extra_gradients
        return gradients * self.gradient.calls(length) + self.geometry.needs_hessian

    def report(self, state: Progress) -> Report:
        return Report(state.estimate, evaluations=state.evaluations)

    def check_fit(self, problem: Problem, network: Network) -> None:
        if reason := self.geometry.misfit(problem.region, problem.initial_estimate()):
            raise SettingError("geometry", f"{self.geometry.kind!r} {reason}")
        if self.geometry.needs_hessian and self.gradient.added_variance is None:
            raise SettingError("gradient", "this geometry needs second derivatives; use 'exact'")
        if self.common_minimiser and not isinstance(problem, BowlProblem):
            raise SettingError("common_minimiser", "needs a quadratic or least-squares problem")
        if self.budget is not None and self.budget < (calls := self.calls(problem.dimension)):
            raise SettingError("budget", f"is less than one step's {calls} evaluations; raise it")

    def warnings(self, problem: Problem, network: Network, links: Links, steps: int) -> list[str]:
        if self.schedule.decay > 1:
            return ["the step size decays faster than 1/n, so the estimate may stop short"]
        return []

    def review(self, plan: Plan, steps: int) -> Review:
        world = plan.world
        if not isinstance(world, BowlWorld) or not isinstance(self.geometry, Euclidean):
            return Review()
        steepest = np.linalg.eigvalsh(world.curvature_bound()).max()
        if value_at(self.step_size, steps) * steepest < 2:
            return Review()
        return Review(
            warnings=[f"unstable: even a fusion centre needs a step size below {2 / steepest:.3g}"]
        )

    def divergence_cause(self, problem: Problem) -> str:
        cause = f"step_size {value_at(self.step_size, 1):g} is probably too large"
        is_numerical = type(self.geometry).step is Geometry.step
        return cause + ", or the cost's y-step or x-step has no solution" * is_numerical

    def classical_bound(self, plan: Plan, steps: Array) -> dict[str, Array]:
        """The bound on the gap of plain descent on the whole cost, where it applies."""
        world, schedule = plan.world, self.schedule
        if not isinstance(world, CostWorld) or schedule.decay or self.gradient.added_variance != 0:
            return {}
        constant = descent_constant(world, self.geometry, schedule.initial)
        if self.budget is not None:
            steps = np.minimum(steps, self.budget // self.calls(plan.problem.dimension))
        return {} if constant is None else {GAP_BOUND.name: constant / steps}
