from typing import Literal

from sensornet.algorithms.base import Round
from sensornet.algorithms.lms import PlainLms
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.network.links import Contact
from sensornet.problems import Regression


class Alone(PlainLms):
    """Plain LMS at each node, with no cooperation.

    x_i = adapt(x_i) = x_i + mu u (d - u.x_i), with x of shape (..., L).
    """

    kind: Literal["alone"] = "alone"

    @property
    def contact(self) -> Contact:
        return "nobody"

    def round(self, node: Node, state: Array, step: int, observation: Regression) -> Round[Array]:
        yield {}
        return node.project(self.adapt(state, step, observation, node))
