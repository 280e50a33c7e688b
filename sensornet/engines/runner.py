"""Drives one algorithm through its rounds, for one agent or for a batch."""

from types import GeneratorType
from typing import Any

import numpy as np

from sensornet.algorithms import Algorithm, Inbox, Message, Node, Report
from sensornet.arrays import Array
from sensornet.network.events import Condition, Script
from sensornet.problems import Observation


class Runner:
    def __init__(self, algorithm: Algorithm, node: Node, script: Script | None = None) -> None:
        self._algorithm, self._node = algorithm, node
        # The ideal baseline knows no faults.
        self._script = None if algorithm.contact == "everyone" else script
        self._state = self._first_state = algorithm.start(node)
        self._estimate = algorithm.report(self._state).estimate
        self._ledger: Array | None = None

    def begin(self, step: int, observation: Observation, now: int | None = None) -> Message:
        """Run the round up to its message. `now` is the scenario's step, if not the node's own."""
        self._condition = self._script.at(now or step) if self._script else None
        if (entry := observation.entry(self._estimate)) is not None:
            self._ledger = entry if self._ledger is None else self._ledger + entry
        self._error = observation.prediction_error(self._estimate)
        self._round = self._algorithm.round(self._node, self._state, step, observation)
        is_generator = isinstance(self._round, GeneratorType)
        message = next(self._round, None) if is_generator else None
        if message is None:
            raise self._misuse()
        return message

    def finish(self, inbox: Inbox) -> Report:
        try:
            self._round.send(inbox)
        except StopIteration as end:
            self._state = self._after(self._condition, end.value) if self._condition else end.value
            report = self._algorithm.report(self._state)
            self._estimate = report.estimate
            if self._error is None and self._ledger is None:
                return report
            return report._replace(prediction_error=self._error, ledger=self._ledger)
        raise self._misuse()

    def _after(self, condition: Condition, new: Any) -> Any:
        """A sleeping node keeps its state, and a failed one is back where it started."""
        node = self._node
        held = _choose(node, condition.failed[node.id], self._first_state, self._state)
        return _choose(node, condition.alive[node.id], new, held)

    def _misuse(self) -> TypeError:
        name = type(self._algorithm).__name__
        return TypeError(f"{name}.round must yield exactly one message; `yield {{}}` sends nothing")


def _choose(node: Node, mask: Array, chosen: Any, other: Any) -> Any:
    """Per node, one of two states made of arrays, tuples and dicts. `mask` is (..., 1)."""
    if mask.all() or not mask.any():
        return chosen if mask.all() else other
    if isinstance(chosen, np.ndarray):
        is_per_node = chosen.shape[: len(node.shape)] == node.shape and chosen.ndim > len(
            node.shape
        )
        rows = mask[..., 0] if is_per_node else node.to_links(mask)[:, 0]
        return np.where(np.expand_dims(rows, tuple(range(rows.ndim, chosen.ndim))), chosen, other)
    if isinstance(chosen, dict):
        return {key: _choose(node, mask, value, other[key]) for key, value in chosen.items()}
    if isinstance(chosen, tuple):
        parts = [_choose(node, mask, *pair) for pair in zip(chosen, other, strict=True)]
        return getattr(type(chosen), "_make", tuple)(parts)
    if chosen is None and other is None:
        return None
    raise TypeError(
        f"for nodes to fail or sleep, state must be arrays, not {type(chosen).__name__}"
    )
