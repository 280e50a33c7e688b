"""What the LMS family has in common."""

import numpy as np

from sensornet.algorithms import exact
from sensornet.algorithms.base import Algorithm, Plan
from sensornet.algorithms.combining import Combining, Trust
from sensornet.algorithms.node import Node
from sensornet.arrays import Array, dot
from sensornet.errors import SettingError
from sensornet.model import NonNegative, Positive, per_node
from sensornet.network import Links, Network
from sensornet.problems import Linear, Problem, Regression, View
from sensornet.schedules import NodeSchedule, value_at, values_at

# Reweighting spares the entries that are much larger than this.
_SMALL_ENTRY = 0.1

State = tuple[Array, Trust]


class Lms(Algorithm):
    """The base of algorithms built on adapt(x) = x + mu u (d - u.x)."""

    step_size: NodeSchedule
    """mu: a number, one per node, or `{ initial = 0.05, decay = 0.3 }` for `initial / n^decay`."""
    normalized: bool = False
    """Normalised LMS: use `mu / (epsilon + u.u)`, which is stable for mu below 2 at any scale."""
    epsilon: Positive = 1e-6
    """For `normalized`: keeps the step finite where the regressor is near 0."""
    observe_all: bool = False
    """A baseline: the same regressors and noise, without the masks."""

    needs = Regression

    @property
    def view(self) -> View:
        return View(self.observe_all)

    def step_at(self, node: Node, step: int, observation: Regression) -> float | Array:
        """The node's mu in this step: a number, or shape (..., 1)."""
        given = self.step_size
        size: float | Array
        if isinstance(given, float):
            size = given
        elif isinstance(given, list):
            size = np.take(given, node.id) if node.shape else given[node.id[0]]
        else:
            size = value_at(given, step)
        if self.normalized:
            size = size / (self.epsilon + dot(observation.regressor, observation.regressor))
        return size

    def adapt(self, estimate: Array, step: int, observation: Regression, node: Node) -> Array:
        """x + mu u (d - u.x), with x and u of shape (..., L)."""
        gain = self.step_at(node, step, observation) * observation.residual(estimate)
        adapted: Array = gain * observation.regressor
        adapted += estimate
        return adapted

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        if isinstance(self.step_size, list):
            per_node("step_size", self.step_size, network.size)

    def warnings(self, problem: Problem, network: Network, links: Links, steps: int) -> list[str]:
        if self._excess(problem, 1) is None:
            return []
        if self._excess(problem, steps) is None:
            limit = self._limits(problem).min()
            return [f"the step size starts above {limit:.3g}, so the error may grow at first"]
        return [f"may be unstable: {self.divergence_cause(problem)}"]

    def divergence_cause(self, problem: Problem) -> str:
        if (excess := self._excess(problem, 1)) is None:
            hint = "; try normalized = true" * (not self.normalized and problem.kind == "recorded")
            return super().divergence_cause(problem) + hint
        size, limit = excess
        if self.normalized:
            return f"step_size {size:g} is too large; normalised LMS is stable only below 2"
        is_white = isinstance(problem, Linear) and problem.regressors == "white"
        bound = "2 / (regressor variance * (length + 2)) =" if is_white else "about"
        return (
            f"step_size {size:g} is too large; a node on its own is stable only below "
            f"{bound} {limit:.3g}"
        )

    def _excess(self, problem: Problem, step: int) -> tuple[float, float] | None:
        """The step size and the limit of the node that is furthest above its limit, if any is."""
        sizes, limits = np.broadcast_arrays(values_at(self.step_size, step), self._limits(problem))
        worst = np.argmax(sizes / limits)
        return (sizes[worst], limits[worst]) if sizes[worst] >= limits[worst] else None

    def _limits(self, problem: Problem) -> Array:
        """The mean-square limit on mu for an isolated node: 2 / (tr R + 2 max eig R)."""
        if self.normalized or not isinstance(problem, Linear):
            return np.array([2.0 if self.normalized else np.inf])
        length, rho = problem.dimension, np.abs(problem.correlation)
        spread = np.minimum((1 + rho) / (1 - rho), length)
        power = np.atleast_1d(np.square(problem.regressor_std) * (length + 2 * spread))
        limits: Array = 2 / np.maximum(power, 1e-300)
        return limits


class PlainLms(Lms):
    """LMS whose whole state is one estimate, so that it can be pulled to 0 or kept in a set."""

    zero_attraction: NonNegative = 0.0
    """k, for a sparse target: each adaptation also subtracts `mu k sign(x)`."""
    reweighted: bool = False
    """Divide the attraction by `0.1 + |x|`, which leaves large entries almost unbiased."""

    projects = True

    def adapt(self, estimate: Array, step: int, observation: Regression, node: Node) -> Array:
        size = self.step_at(node, step, observation)
        adapted: Array = (size * observation.residual(estimate)) * observation.regressor
        adapted += estimate
        if self.zero_attraction:
            pull = np.sign(estimate) / (_SMALL_ENTRY + abs(estimate) if self.reweighted else 1)
            # A node without a reading skips this too; its normalised step would be huge.
            sensed = observation.regressor.any(axis=-1, keepdims=True)
            adapted -= (size * self.zero_attraction * sensed) * pull
        return adapted

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        if self.reweighted and not self.zero_attraction:
            raise SettingError("zero_attraction", "missing; `reweighted` changes its strength")

    def warnings(self, problem: Problem, network: Network, links: Links, steps: int) -> list[str]:
        found = super().warnings(problem, network, links, steps)
        return found + exact.warnings(self, problem, network, links, self.contact == "everyone")

    def predict(self, plan: Plan, steps: Array) -> dict[str, Array]:
        return exact.predict(self, plan, steps, self.contact == "everyone")


class Diffusion(PlainLms, Combining):
    """The base of LMS algorithms that combine their neighbours' estimates."""

    def noise_gain(self, problem: Linear, nodes: int) -> Array:
        power = per_node("regressor_std", problem.regressor_std, nodes)[:, 0] ** 2
        # A node that senses nothing adds no noise, but has nothing to tell either.
        power = np.where(power > 0, power, 1e-60 if self.normalized else 1e60)
        gain: Array = values_at(self.step_size, 1) ** 2 * (1 / power if self.normalized else power)
        return gain
