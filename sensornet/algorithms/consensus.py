from typing import Literal

from sensornet.algorithms.base import Round
from sensornet.algorithms.lms import Diffusion, State
from sensornet.algorithms.node import Node
from sensornet.problems import Problem, Regression


class Consensus(Diffusion):
    """Consensus LMS: combine and adapt from the same old estimate.

    x_i = sum_j C[i, j] x_j + mu u (d - u.x_i), with x of shape (..., L). It can diverge at a step
    size for which every node on its own, and so diffusion too, is stable.
    """

    kind: Literal["consensus"] = "consensus"

    def round(self, node: Node, state: State, step: int, observation: Regression) -> Round[State]:
        estimate, trust = state
        inbox = yield {"estimate": estimate}
        combined, trust = self.combine(node, inbox, estimate, trust)
        move = self.adapt(estimate, step, observation, node) - estimate
        return node.project(combined + move), trust

    def divergence_cause(self, problem: Problem) -> str:
        return f"{super().divergence_cause(problem)}; consensus needs a smaller one than 'atc'"
