from typing import Literal

from sensornet.algorithms.base import Round
from sensornet.algorithms.lms import Lms
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.problems import Regression


class Cta(Lms):
    """Combine, then adapt.

    x_i = adapt(sum_j C[i, j] x_j), with x of shape (..., L).
    """

    kind: Literal["cta"] = "cta"

    def round(self, node: Node, state: Array, step: int, observation: Regression) -> Round[Array]:
        inbox = yield {"estimate": state}
        return self.adapt(inbox.mean("estimate"), step, observation)
