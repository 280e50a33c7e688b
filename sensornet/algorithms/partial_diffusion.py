from typing import Literal

import numpy as np

from sensornet.algorithms.base import Round
from sensornet.algorithms.lms import Diffusion, State
from sensornet.algorithms.node import Node
from sensornet.errors import SettingError
from sensornet.model import Count
from sensornet.network import Network
from sensornet.problems import Problem, Regression


class PartialDiffusion(Diffusion):
    """Diffusion that saves bytes by sending only a few entries in each step, in turn.

    psi = adapt(x), of shape (..., L). The entries whose turn it is become sum_j C[i, j] psi_j,
    and the others stay at psi_i. All nodes send the same entries, so no index travels.
    """

    kind: Literal["partial-diffusion"] = "partial-diffusion"
    entries: Count = 1
    """How many of the L entries a message holds."""

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        if self.entries > problem.dimension:
            raise SettingError("entries", f"is more than the problem's length, {problem.dimension}")

    def round(self, node: Node, state: State, step: int, observation: Regression) -> Round[State]:
        estimate, trust = state
        adapted = self.adapt(estimate, step, observation, node)
        turn = ((step - 1) * self.entries + np.arange(self.entries)) % node.length
        shared = adapted[..., turn]
        inbox = yield {"estimate": shared}
        adapted[..., turn], trust = self.combine(node, inbox, shared, trust, turn)
        return node.project(adapted), trust
