from typing import Literal

from sensornet.algorithms.base import Round
from sensornet.algorithms.lms import Diffusion, State
from sensornet.algorithms.node import Node
from sensornet.problems import Regression


class Cta(Diffusion):
    """Combine, then adapt.

    x_i = adapt(sum_j C[i, j] x_j), with x of shape (..., L).
    """

    kind: Literal["cta"] = "cta"

    def round(self, node: Node, state: State, step: int, observation: Regression) -> Round[State]:
        estimate, trust = state
        inbox = yield {"estimate": estimate}
        combined, trust = self.combine(node, inbox, estimate, trust)
        return node.project(self.adapt(combined, step, observation, node)), trust
