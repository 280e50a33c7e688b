"""Sets the theory of stochastic approximation beside the algorithms that it describes."""

from abc import abstractmethod

import numpy as np

from sensornet.algorithms.base import Plan
from sensornet.algorithms.first_order import FirstOrder
from sensornet.arrays import Array
from sensornet.geometry import Euclidean
from sensornet.metrics import THEORY_MSD
from sensornet.problems import Report
from sensornet.problems.cost_world import CostWorld
from sensornet.schedules import value_at
from sensornet.theory.approximation import limit_covariance

# A larger matrix is no use in a summary.
_MOST_COMPONENTS = 32


class StochasticApproximation(FirstOrder):
    """The base of algorithms whose mean estimate follows a stochastic gradient descent."""

    @abstractmethod
    def unlike_centralised(self, plan: Plan) -> str | None:
        """Why the network's error need not tend to that of a fusion centre, if so."""

    def covariance(self, plan: Plan) -> Array | str:
        """S of the central limit theorem, averaged over the trials, or why there is none."""
        world, added = plan.world, self.gradient.added_variance
        is_plain = isinstance(self.geometry, Euclidean) and self.budget is None
        if not isinstance(world, CostWorld) or added is None or not is_plain:
            return "it covers Euclidean steps along the gradient of a fixed cost"
        if plan.problem.dimension > _MOST_COMPONENTS:
            return f"it is worked out for up to {_MOST_COMPONENTS} components"
        found = limit_covariance(world, self.schedule, added)
        return found if isinstance(found, str) else self.unlike_centralised(plan) or found

    def limit_note(self, plan: Plan) -> str:
        found = self.covariance(plan)
        if isinstance(found, str):
            return f"central limit theorem: does not apply; {found}"
        return f"central limit theorem: applies; the MSD tends to {found.trace():.4g} x step size"

    def predict(self, plan: Plan, steps: Array) -> dict[str, Array]:
        is_whole = self.contact == "everyone" or (plan.network.size == 1 and self.is_unscaled)
        curves = self.classical_bound(plan, steps) if is_whole else {}
        if not isinstance(found := self.covariance(plan), str):
            rates = self.schedule.initial / steps**self.schedule.decay
            curves[THEORY_MSD.name] = rates * found.trace()
        return curves

    @property
    def is_unscaled(self) -> bool:
        """Whether every node takes `step_size` as it is."""
        return True

    def conclude(self, plan: Plan, step: int, report: Report) -> dict[str, Array]:
        """The second moment of (mean estimate - optimum) / sqrt(step size), and its limit."""
        world = plan.world
        if not isinstance(world, CostWorld) or world.optimum is None or not self.schedule.decay:
            return {}
        is_noisy = world.is_noisy or self.gradient.added_variance != 0
        if not is_noisy or plan.problem.dimension > _MOST_COMPONENTS:
            return {}
        errors = report.estimate.mean(axis=1) - world.optimum[:, 0]
        measured = {"covariance": errors.T @ errors / len(errors) / value_at(self.step_size, step)}
        found = self.covariance(plan)
        return (
            measured
            if isinstance(found, str)
            else measured | {"predicted_covariance": np.asarray(found)}
        )
