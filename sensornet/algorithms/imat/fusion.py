"""The detection and fusion rule that `imat-auto` and `imat-rls` share."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from sensornet.algorithms.base import Algorithm, Round
from sensornet.algorithms.conditions import Condition, Conditions
from sensornet.algorithms.imat.detection import chance_seen, is_confirmed, is_sure, relative_weights
from sensornet.algorithms.imat.drift import Drift
from sensornet.algorithms.imat.faults import Poll, Repeats, check_gain
from sensornet.algorithms.imat.local_fit import Evidence, LocalFit, Update
from sensornet.algorithms.imat.residuals import TINY
from sensornet.algorithms.message import Exact, Ratio
from sensornet.algorithms.node import Node
from sensornet.core.arrays import Array
from sensornet.core.scalars import (
    Scalar,
    as_array,
    inner,
    maximum,
    minimum,
    scalar,
    scalars,
    vector,
    where,
)
from sensornet.problems import Regression, Report

# A filter changes little in this many steps, and weighing its values is most of a round's work.
_PERIOD = 4
_POLL_RATE = 0.1
_LONE_POLL_RATE = 0.005
_SUSPICION_STEPS = 30
_LAG_LEAK = 6.0
_SPREAD_LEAK = 2.0
_SPLIT_LEAK = 0.2
_MOST_LEAK = 0.5
_DAMPING = 0.5
_LEAST_DAMPING = 0.25
# Readings per tap. Before that, even white regressors look correlated.
_SETTLED = 4


class Contribution(NamedTuple):
    """What a node adds to the network's sums in each step, and what it has found on the way."""

    weighted: Array
    weight: Array
    findings: Array
    """The fields of a `Poll`, side by side."""
    support: Array
    threshold: Array
    suspicion: Scalar
    """The share of the recent steps in which its gain was off."""


class FusionState(NamedTuple):
    fit: LocalFit
    repeats: Repeats
    drift: Drift
    own: Contribution
    weighted: Array
    weight: Array
    estimate: Array
    poll: Array
    heard: Scalar


class Fusion(Algorithm):
    """Diffuses the weighted values of private filters. A subclass supplies the filter.

    With the filter's estimate x, its precision p and the network's estimate z, all (..., L):

        s = the chance that x measures z and not 0;  t = the node's trust in its own gain
        w = t p s (z^2 + 4 / p), or t p (z^2 + 40 / p) where x stands far above the noise
        y = mean_j[(1 - k) y + w x];  q = mean_j[(1 - k) q + w];  z = y / q
    """

    @property
    def conditions(self) -> Conditions:
        return {Condition.BINARY_MASKS: "warn"}

    @abstractmethod
    def start_filter(self, node: Node) -> LocalFit:
        """The filter before any reading."""

    @abstractmethod
    def update_filter(
        self, node: Node, fit: LocalFit, step: int, observation: Regression, update: Update
    ) -> LocalFit:
        """The filter after this reading."""

    @abstractmethod
    def precision(self, fit: LocalFit) -> Array | Scalar:
        """1 over the variance of each entry of the filter's estimate, (..., L) or a scalar."""

    def given_others(self, fit: LocalFit, own: Evidence, expected: Array) -> Evidence:
        """Each entry's estimate if the others are as `expected`, from a filter that can tell."""
        return own

    def start(self, node: Node) -> FusionState:
        zeros, zero, poll = node.zeros(), scalar(node.zeros(1)), node.zeros(len(Poll._fields))
        own = Contribution(
            zeros, zeros + TINY**2, poll, node.zeros(dtype=bool), node.zeros(1), zero
        )
        parts = self.start_filter(node), Repeats.start(node), Drift.start(node), own
        return FusionState(*parts, zeros, zeros, zeros, poll, zero)

    def round(
        self, node: Node, state: FusionState, step: int, observation: Regression
    ) -> Round[FusionState]:
        fit, drift, own = state.fit, state.drift, state.own
        energy = inner(observation.regressor, observation.regressor)
        repeats, is_new = state.repeats.add(scalar(observation.measurement), energy)
        score = where(is_new, drift.score(fit, observation), 0.0)
        restarts = is_new & (fit.residuals.has_changed | state.repeats.is_stuck)
        update = Update(energy, is_new, restarts, where(is_new, drift.forgotten, 0.0))
        fit = self.update_filter(node, fit, step, observation, update)
        poll = Poll._make(scalars(state.poll))
        leak = _leak(node, fit.memory, poll, state.heard)
        if step % _PERIOD == 0:
            own, seen = self._weigh(node, state._replace(fit=fit, repeats=repeats), poll, leak)
            drift = drift.follow(state.estimate, seen, fit.memory, _PERIOD)
        kept, poll_rate = 1 - leak, where(state.heard > 0, _POLL_RATE, _LONE_POLL_RATE)
        inbox = yield {
            "weighted": Ratio(kept * state.weighted + own.weighted, over="weight"),
            "weight": Exact(kept * state.weight + own.weight),
            "poll": Exact(state.poll + poll_rate * (own.findings - state.poll)),
            "drift": Exact(vector([score, *drift.relayed])),
        }
        drift = drift.add(inbox.mean("drift"), fit.memory)
        weighted, weight = inbox.mean("weighted"), inbox.mean("weight")
        fused = weighted, weight, weighted / weight, inbox.mean("poll"), scalar(inbox.count)
        return FusionState(fit, repeats, drift, own, *fused)

    def _weigh(
        self, node: Node, state: FusionState, poll: Poll, leak: Scalar
    ) -> tuple[Contribution, Array]:
        """Also gives the chance that the node sees each component."""
        fit, estimate = state.fit, state.estimate
        own = Evidence(fit.estimate, self.precision(fit))
        sure, chance = is_sure(own, estimate), chance_seen(own, estimate)
        seen = np.maximum(chance, sure)
        is_ready = fit.residuals.is_known & (state.repeats.times == 0)
        trust, is_off, findings = check_gain(own, seen, estimate, is_ready, poll)
        if node.weights == "uniform":
            # Uniform weights favour a node in proportion to how many it hears.
            trust = trust / (1 + state.heard)
        value, precision = given = self.given_others(fit, own, seen * estimate)
        if given is not own:
            chance = chance_seen(given, estimate)
            is_settled = fit.memory > _SETTLED * node.length
            sure = sure | (is_settled & is_confirmed(own, given))
            # Every entry moves at once, each as if the others stood still, so damp large moves.
            share = own.precision / precision
            damping = _DAMPING * node.length * leak * (1 - share)
            damping = np.maximum(np.maximum(share, _LEAST_DAMPING), damping)
            precision = precision * damping
            value = estimate + (value - estimate) / damping
        variance = 1 / (maximum(poll.precision, _POLL_RATE * findings.precision) + TINY)
        weight = relative_weights(chance, sure * own.value, estimate, variance)
        weight *= trust * precision
        suspicion = state.own.suspicion
        return Contribution(
            weight * value,
            weight + TINY**2,
            vector(findings),
            seen == 1,
            as_array(4 / np.sqrt(findings.precision + TINY) * is_ready),
            suspicion - (suspicion - is_off) * (_PERIOD / _SUSPICION_STEPS),
        ), seen

    def report(self, state: FusionState) -> Report:
        own = state.own
        suspect = as_array((own.suspicion > 0.5) | state.repeats.is_stuck)
        return Report(
            state.estimate, state.fit.estimate, own.support, own.threshold, suspect=suspect
        )


def _leak(node: Node, memory: Scalar, poll: Poll, heard: Scalar) -> Scalar:
    """k: small enough for values to cross the network, and large enough not to lag."""
    balanced = _SPREAD_LEAK / (np.sqrt(memory) * maximum(scalar(node.hops), 1))
    # A node that hears nobody keeps what it was told for a share of its filter's memory.
    talking = where(heard > 0, maximum(balanced, where(poll.is_split, _SPLIT_LEAK, 0)), 0)
    return minimum(maximum(_LAG_LEAK / memory, talking), _MOST_LEAK)
