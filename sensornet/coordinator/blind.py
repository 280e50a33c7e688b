"""A problem whose truth is unknown, because some node brings real readings."""

from collections.abc import Iterator, Sequence

import numpy as np

from sensornet.arrays import Array
from sensornet.metrics import DISAGREEMENT, PREDICTION_ERROR, THRESHOLD, network_errors
from sensornet.problems import Problem, Regression, Report, View, World
from sensornet.problems.regression import Reading
from sensornet.scenario import Scenario


def why_no_real_sensor(scenario: Scenario) -> str | None:
    if not issubclass(scenario.problem.provides, Regression):
        return f"a {scenario.problem.kind!r} problem has no regressors and measurements"
    if scenario.trials > 1:
        return "real readings cannot be repeated in several trials; serve with --set trials=1"
    for algorithm in scenario.algorithms:
        if algorithm.view.oracle:
            return f"{algorithm.label!r} needs the true masks, which a real sensor does not know"
    return None


def without_truth(scenario: Scenario) -> Scenario:
    problem = scenario.problem
    if issubclass(problem.provides, Reading):
        return scenario
    blind = Blind.model_construct(kind=problem.kind, constraint=problem.constraint, inner=problem)
    return scenario.model_copy(update={"problem": blind})


class Blind(Problem):
    """The other nodes go on measuring the simulated problem, but nothing is scored against it."""

    inner: Problem

    provides = Reading
    metrics = (PREDICTION_ERROR, DISAGREEMENT, THRESHOLD)

    @property
    def dimension(self) -> int:
        return self.inner.dimension

    def describe(self) -> str:
        return f"real readings, {self.dimension} taps"

    def starts(self, seed: int, trials: Sequence[int]) -> Array:
        return self.inner.starts(seed, trials)

    def draw(self, seed: int, trials: Sequence[int], nodes: int) -> World:
        return _BlindWorld(self.inner.draw(seed, trials, nodes))


class _BlindWorld(World):
    def __init__(self, inner: World) -> None:
        self._inner = inner

    def observations(self, nodes: Sequence[int], views: Sequence[View]) -> Iterator[list[Reading]]:
        for sensed in self._inner.observations(nodes, views):
            yield [Reading(**vars(observation)) for observation in sensed]

    def score(self, steps: Array, report: Report, view: View) -> dict[str, Array]:
        scores = {}
        for name, values in self.score_nodes(steps, report, view).items():
            known = ~np.isnan(values)
            scores[name] = values.sum(axis=-1, where=known) / np.maximum(known.sum(axis=-1), 1)
        spread = network_errors(report.estimate, report.estimate[..., :1, :])[DISAGREEMENT.name]
        return {**scores, DISAGREEMENT.name: spread}

    def score_nodes(self, steps: Array, report: Report, view: View) -> dict[str, Array]:
        fields = {PREDICTION_ERROR.name: report.prediction_error, THRESHOLD.name: report.threshold}
        return {name: values[..., 0] for name, values in fields.items() if values is not None}

    def present(self, estimate: Array) -> Array:
        return self._inner.present(estimate)
