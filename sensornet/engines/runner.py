"""Drives one algorithm through its rounds, for one agent or for a batch."""

from collections.abc import KeysView, Mapping
from types import GeneratorType
from typing import Any

import numpy as np

from sensornet.algorithms import Algorithm, Inbox, Message, Node
from sensornet.algorithms.message import SPEAKS
from sensornet.core.arrays import Array
from sensornet.engines.newcomers import NewcomerInbox
from sensornet.engines.parts import MatrixInbox, as_rows
from sensornet.engines.state import choose
from sensornet.errors import InputError
from sensornet.network.events import ActiveFaults
from sensornet.problems import Observation, Report
from sensornet.problems.base import OnlineRound
from sensornet.scenario.drawn import DrawnScenario


class Runner:
    """Holds the state. For each round, call `begin`, and then `advance` until it gives a report."""

    def __init__(self, drawn: DrawnScenario, algorithm: Algorithm, node: Node) -> None:
        self._drawn, self._algorithm, self._node = drawn, algorithm, node
        # The ideal baseline knows no faults.
        has_faults = drawn.faults.events and algorithm.contact != "everyone"
        self._faults = drawn.faults if has_faults else None
        self.state = self._first_state = algorithm.start(node)
        self.estimate = algorithm.report(self.state).estimate
        self._ledger: Array | None = None
        self._stateless: Array | None = node.zeros(1) == 0
        """The nodes that have not yet begun, or have failed since."""
        self._patience: Array | int = 0
        self._newcomers: Array | None = None
        """Those that still wait for word from a neighbour, if there are any."""
        self._axes = len(node.shape) + 1
        self._names: KeysView[str] | None = None
        self._everyone = None if algorithm.contact == "nobody" else node.zeros(1) == 0
        self._own_metrics = [metric.name for metric in algorithm.all_metrics()]
        self.message: Message = {}
        self.silent: Array | None = None
        """The nodes that do not send this message, (..., 1), if there are any."""

    def resume(self, state: Any) -> None:
        """Go on from a state that an earlier runner had reached."""
        self.state, self._stateless = state, None
        self.estimate = self._algorithm.report(state).estimate

    def begin(self, step: int, observation: Observation, now: int | None = None) -> Message:
        """Run the round up to its message. `now` is the scenario's step, if not the node's own."""
        self._active = self._faults.at(now or step) if self._faults else None
        if self._stateless is not None:
            self._start_newcomers(self._stateless, now or step)
        if isinstance(observation, OnlineRound):
            observation, entry = observation.settle(self.estimate)
            self._ledger = entry if self._ledger is None else self._ledger + entry
        self._error = observation.prediction_error(self.estimate)
        begun = self._algorithm.round(self._node, self.state, step, observation)
        try:
            message = next(begun) if isinstance(begun, GeneratorType) else None
        except StopIteration as end:
            begun = end.value
        if not isinstance(begun, GeneratorType):
            begun = _without_exchange(begun)
            message = next(begun)
        self._round = begun
        return self._take(message)

    def advance(self, inbox: Any) -> Report | None:
        """None if the round has another exchange, whose `message` is then ready."""
        if self._newcomers is not None and self.message:
            inbox = self._listen(inbox, self._newcomers)
        try:
            self._take(
                self._round.send(MatrixInbox(inbox, self._shapes) if self._shapes else inbox)
            )
        except StopIteration as end:
            self.state = self._after(self._active, end.value) if self._active else end.value
            report = self._algorithm.report(self.state)
            self.estimate = report.estimate
            if self._own_metrics:
                report = report._replace(measured=self._measured())
            if self._error is None and self._ledger is None:
                return report
            return report._replace(prediction_error=self._error, ledger=self._ledger)
        return None

    def finish(self, inbox: Any) -> Report:
        """`advance`, for a node on its own clock, whose mail may be of any age."""
        names = self.message.keys() or self._names
        if (self._names or names) != names or (report := self.advance(inbox)) is None:
            raise InputError(
                f"{self._algorithm.label!r} has several exchanges in a step, or messages with "
                "different parts, so it needs a finite run with clock.mode = 'lock-step'"
            )
        self._names = names
        return report

    def _take(self, message: Any) -> Message:
        if not isinstance(message, (dict, Mapping)):
            name = type(self._algorithm).__name__
            raise TypeError(f"{name}.round must yield a dictionary of arrays; {{}} sends nothing")
        self.silent = self._newcomers if message else self._everyone
        if SPEAKS in message:
            message = dict(message)
            quiet = np.logical_not(message.pop(SPEAKS), out=self._node.zeros(1, bool))
            if np.count_nonzero(quiet) and self._algorithm.contact != "everyone":
                self.silent = quiet if self.silent is None else quiet | self.silent
        self.message, self._shapes = as_rows(message, self._axes)
        return self.message

    def _measured(self) -> Array:
        values, zero = self._algorithm.metric_values(self.state), self._node.zeros(1)
        if missing := set(self._own_metrics) - values.keys():
            raise TypeError(
                f"{type(self._algorithm).__name__}.metric_values gives no {min(missing)!r}"
            )
        return np.concatenate([zero + values[name] for name in self._own_metrics], axis=-1)

    def _start_newcomers(self, stateless: Array, now: int) -> None:
        node, self._stateless = self._node, None
        is_new = stateless & ~node.own(self._active.failed) if self._active else stateless
        if now == 1 or not is_new.any():
            return
        patience = self._drawn.patience(self._algorithm.contact, now)
        fresh = self._algorithm.start(node.restarted(now, patience))
        self.state = choose(node, is_new, fresh, self.state)
        self._wait(np.where(is_new, patience, self._patience))

    def _listen(self, inbox: Inbox, is_new: Array) -> Inbox:
        is_awake = self._node.own(self._active.alive) if self._active else 1
        self._wait(np.where(inbox.count > 0, 0, self._patience - is_new * is_awake))
        return NewcomerInbox(inbox, is_new)

    def _wait(self, patience: Array) -> None:
        self._patience = patience
        self._newcomers = patience > 0 if patience.any() else None

    def _after(self, faults: ActiveFaults, new: Any) -> Any:
        """A sleeping node keeps its state, and a failed one is back where it started."""
        node = self._node
        self._stateless = node.own(faults.failed)
        held = choose(node, self._stateless, self._first_state, self.state)
        return choose(node, node.own(faults.alive), new, held)


def _without_exchange(state: Any) -> Any:
    yield {}
    return state


def runners_of(drawn: DrawnScenario, only: int | None = None) -> list[Runner]:
    """One for each algorithm, for one agent or by default for the whole batch."""
    node = drawn.node(only)
    return [Runner(drawn, algorithm, node) for algorithm in drawn.scenario.algorithms]
