from typing import Any, Literal

from sensornet.algorithms.base import Round
from sensornet.algorithms.first_order import FirstOrder
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.errors import SettingError
from sensornet.geometry import Euclidean, Slope
from sensornet.network import Links, Network
from sensornet.problems import Problem
from sensornet.schedules import value_at


class ExactDiffusion(FirstOrder):
    """Diffusion with a correction that makes a constant step exact, on perfect links only.

    psi = x - gamma Y; phi = z + psi - the previous psi; z_i = (phi_i + sum_j W[i, j] phi_j) / 2;
    x = prox(z). All have shape (..., L).
    """

    kind: Literal["exact-diffusion"] = "exact-diffusion"

    def remember(self, node: Node) -> Array:
        """z less the previous psi."""
        return node.zeros()

    def advance(
        self, node: Node, estimate: Array, memory: Array, step: int, slope: Slope
    ) -> Round[tuple[Array, Any]]:
        rate = value_at(self.step_size, step)
        share: Array | float = 1.0
        if node.network.weights == "uniform" and not node.network.fresh_each_step:
            # Equal weights count a node by the size of its neighbourhood; its step undoes that.
            share = (1 + node.mean_degree) / (1 + node.in_degree)
        adapted = estimate - rate * share * slope.gradient
        corrected = adapted + memory
        inbox = yield {"estimate": corrected}
        combined = (corrected + inbox.mean("estimate")) / 2
        return node.region.proximal(combined, rate), combined - adapted

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        if not isinstance(self.geometry, Euclidean):
            raise SettingError("geometry", "must be 'euclidean' here; use 'gradient-tracking'")
        if network.directed:
            raise SettingError("kind", "needs two-way links; use 'gradient-tracking'")
        given = network.weights
        if isinstance(given, list) and given != [list(c) for c in zip(*given, strict=True)]:
            raise SettingError("kind", "needs symmetric weights; use 'gradient-tracking'")

    def warnings(self, problem: Problem, network: Network, links: Links, steps: int) -> list[str]:
        found = super().warnings(problem, network, links, steps)
        if not links.only_drops or links.drop or links.per_link or links.decay or links.rate < 1:
            found.append("is exact on perfect links only; use 'gradient-tracking' or 'admm'")
        return found
