"""What the LMS family has in common."""

import numpy as np

from sensornet.algorithms.base import Algorithm
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.network import Links, Network
from sensornet.problems import Linear, Problem, Regression, View
from sensornet.schedules import Schedule, value_at


class Lms(Algorithm):
    """The base of algorithms built on adapt(x) = x + mu u (d - u.x)."""

    step_size: Schedule
    """mu: a number, or `{ initial = 0.05, decay = 0.3 }` for `initial / n^decay`."""
    observe_all: bool = False
    """A baseline: the same regressors and noise, without the masks."""

    needs = Regression

    @property
    def view(self) -> View:
        return View(self.observe_all)

    def step_at(self, node: Node, step: int, observation: Regression) -> float | Array:
        """The node's mu in this step: a number, or shape (..., 1)."""
        return value_at(self.step_size, step)

    def adapt(
        self, estimate: Array, step: int, observation: Regression, node: Node | None = None
    ) -> Array:
        """x + mu u (d - u.x), with x and u of shape (..., L)."""
        gain = value_at(self.step_size, step) * observation.residual(estimate)
        adapted: Array = gain * observation.regressor
        adapted += estimate
        return adapted

    def warnings(self, problem: Problem, network: Network, links: Links, steps: int) -> list[str]:
        limit = _stability_limit(problem)
        if value_at(self.step_size, 1) < limit:
            return []
        if value_at(self.step_size, steps) < limit:
            return [f"the step size starts above {limit:.3g}, so the error may grow at first"]
        return [f"may be unstable: {self.divergence_cause(problem)}"]

    def divergence_cause(self, problem: Problem) -> str:
        limit = _stability_limit(problem)
        if value_at(self.step_size, 1) < limit:
            return super().divergence_cause(problem)
        return (
            f"step_size {value_at(self.step_size, 1):g} is too large; a node on its own is "
            f"stable only below 2 / (regressor variance * (length + 2)) = {limit:.3g}"
        )


def _stability_limit(problem: Problem) -> float:
    """The mean-square limit on mu for an isolated node with white Gaussian regressors."""
    power = np.max(problem.regressor_std) ** 2 if isinstance(problem, Linear) else 0.0
    return float(2 / (power * (problem.dimension + 2))) if power else np.inf
