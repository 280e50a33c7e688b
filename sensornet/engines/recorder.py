"""Scores the nodes' reports as a run goes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sensornet.algorithms import Algorithm, Report
from sensornet.arrays import Array
from sensornet.engines.setting import Setting
from sensornet.engines.survivors import living, score_alive
from sensornet.metrics import DISAGREEMENT
from sensornet.tally import Named, Tally, Track, recorded_steps, tail_start

COUNTS = (
    "messages_sent",
    "messages_delivered",
    "messages_lost",
    "messages_missed",
    "messages_saved",
    "bytes_sent",
)

# Far beyond any valid scenario's scale, and still small enough to square.
_OVERFLOW = 1e130
# Small networks are scored many steps at a time, to spread numpy's cost per call.
_BLOCK_VALUES = 2**16


class Recorder:
    """Keeps a `Logbook` per algorithm, and drops those that overflow from `active`."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        steps = recorded_steps(setting.scenario.steps)
        self.logbooks = [Logbook(setting, a, steps) for a in setting.scenario.algorithms]

    @property
    def active(self) -> list[int]:
        return [index for index, logbook in enumerate(self.logbooks) if not logbook.overflowed]

    def tally(self) -> Tally:
        tracks = [logbook.track() for logbook in self.logbooks]
        steps, world = self._setting.scenario.steps, self._setting.world
        step = min((self.logbooks[index].step for index in self.active), default=steps)
        return Tally(
            len(self._setting.trials), step / steps, tracks, world.ceiling(), world.facts()
        )


class Logbook:
    """One algorithm's curves. For each step in turn, call `count`, then `record` if `is_due`."""

    def __init__(self, setting: Setting, algorithm: Algorithm, steps: Array) -> None:
        self._world, self._view, self._steps = setting.world, algorithm.view, steps
        self._traffic = setting.traffic[algorithm.contact]
        self._trials = len(setting.trials)
        self._tail = tail_start(setting.scenario.steps)
        self._has_one_opinion = algorithm.contact == "everyone" or setting.wiring.rows == 1
        values = setting.wiring.size * setting.scenario.problem.dimension
        self._block = min(64, _BLOCK_VALUES // values) if 4 * values <= _BLOCK_VALUES else 1
        self._due = set(steps.tolist())
        self._totals: tuple[float, ...] = (0,) * len(COUNTS)
        self._counts = np.empty((len(steps), len(COUNTS)))
        self._pending: list[Report] = []
        self._latest: Report | None = None
        self._alive: Array | None = None
        self._points = 0
        self._mean: Named = {}
        self._variance: Named = {}
        self._node_sums: Named = {}
        self._node_points: Named = {}
        self._algorithm, self._plan = algorithm, setting.plan
        metrics = setting.scenario.problem.all_metrics()
        self._components = {m.name: m.component for m in metrics if m.component is not None}
        self._finals = {metric.name for metric in metrics if metric.final}
        # Theory takes it that all nodes keep in step.
        self._has_theory = setting.scenario.clock.mode != "free"
        self._predictions = _sound(algorithm.predict(self._plan, steps)) if self._has_theory else {}
        self.step = 0
        self.overflowed = False

    def count(self, step: int, payload: float, counts: Sequence[int] | None = None) -> None:
        """Count the step's messages of `payload` bytes.

        `counts` replaces the link model's: due, sent, delivered, and missed by a real network.
        """
        totals = self._totals
        due, sent, delivered, missed = counts or (*self._traffic.at(step).counts, 0)
        self._totals = (
            totals[0] + sent,
            totals[1] + delivered,
            totals[2] + sent - delivered - missed,
            totals[3] + missed,
            totals[4] + due - sent,
            totals[5] + sent * payload,
        )
        self.step = step

    @property
    def is_due(self) -> bool:
        return self.step in self._due

    def record(self, report: Report, alive: Array | None = None) -> None:
        """Take a report with leading axes (trial, node). Only nodes that are `alive` count."""
        if alive is not self._alive:
            self._flush()
            self._alive = alive
        self._counts[self._points + len(self._pending)] = self._totals
        self._pending.append(report)
        if len(self._pending) >= self._block:
            self._flush()

    def _flush(self) -> None:
        reports, self._pending = self._pending, []
        if not reports:
            return
        steps = self._steps[self._points : self._points + len(reports)]
        block = stack_reports(reports)
        scores = score_alive(self._world, steps, block, self._view, self._alive)
        if self._has_one_opinion:
            scores.pop(DISAGREEMENT.name, None)
        if self._components:
            centre = living(block.estimate, self._alive).mean(axis=-2)
            scores |= {name: centre[..., index] for name, index in self._components.items()}
        table = np.array(list(scores.values()))
        sound = (abs(table) < _OVERFLOW).all(axis=(0, 2))
        self.overflowed = not sound.all()
        good = int(sound.argmin()) if self.overflowed else len(reports)
        table = table[:, :good]
        mean = table.sum(axis=2) / self._trials
        deviation = table - mean[..., None]
        variance = np.vecdot(deviation, deviation) / self._trials
        if not self._mean:
            self._mean = {name: np.empty(len(self._steps)) for name in scores}
            self._variance = {name: np.empty(len(self._steps)) for name in scores}
        span = slice(self._points, self._points + good)
        for row, name in enumerate(scores):
            self._mean[name][span], self._variance[name][span] = mean[row], variance[row]
        self._points += good
        self._latest = None if self.overflowed else reports[-1]
        if steps[-1] >= self._tail and not self.overflowed:
            late = steps >= self._tail
            for name, values in self._score_nodes(steps, block).items():
                known = ~np.isnan(values[late])
                total = values[late].sum(axis=0, where=known)
                self._node_sums[name] = self._node_sums.get(name, 0) + total
                self._node_points[name] = self._node_points.get(name, 0) + known.sum(axis=0)

    def _score_nodes(self, steps: Array, block: Report) -> Named:
        scores = self._world.score_nodes(steps, block, self._view)
        if self._alive is None:
            return scores
        return {name: np.where(self._alive, values, np.nan) for name, values in scores.items()}

    def track(self) -> Track:
        self._flush()
        points, report = self._points, self._latest
        nodes: Named = {}
        conclusions: Named = {}
        estimate = support = None
        if report is not None:
            steps = self._steps[points - 1 : points]
            nodes = self._node_means(steps, report)
            estimate = self._world.present(living(report.estimate, self._alive).mean(axis=(0, 1)))
            survivors = report._replace(estimate=living(report.estimate, self._alive))
            if self._has_theory:
                conclusions = self._algorithm.conclude(self._plan, int(steps[0]), survivors)
            conclusions |= self._world.conclude(report)
            observed = self._world.observed(int(steps[0]), self._view)
            if report.support is not None and observed is not None:
                support = (2 * observed + report.support[0]).astype(np.uint8)
        counts = self._counts[:points] / self._trials
        return Track(
            points,
            {name: values[:points] for name, values in (self._mean | self._predictions).items()},
            {name: values[:points] for name, values in self._variance.items()},
            dict(zip(COUNTS, counts.T, strict=True)),
            nodes,
            estimate,
            support,
            self.overflowed,
            _sound(conclusions),
        )

    def _node_means(self, steps: Array, latest: Report) -> Named:
        """In the form of `Track.nodes`."""
        scores = self._score_nodes(steps, stack_reports([latest]))
        values = {name: score[0] for name, score in scores.items()}
        for name in self._node_sums.keys() - self._finals:
            points = self._node_points[name]
            values[name] = self._node_sums[name] / np.where(points > 0, points, np.nan)
        if self._alive is not None:
            values = {name: np.where(self._alive, v, np.nan) for name, v in values.items()}
        return {
            name: np.stack([np.where(np.isnan(v), 0, v).mean(axis=0), 1 - np.isnan(v).mean(axis=0)])
            for name, v in values.items()
        }


def _sound(figures: Named) -> Named:
    return {name: values for name, values in figures.items() if (abs(values) < _OVERFLOW).all()}


def stack_reports(reports: list[Report]) -> Report:
    """One report with a new first axis."""
    fields: list[Any] = [
        None if parts[0] is None else parts[0][None] if len(parts) == 1 else np.array(parts)
        for parts in zip(*reports, strict=True)
    ]
    return Report(*fields)
