"""Drives one algorithm through its rounds, for one agent or for a batch."""

from types import GeneratorType

from sensornet.algorithms import Algorithm, Inbox, Message, Node, Report
from sensornet.problems import Observation


class Runner:
    def __init__(self, algorithm: Algorithm, node: Node) -> None:
        self._algorithm, self._node = algorithm, node
        self._state = algorithm.start(node)
        self._estimate = algorithm.report(self._state).estimate

    def begin(self, step: int, observation: Observation) -> Message:
        """Run the round up to its message."""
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
            self._state = end.value
            report = self._algorithm.report(end.value)
            self._estimate = report.estimate
            return report if self._error is None else report._replace(prediction_error=self._error)
        raise self._misuse()

    def _misuse(self) -> TypeError:
        name = type(self._algorithm).__name__
        return TypeError(f"{name}.round must yield exactly one message; `yield {{}}` sends nothing")
