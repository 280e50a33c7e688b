from typing import Literal

from sensornet.algorithms.base import Round
from sensornet.algorithms.lms import Lms
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.problems import Regression


class Atc(Lms):
    """Adapt, then combine: conventional diffusion LMS.

    x_i = sum_j C[i, j] adapt_j(x_j), with x of shape (..., L).
    """

    kind: Literal["atc"] = "atc"

    def round(self, node: Node, state: Array, step: int, observation: Regression) -> Round[Array]:
        inbox = yield {"estimate": self.adapt(state, step, observation)}
        return inbox.mean("estimate")
