from typing import Literal

from sensornet.algorithms.base import Round
from sensornet.algorithms.lms import Diffusion, State
from sensornet.algorithms.node import Node
from sensornet.problems import Regression


class Atc(Diffusion):
    """Adapt, then combine: conventional diffusion LMS.

    x_i = sum_j C[i, j] adapt_j(x_j), with x of shape (..., L).
    """

    kind: Literal["atc"] = "atc"

    def round(self, node: Node, state: State, step: int, observation: Regression) -> Round[State]:
        estimate, trust = state
        adapted = self.adapt(estimate, step, observation, node)
        inbox = yield {"estimate": adapted}
        if trust is None:
            # An agent's whole step is a few microseconds, so the usual case is spared two calls.
            return node.region.project(inbox.mean("estimate")), None
        combined, trust = self.combine(node, inbox, adapted, trust)
        return node.project(combined), trust
