"""Scores one algorithm's reports, and makes its statistics of them."""

from array import array
from functools import cached_property

import numpy as np

from sensornet.algorithms import Algorithm, Report
from sensornet.analysis.predictions import final_figures, predicted_curves
from sensornet.core.arrays import Array
from sensornet.engines.chains import ChainRecorder
from sensornet.engines.counts import MessageCounts
from sensornet.engines.ends import endings, scores_at_start
from sensornet.engines.reports import stack, stack_reports
from sensornet.engines.sums import CurveSums, NodeSums
from sensornet.engines.survivors import living, score_alive
from sensornet.metrics import BYTES_SENT, DISAGREEMENT, MSD, PREDICTION_ERROR, squared_norm
from sensornet.results.divergence import is_sampler
from sensornet.results.trial_stats import (
    AlgorithmStats,
    EachTrial,
    Endings,
    Named,
    first_trials,
    tail_start,
)
from sensornet.scenario.drawn import DrawnScenario
from sensornet.scenario.lead_only import LeadOnly

# Far beyond any valid scenario's scale, and still small enough to square.
_OVERFLOW = 1e130
# Several steps are scored at a time, to spread numpy's cost per call. This many of all the
# algorithms' values can wait for that in the processor's cache.
_BLOCK_VALUES = 2**17


class AlgorithmRecorder:
    """One algorithm's curves."""

    def __init__(self, drawn: DrawnScenario, algorithm: Algorithm, steps: Array) -> None:
        self._drawn, self._algorithm, self._steps = drawn, algorithm, steps
        self._world, self._view, self._trials = drawn.world, algorithm.view, len(drawn.trials)
        self._is_late = steps >= tail_start(drawn.scenario.steps)
        self._early_points = int(np.count_nonzero(~self._is_late))
        self._must_agree = algorithm.contact == "everyone" or drawn.network.size == 1
        values = drawn.index.size * drawn.problem.dimension * len(drawn.scenario.algorithms)
        self._block = min(64, _BLOCK_VALUES // values) if 4 * values <= _BLOCK_VALUES else 1
        self._counts = array("d")
        self._pending: list[Report] = []
        self._latest: Report | None = None
        self._scored: tuple[int, Report] | None = None
        """The last step that was scored, and its report, even if that overflowed."""
        self._before_tail: Array | None = None
        self._endings: Endings | None = None
        self._alive: Array | None = None
        metrics = drawn.scenario.metrics(drawn.truth_known)
        self._components = {m.name: m.component for m in metrics if m.component is not None}
        self._finals = {metric.name for metric in metrics if metric.final}
        self._curves, self._nodes = CurveSums(self._is_late, self._finals), NodeSums()
        self._is_lead_only = isinstance(drawn.scenario, LeadOnly)
        self._can_skip = self._is_lead_only and metrics[0] == MSD
        self._first_msd: float | None = None
        keeps_chain = is_sampler(algorithm) and not self._is_lead_only
        self._chain = ChainRecorder(drawn, len(steps)) if keeps_chain else None
        self._predictions = _sound(predicted_curves(drawn, algorithm, steps))
        self.overflowed = False
        self.bytes_by_trial: Array | None = None
        """Set at the last step."""

    def record(self, report: Report, counts: MessageCounts, alive: Array | None) -> None:
        """Take the next point's report, with leading axes (trial, node)."""
        if alive is not self._alive:
            self._flush()
            self._alive = alive
            if self.overflowed:
                return
        last = self._pending[-1] if self._pending else self._latest
        self._counts.extend(counts)
        self._pending.append(self._world.fill_gaps(report, last, alive))
        if self._chain:
            self._chain.record(report)
        if len(self._pending) >= self._block:
            self._flush()

    def score(self, step: int, report: Report, alive: Array | None) -> dict[str, float]:
        """Without a point in the curves."""
        block = stack_reports([self._world.fill_gaps(report, self._latest, alive)])
        scores = score_alive(self._world, np.array([step]), block, self._view, alive)
        return {name: float(values.mean()) for name, values in scores.items()}

    def _flush(self) -> None:
        reports, self._pending = self._pending, []
        if not reports:
            return
        span = slice(self._curves.points, self._curves.points + len(reports))
        if self._can_skip and self._record_msd_alone(span, reports):
            return
        steps, block = self._steps[span], stack_reports(reports)
        scores = self._score_block(steps, block)
        table = np.array(list(scores.values()))
        if not abs(table).max() < _OVERFLOW:
            self.overflowed = True
            table = table[:, : (abs(table) < _OVERFLOW).all(axis=(0, 2)).argmin()]
        self._curves.add(tuple(scores), table)
        self._latest = None if self.overflowed else reports[-1]
        self._scored = int(steps[-1]), reports[-1]
        if not span.start and MSD.name in scores:
            self._first_msd = scores[MSD.name][0].mean()
        if self.overflowed or span.stop < self._early_points:
            return
        if span.start < self._early_points:
            self._before_tail = self._centre(reports[self._early_points - 1 - span.start])
        if span.stop > self._early_points and not self._is_lead_only:
            self._nodes.add(self._score_nodes(steps, block), self._is_late[span])
        if span.stop == len(self._steps):
            last = self._centre(reports[-1])
            earlier = 0 * last if self._before_tail is None else self._before_tail
            final = {name: values[-1] for name, values in scores.items()}
            self._endings = endings(self._drawn, earlier, last, final)

    def _score_block(self, steps: Array, block: Report) -> Named:
        """Every curve, each (S, trial)."""
        scores = score_alive(self._world, steps, block, self._view, self._alive)
        for name, values in self._own(block).items():
            scores[name] = living(values[..., None], self._alive).mean(axis=(-2, -1))
        if self._must_agree:
            scores.pop(DISAGREEMENT.name, None)
        if self._components:
            centre = self._centre(block)
            scores |= {name: centre[..., index] for name, index in self._components.items()}
        return scores

    def _record_msd_alone(self, span: slice, reports: list[Report]) -> bool:
        """Whether that was enough. It leaves the other curves at 0 for these points."""
        if span.stop >= self._early_points or self._alive is not None or self._first_msd is None:
            return False
        if (answer := self._world.answer(self._steps[span])) is None:
            return False
        errors = stack([report.estimate for report in reports]) - answer
        msd = squared_norm(errors.reshape(1, len(reports), self._trials, -1)) / errors.shape[-2]
        # The step at which a run diverges is judged by all of its curves. The rule for that
        # needs a rise of 1e4 or more, so a tenfold rise in any trial is an early enough sign.
        if not msd.max() <= 10 * self._first_msd:
            return False
        self._curves.add((MSD.name,), msd)
        self._latest = reports[-1]
        return True

    def _own(self, block: Report) -> Named:
        """The algorithm's own metrics, each (S, trial, node)."""
        if block.measured is None:
            return {}
        return {m.name: block.measured[..., k] for k, m in enumerate(self._algorithm.all_metrics())}

    def _centre(self, report: Report) -> Array:
        return np.asarray(living(report.estimate, self._alive).mean(axis=-2))

    @cached_property
    def _at_start(self) -> dict[str, float]:
        assert self._scored is not None
        errors = self._curves.means().get(PREDICTION_ERROR.name)
        return scores_at_start(self._drawn, self._view, *self._scored, errors)

    def _score_nodes(self, steps: Array, block: Report) -> Named:
        scores = self._world.score_nodes(steps, block, self._view) | self._own(block)
        if self._alive is None:
            return scores
        return {name: np.where(self._alive, values, np.nan) for name, values in scores.items()}

    def stats(self) -> AlgorithmStats:
        self._flush()
        points, report = self._curves.points, self._latest
        nodes: Named = {}
        conclusions: Named = {}
        estimate = support = suspects = None
        if report is not None:
            steps = self._steps[points - 1 : points]
            nodes = {} if self._is_lead_only else self._node_means(steps, report)
            estimate = self._world.present(living(report.estimate, self._alive).mean(axis=(0, 1)))
            survivors = report._replace(estimate=living(report.estimate, self._alive))
            conclusions = final_figures(self._drawn, self._algorithm, int(steps[0]), survivors)
            conclusions |= self._world.conclude(report)
            observed = self._world.observed(int(steps[0]), self._view)
            if report.support is not None and observed is not None:
                support = (2 * observed + report.support[0]).astype(np.uint8)
            if report.suspect is not None:
                suspects = np.flatnonzero(report.suspect[0])
        counts = (
            np.array(self._counts).reshape(-1, len(MessageCounts._fields))[:points] / self._trials
        )
        predictions = {name: values[:points] for name, values in self._predictions.items()}
        return AlgorithmStats(
            points,
            self._curves.means() | predictions,
            self._curves.variances(),
            dict(zip(MessageCounts._fields, counts.T, strict=True)),
            nodes,
            estimate,
            support,
            self.overflowed,
            _sound(conclusions),
            self._at_start if self.overflowed or self._endings else {},
            self._endings,
            suspects,
            None if report is None else self._each_trial(report),
        )

    def _each_trial(self, latest: Report) -> EachTrial:
        trials = self._drawn.trials
        figures = {k: v for k, v in self._curves.figures().items() if k not in self._components}
        if self.bytes_by_trial is not None:
            figures[BYTES_SENT.name] = self.bytes_by_trial
        estimates = samples = None
        if not self._is_lead_only:
            kept = latest.estimate[: first_trials(trials, latest.estimate[0].size)]
            is_alive = True if self._alive is None else self._alive[:, None]
            estimates = np.where(is_alive, self._world.present(kept), np.nan)
        if self._chain:
            samples = self._world.present(self._chain.samples())
        return EachTrial(np.array(trials), figures, estimates, samples)

    def _node_means(self, steps: Array, latest: Report) -> Named:
        """In the form of `AlgorithmStats.nodes`."""
        scores = self._score_nodes(steps, stack_reports([latest]))
        values = {name: score[0] for name, score in scores.items()}
        values |= {k: v for k, v in self._nodes.means().items() if k not in self._finals}
        if self._alive is not None:
            values = {name: np.where(self._alive, v, np.nan) for name, v in values.items()}
        return {
            name: np.stack([np.where(np.isnan(v), 0, v).mean(axis=0), 1 - np.isnan(v).mean(axis=0)])
            for name, v in values.items()
        }


def _sound(figures: Named) -> Named:
    return {name: values for name, values in figures.items() if (abs(values) < _OVERFLOW).all()}
