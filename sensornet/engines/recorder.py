"""Scores the nodes' reports as a run goes."""

from collections.abc import Callable, Mapping, Sequence

from sensornet.algorithms import Report
from sensornet.core.arrays import Array
from sensornet.engines.algorithm_recorder import AlgorithmRecorder
from sensornet.engines.channel import Channel
from sensornet.engines.lock_step_channel import IdealChannel
from sensornet.results.glance import Glance
from sensornet.results.trial_stats import TrialStats, recorded_steps
from sensornet.scenario.drawn import DrawnScenario


class Recorder:
    """Keeps every algorithm's curves, and drops from `active` those that overflow."""

    def __init__(self, drawn: DrawnScenario) -> None:
        self._drawn = drawn
        steps = recorded_steps(drawn.scenario.steps)
        self._due = set(steps.tolist())
        self._algorithms = [AlgorithmRecorder(drawn, a, steps) for a in drawn.scenario.algorithms]
        self._alive: Array | None = None
        self.step = 0
        self._glance_at = 0
        self.glance: Glance | None = None
        self.active = list(range(len(self._algorithms)))

    def is_due(self, step: int) -> bool:
        """Whether it needs the reports of this step."""
        if self._glance_at < 0:
            self._glance_at = step
        return step in self._due or step == self._glance_at

    def ask_for_glance(self) -> None:
        """Have the next step scored for `glance`, even if the curves have no point for it."""
        if self._glance_at <= self.step:
            self._glance_at = -1

    def end_step(
        self,
        step: int,
        reports: Mapping[int, Report],
        channels: Sequence[Channel | IdealChannel],
        reporting: Array | None,
    ) -> None:
        """Score the step if it is due. Only the nodes that are `reporting`, and alive, count."""
        self.step = step
        if step not in self._due and step != self._glance_at:
            return
        alive = self._counted(step, reporting)
        if step not in self._due:
            labels = self._drawn.scenario.labels
            self.glance = Glance(
                step,
                {labels[i]: self._algorithms[i].score(step, reports[i], alive) for i in reports},
                {labels[i]: channels[i].counts._asdict() for i in reports},
            )
            return
        for index in self.active:
            algorithm = self._algorithms[index]
            algorithm.record(reports[index], channels[index].counts, alive)
            if step == self._drawn.scenario.steps:
                algorithm.bytes_by_trial = channels[index].bytes_by_trial()
            if algorithm.overflowed:
                self.active = [other for other in self.active if other != index]

    def stats(self) -> TrialStats:
        algorithms = [algorithm.stats() for algorithm in self._algorithms]
        self.active = [index for index in self.active if not algorithms[index].overflowed]
        progress = self.step / self._drawn.scenario.steps if self.active else 1.0
        world, trials = self._drawn.world, len(self._drawn.trials)
        return TrialStats(trials, progress, algorithms, world.facts())

    def _counted(self, step: int, reporting: Array | None) -> Array | None:
        """The same object while the same nodes count, so that steps can be scored in blocks."""
        scripted = self._drawn.faults.scored(step)
        if reporting is None or reporting.all():
            return scripted
        has_both = scripted is not None and (reporting & scripted).any()
        alive = reporting & scripted if has_both else reporting
        if self._alive is None or (self._alive != alive).any():
            self._alive = alive.copy()
        return self._alive


Gate = Callable[[Recorder], bool]
"""Is called after each step, and says whether to go on."""
