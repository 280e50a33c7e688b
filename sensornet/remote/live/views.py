"""From a live run's log to the outcome and the node table that every view shows."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sensornet.analysis.step_limits import divergence_cause
from sensornet.core.arrays import Array
from sensornet.core.node_ids import format_ids
from sensornet.core.wall_time import local_time
from sensornet.engines.counts import MessageCounts
from sensornet.metrics import PREDICTION_ERROR, THRESHOLD, decibels
from sensornet.network.graph import Graph
from sensornet.remote.live.frames import Answer
from sensornet.remote.live.log import LiveLog
from sensornet.remote.live.timeline import Timeline
from sensornet.results.outcome import Curves, Outcome
from sensornet.results.status import HIT, AlgorithmSummary, Estimate, Health, State, Summary
from sensornet.results.summariser import library_versions
from sensornet.scenario.model import Scenario

# A divergence is warned of for this long.
_WARNING_SECONDS = 86400


class LiveViews:
    def __init__(self, scenario: Scenario, graph: Graph, log: LiveLog, warnings: list[str]) -> None:
        self._scenario, self._graph, self._log, self._warnings = scenario, graph, log, warnings
        self._settings = scenario.model_dump(exclude_none=True)

    def outcome(
        self, timeline: Timeline, state: State, healths: Sequence[Health], **facts: Any
    ) -> Outcome:
        """Its curves are those of `timeline`. Its figures always cover the recent past."""
        scenario, log = self._scenario, self._log
        curves = {label: self._curves(timeline, label) for label in scenario.labels}
        recent = (
            curves if timeline is log.recent else {k: self._curves(log.recent, k) for k in curves}
        )
        summary = Summary(
            name=scenario.name,
            setup=scenario.describe(),
            status=state,
            engine="agents",
            steps=log.readings,
            trials=1,
            steps_done=log.readings,
            trials_done=1,
            seconds=round(max(time.time() - log.started, 0), 3),
            warnings=self._warnings + self._run_warnings(),
            metrics=scenario.metrics(),
            problem={},
            algorithms={
                a.label: self._summary(a.label, a.kind, recent[a.label], state, healths)
                for a in scenario.algorithms
            },
            versions=library_versions(),
            disturbed=bool(log.faults),
            faults=log.faults or None,
            started=log.started,
            lines_skipped=sum(node.lines_skipped for node in log.nodes.values()),
            **facts,
        )
        return Outcome(summary, self._settings, self._graph, curves)

    def node(self, node: int, is_there: bool) -> dict[str, Any]:
        """Fields of its `NodeStatus`."""
        if (entry := self._log.nodes.get(node)) is None:
            return {}
        report = entry.report
        return {
            "direct": report.direct if is_there else [],
            "time": report.time,
            "reading": report.reading,
            "readings": entry.readings,
            "lines_skipped": entry.lines_skipped,
            "trouble": report.trouble,
            "algorithms": {label: _own_figures(a) for label, a in report.answers.items()},
        }

    def estimates(self) -> list[Estimate]:
        return [
            Estimate(
                time=self._log.nodes[node].report.time,
                node=node,
                algorithm=label,
                reading=self._log.nodes[node].report.reading,
                prediction=answer.prediction,
                estimate=answer.estimate,
            )
            for label in self._scenario.labels
            for node, answer in self._answers(label).items()
        ]

    def claims(self, label: str) -> Array | None:
        """The components that each node believes it sees, (node, L)."""
        rows = {n: a.support for n, a in self._answers(label).items() if a.support is not None}
        if not rows:
            return None
        claimed = np.zeros((self._graph.nodes, self._scenario.problem.dimension), np.uint8)
        claimed[list(rows)] = list(rows.values())
        return claimed

    def _answers(self, label: str) -> Mapping[int, Answer]:
        reports = ((node, entry.report) for node, entry in sorted(self._log.nodes.items()))
        return {
            node: report.answers[label]
            for node, report in reports
            if label in report.answers and node < self._graph.nodes
        }

    def _curves(self, timeline: Timeline, label: str) -> Curves:
        times, steps, means = timeline.curves(label, PREDICTION_ERROR.name)
        errors, claimed = np.full(self._graph.nodes, np.nan), self.claims(label)
        estimates = np.full((1, self._graph.nodes, self._scenario.problem.dimension), np.nan)
        for node, answer in self._answers(label).items():
            errors[node] = np.nan if answer.error is None else answer.error
            estimates[0, node] = answer.estimate
        support = None if claimed is None else claimed * np.uint8(HIT)
        nodes = {PREDICTION_ERROR.name: errors}
        return Curves(steps, means, {}, {}, nodes, support, times, estimates=estimates)

    def _summary(
        self, label: str, kind: str, recent: Curves, state: State, healths: Sequence[Health]
    ) -> AlgorithmSummary:
        totals, answers = self._log.totals.get(label, Counter[str]()), self._answers(label)
        figures: dict[str, Any] = {name: totals.get(name, 0) for name in MessageCounts._fields}
        missed = min(figures["messages_missed"], figures["messages_delivered"])
        figures["messages_delivered"] -= missed
        for metric in self._scenario.metrics():
            if len(values := recent.mean.get(metric.name, ())):
                late = np.array(np.mean(values[-max(1, len(values) // 10) :]))
                figures[metric.key] = float(metric.shown(late))
        there = [a for node, a in answers.items() if healths[node] in ("up", "stale")]
        if chosen := there or list(answers.values()):
            figures["estimate"] = np.mean([answer.estimate for answer in chosen], axis=0).tolist()
        if suspects := [node for node, answer in answers.items() if answer.is_suspect]:
            figures["suspect_nodes"] = suspects
        return AlgorithmSummary(status=state, kind=kind, **figures)

    def _run_warnings(self) -> list[str]:
        found, nodes = [], self._log.nodes
        for algorithm in self._scenario.algorithms:
            times = {n: entry.restarted_at.get(algorithm.label, 0) for n, entry in nodes.items()}
            if recent := [n for n, at in times.items() if at > time.time() - _WARNING_SECONDS]:
                found.append(
                    f"{algorithm.label}: diverged and started afresh at nodes {format_ids(recent)} "
                    f"on {local_time(max(times.values()))[:10]}; "
                    + divergence_cause(algorithm, self._scenario.problem)
                )
        return found


def _own_figures(answer: Answer) -> dict[str, float]:
    figures = {
        "prediction": answer.prediction,
        PREDICTION_ERROR.key: None if answer.error is None else decibels(np.array(answer.error)),
        THRESHOLD.key: answer.threshold,
    }
    return {key: float(value) for key, value in figures.items() if value is not None}
