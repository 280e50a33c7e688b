"""From the trials' statistics to curves and figures, including the verdict on divergence."""

import platform
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from itertools import chain
from typing import Any

import numpy as np

from sensornet.algorithms import Algorithm
from sensornet.algorithms.search.base import Search
from sensornet.analysis.check import NO_OPTIMUM
from sensornet.analysis.step_limits import divergence_cause
from sensornet.errors import listed
from sensornet.metrics import BYTES_SENT, EVALUATIONS, MSD, Metric
from sensornet.network.graph import Graph
from sensornet.problems.cost import Cost
from sensornet.problems.cost_world import CostProblem
from sensornet.results.divergence import is_sampler, setback, sound_points
from sensornet.results.intervals import dominant_trials, ends_of, interval_of, student
from sensornet.results.outcome import Curves, Outcome
from sensornet.results.status import AlgorithmSummary, State, Summary
from sensornet.results.trial_stats import AlgorithmStats, TrialStats, recorded_steps, tail_start
from sensornet.scenario.model import Scenario

_EMPTY = AlgorithmStats(0, {}, {}, {}, {}, None, None, overflowed=False)


class Summariser:
    def __init__(
        self,
        scenario: Scenario,
        engine: str,
        graph: Graph,
        warnings: Sequence[str],
        truth_known: bool = True,
    ) -> None:
        """`warnings` are those about the scenario, which were known before it ran."""
        self.warnings = list(warnings)
        self._scenario, self._engine, self._graph = scenario, engine, graph
        self._steps = recorded_steps(scenario.steps)
        self._settings = scenario.model_dump(exclude_none=True)
        self._setup = scenario.describe(truth_known)
        self._metrics = scenario.metrics(truth_known)
        self._figures = tuple(metric for metric in self._metrics if metric.component is None)

    def outcome(
        self, stats: TrialStats | None, state: State, seconds: float, error: str | None = None
    ) -> Outcome:
        scenario = self._scenario
        stats = stats or TrialStats(0, 0.0, [_EMPTY] * len(scenario.algorithms), {})
        curves, algorithms, warnings = {}, {}, list(self.warnings)
        for algorithm, measured in zip(scenario.algorithms, stats.algorithms, strict=True):
            label = algorithm.label
            curves[label], algorithms[label] = self._judge(algorithm, measured, stats, state)
            found = self._warnings_on(algorithm, measured, algorithms[label])
            found = chain(found, _dominance(curves[label], self._figures))
            warnings += [f"{label}: {warning}" for warning in found]
        # It may be a later trial's optimum that was not found.
        has_none = any(m.endings and MSD.name not in m.mean for m in stats.algorithms)
        if has_none and isinstance(scenario.problem, CostProblem) and MSD in self._metrics:
            warnings = list(dict.fromkeys([*warnings, NO_OPTIMUM]))
        if state == "finished" and any(a.status == "diverged" for a in algorithms.values()):
            state = "diverged"
        points = max(measured.points for measured in stats.algorithms)
        overview = Summary(
            name=scenario.name,
            setup=self._setup,
            status=state,
            engine=self._engine,
            steps=scenario.steps,
            trials=scenario.trials,
            steps_done=int(self._steps[points - 1]) if points else 0,
            trials_done=stats.trials,
            seconds=round(seconds, 3),
            error=error,
            warnings=warnings,
            metrics=self._metrics,
            problem=stats.facts,
            algorithms=algorithms,
            versions=library_versions(),
        )
        return _with_differences(Outcome(overview, self._settings, self._graph, curves))

    def _judge(
        self, algorithm: Algorithm, measured: AlgorithmStats, stats: TrialStats, state: State
    ) -> tuple[Curves, AlgorithmSummary]:
        figures: dict[str, Any] = {"status": state, "kind": algorithm.kind}
        points = measured.points
        if measured.overflowed or stats.progress == 1:
            # An early blow-up that a decaying step size recovers from does not count.
            errors = [metric for metric in self._figures if metric.power and not metric.beside]
            sound = sound_points(algorithm, measured, errors)
            if measured.overflowed or not sound[-1]:
                onset = int(np.flatnonzero(sound).max(initial=-1)) + 1
                points = min(points, onset + 1)
                measured = replace(measured, nodes={}, estimate=None, support=None, each=None)
                figures["status"] = "diverged"
                figures["diverged_at"] = int(self._steps[onset])
                figures["cause"] = self._cause(algorithm)
        curves = self._curves(measured, points, stats.trials)
        if points:
            figures |= {name: round(values[-1]) for name, values in curves.counts.items()}
        if measured.estimate is not None:
            figures |= _levels(curves, self._figures)
            figures |= {name: values.tolist() for name, values in measured.conclusions.items()}
            if stats.progress == 1:
                figures |= _convergence(figures, self._figures)
            figures["estimate"] = measured.estimate.tolist()
            if measured.suspects is not None:
                figures["suspect_nodes"] = measured.suspects.tolist()
            endings = measured.endings
            if endings and endings.are_apart and not is_sampler(algorithm):
                figures |= {"estimate": endings.best.tolist(), "estimate_trial": endings.best_trial}
        return curves, AlgorithmSummary(**figures)

    def _cause(self, algorithm: Algorithm) -> str:
        cause = divergence_cause(algorithm, self._scenario.problem)
        if any(warning.startswith(f"{algorithm.label}: needs ") for warning in self.warnings):
            return f"the scenario lacks what it needs, or {cause}"
        return cause

    def _warnings_on(
        self, algorithm: Algorithm, measured: AlgorithmStats, entry: AlgorithmSummary
    ) -> Iterator[str]:
        """What only the run could show."""
        if entry.status == "diverged":
            yield f"diverged at step {entry.diverged_at}: {entry.cause}"
            return
        if entry.converged is False:
            yield f"has not converged: {entry.cause}"
        if measured.endings is None:
            return
        problem = self._scenario.problem
        if worse := setback(algorithm, measured, self._figures[0]):
            yield f"{worse}; {self._cause(algorithm)}"
        # Trials that each drew an answer of their own are apart with good reason.
        error = measured.mean[MSD.name][-1] if MSD.name in measured.mean else np.inf
        is_stuck = issubclass(problem.provides, Cost) and 2 * error > measured.endings.spread
        if entry.estimate_trial is not None and is_stuck:
            yield (
                "the trials ended at different points, so `estimate` is not their mean but that "
                f"of trial {entry.estimate_trial}"
            )
        budget, spent = getattr(algorithm, "budget", None), entry.figure(EVALUATIONS)
        if isinstance(algorithm, Search) and budget and spent and spent < 0.95 * budget:
            yield f"spent only {spent:,.0f} of its budget of {budget:,}; give it more steps"

    def _curves(self, measured: AlgorithmStats, points: int, trials: int) -> Curves:
        variances, each = measured.variance if trials > 1 else {}, measured.each
        return Curves(
            self._steps[:points],
            {name: values[:points] for name, values in measured.mean.items()},
            {name: np.sqrt(values[:points] / (trials - 1)) for name, values in variances.items()},
            {name: values[:points] for name, values in measured.counts.items()},
            {
                name: total / np.where(share > 0, share, np.nan)
                for name, (total, share) in measured.nodes.items()
            },
            measured.support,
            trials={"trial": each.numbers, **each.figures} if each and each.figures else {},
            estimates=each.estimates if each else None,
            samples=each.samples if each else None,
        )


def _levels(curves: Curves, metrics: tuple[Metric, ...]) -> dict[str, Any]:
    late = curves.steps >= tail_start(int(curves.steps[-1]))
    levels = {
        metric: curves.mean[metric.name][-1 if metric.final else late].mean()
        for metric in metrics
        if metric.name in curves.mean
    }
    figures: dict[str, Any] = {}
    for metric, level in levels.items():
        figures[metric.key] = float(metric.shown(level))
        if len(values := curves.trials.get(metric.name, np.empty(0))) > 1:
            figures[metric.interval_key] = interval_of(metric, values)
    if len(sent := curves.trials.get(BYTES_SENT.name, np.empty(0))) > 1:
        figures[BYTES_SENT.interval_key] = [max(round(e), 0) for e in interval_of(BYTES_SENT, sent)]
    lead = metrics[0]
    if lead.power and lead in levels:
        mean, level = curves.mean[lead.name], 2 * levels[lead]
        figures["settling_step"] = curves.first_step(mean <= level)
        if lead.interval_key in figures:
            reach = student(len(curves.trials["trial"]) - 1) * curves.stderr[lead.name]
            edges = ends_of(lead, mean, reach)
            ends = (curves.first_step(edge <= lead.shown(level)) for edge in edges)
            figures["settling_step_interval"] = [end or int(curves.steps[-1]) for end in ends]
    return figures


def _with_differences(outcome: Outcome) -> Outcome:
    """Each algorithm's leading figure minus that of the first algorithm."""
    lead, entries = outcome.metric(), outcome.overview.algorithms
    baseline, *others = entries
    for label in others:
        gap = outcome.minus(label, outcome, baseline, lead)
        if gap and gap.low is not None:
            key = lead.difference_key
            entries[label] = entries[label].model_copy(
                update={key: gap.value, f"{key}_interval": [gap.low, gap.high]}
            )
    return outcome


def _dominance(curves: Curves, metrics: tuple[Metric, ...]) -> Iterator[str]:
    lead = next((metric for metric in metrics if metric.name in curves.trials), None)
    if lead is None:
        return
    values = curves.trials[lead.name]
    if len(few := dominant_trials(lead, values)):
        numbers = listed([str(number) for number in curves.trials["trial"][few]], 5)
        yield (
            f"{len(few):,} of {len(values):,} trials ({numbers}) "
            f"{'makes' if len(few) == 1 else 'make'} {values[few].sum() / values.sum():.0%} of the "
            f"mean {lead.name}, so its interval is unsure; the median {lead.key} is "
            f"{lead.shown(np.asarray(np.median(values))):.3g}"
        )


def _convergence(figures: dict[str, Any], metrics: tuple[Metric, ...]) -> dict[str, Any]:
    """The verdict on an iteration whose answer is of no use until it has converged."""
    for metric in metrics:
        if metric.enough is not None and metric.key in figures:
            if figures[metric.key] <= metric.enough:
                return {"converged": True}
            cause = f"{metric.key} is still above {metric.enough:g}; give it more steps"
            cause += ", or a lower relaxation if the estimates keep swinging"
            return {"converged": False, "cause": cause}
    return {}


@cache
def library_versions() -> dict[str, str]:
    libraries = ("sensornet-sim", "numpy", "scipy", "networkx", "pydantic")
    return {"python": platform.python_version(), **{name: version(name) for name in libraries}}
