from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from sensornet.algorithms.base import Round
from sensornet.algorithms.conditions import Condition, Conditions
from sensornet.algorithms.mixing.keys import Mixes
from sensornet.algorithms.node import Node
from sensornet.core.arrays import Array, diagonal, dot, times
from sensornet.core.model import Positive, Probability
from sensornet.errors import SettingError
from sensornet.network import Network
from sensornet.network.links import Contact
from sensornet.problems import Problem, Regression, Report, View

_MAX_VALUES = 20_000_000
# Forgetting stops where P has grown this much, as it would for ever along a direction that the
# regressors never take.
_MOST_GROWTH = 1e6


class RlsState(NamedTuple):
    estimate: Array
    mixing: Any
    inverse: Array
    """P, shape (..., L, L)."""


class Rls(Mixes):
    """Diffusion with recursive least squares as each node's filter.

    With x and u of shape (..., L), P of shape (..., L, L) and the forgetting factor lambda:

        k = P u / (lambda + u.P u);  psi = x + k (d - u.x);  P = (P - k u' P) / lambda
        x_i = sum_j C[i, j] psi_j

    Only psi travels. A node without a reading leaves P as it is.
    """

    kind: Literal["rls"] = "rls"
    forgetting: Annotated[Probability, Field(gt=0)] = 0.99
    """lambda. The filter remembers about `1 / (1 - forgetting)` readings; 1 forgets nothing."""
    initial_variance: Positive = 100.0
    """P starts as this times the identity: the larger, the less the start counts."""
    cooperate: bool = True
    """With `false`, each node works alone and sends nothing."""
    observe_all: bool = False
    """A baseline: the same regressors and noise, without the masks."""

    needs = Regression

    @property
    def contact(self) -> Contact:
        return self.gossip.contact if self.cooperate else "nobody"

    @property
    def view(self) -> View:
        return View(self.observe_all)

    @property
    def conditions(self) -> Conditions:
        # Its long memory keeps whatever the links add.
        return {**super().conditions, Condition.UNALTERED_MESSAGES: "warn"}

    def check_fit(self, problem: Problem, network: Network) -> None:
        super().check_fit(problem, network)
        check_matrix_size(self.kind, problem, network, instead="'atc' with normalized = true")

    def noise_gain(self, regressor_variance: Array) -> Array:
        gain: Array = 1 / np.maximum(regressor_variance, 1e-60)
        return gain

    def report(self, state: RlsState) -> Report:
        return Report(state.estimate)

    def start(self, node: Node) -> RlsState:
        inverse = node.zeros(1)[..., None] + self.initial_variance * np.eye(node.length)
        estimate = node.initial_estimate()
        return RlsState(estimate, self.start_mixing(node, estimate), inverse)

    def round(
        self, node: Node, state: RlsState, step: int, observation: Regression
    ) -> Round[RlsState]:
        estimate, mixing, inverse = state
        regressor = observation.regressor
        direction = times(inverse, regressor)
        forgets = regressor.any(axis=-1, keepdims=True) & may_forget(inverse, self.initial_variance)
        forgetting = np.where(forgets, self.forgetting, 1.0)
        scale = forgetting + abs(dot(regressor, direction))
        adapted = estimate + direction * (observation.residual(estimate) / scale)
        inverse = next_inverse(inverse, direction / np.sqrt(scale), forgetting)
        if self.cooperate:
            adapted, mixing = yield from self.gossip.mix(node, mixing, adapted, estimate)
        else:
            yield {}
        return RlsState(adapted, mixing, inverse)


def next_inverse(inverse: Array, half: Array, forgetting: Array) -> Array:
    """(P - h h') / lambda, with P of shape (..., L, L), h of (..., L) and lambda of (..., 1)."""
    # One vector times itself keeps P exactly symmetric, without which RLS drifts apart.
    updated: Array = np.einsum("...i,...j->...ij", half, half)
    np.subtract(inverse, updated, out=updated)
    updated *= 1 / forgetting[..., None]
    return updated


def may_forget(inverse: Array, first_variance: float | Array) -> Array:
    """Whether P is still small enough to be divided by lambda, (..., 1)."""
    allowed: Array = diagonal(inverse).mean(axis=-1, keepdims=True) < _MOST_GROWTH * first_variance
    return allowed


def check_matrix_size(kind: str, problem: Problem, network: Network, instead: str) -> None:
    if (values := network.size * problem.dimension**2) > _MAX_VALUES:
        raise SettingError(
            "kind",
            f"{kind!r} keeps nodes times length squared, {values:,} values; the limit is "
            f"{_MAX_VALUES:,}, so use {instead}",
        )
