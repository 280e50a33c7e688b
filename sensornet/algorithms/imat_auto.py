from typing import Literal, NamedTuple

import numpy as np

from sensornet.algorithms.base import Round
from sensornet.algorithms.lms import Lms
from sensornet.algorithms.node import Node
from sensornet.arrays import Array, dot
from sensornet.problems import Regression, Report
from sensornet.schedules import value_at


class State(NamedTuple):
    local: Array
    smoothed: Array
    estimate: Array
    support: Array
    threshold: Array
    power: Array
    residual_power: Array
    age: Array


class ImatAuto(Lms):
    """IMAT diffusion that finds its own thresholds, from each node's residual."""

    kind: Literal["imat-auto"] = "imat-auto"

    def start(self, node: Node) -> State:
        zero, one = node.zeros(), node.zeros(1)
        age = node.zeros(dtype=np.int16) + 61
        return State(zero, zero, zero, node.zeros(dtype=bool), one, one, one, age)

    def round(self, node: Node, state: State, step: int, observation: Regression) -> Round[State]:
        mu, u = value_at(self.step_size, step), observation.regressor
        error = observation.residual(state.local)
        x = state.local + mu * error * u
        power = state.power + (dot(u, u) / node.length - state.power) / step
        rate = np.minimum(np.maximum(2 * mu * power, 1 / step), 1)
        residual = state.residual_power + rate * (error**2 - state.residual_power)
        b = 3 * np.sqrt(mu * residual / 2)
        smoothed = state.smoothed + 0.3 * mu * power * (x - state.smoothed)
        size, z = abs(x), state.estimate
        support = (size > 2 * b) | ((size > abs(z) / 2) & ((size > b) | (abs(smoothed) > 0.48 * b)))
        z = np.where(support & (abs(x - z) > 1.5 * b), x, z)
        masked = support * u
        z = z + mu * (observation.measurement - dot(masked, z)) * masked
        inbox = yield {"estimate": z, "age": state.age * ~support}
        age = np.minimum(inbox.minimum("age") + (inbox.count > 0), 61)
        z = inbox.mean("estimate") * (age <= 60)
        return State(x, smoothed, z, support, b, power, residual, age)

    def report(self, state: State) -> Report:
        return Report(state.estimate, state.local, state.support, state.threshold)
