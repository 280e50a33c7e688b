"""One run of a scenario, on this machine or a cluster."""

import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

lazy import joblib

from sensornet.engines.agents import simulate_agents
from sensornet.engines.batch_nodes import simulate_batch
from sensornet.errors import InputError, suggest
from sensornet.execution.checkpoint import Checkpoint
from sensornet.execution.chunks import Trials, so_far, split_trials
from sensornet.execution.dask_executor import DaskExecutor
from sensornet.execution.engine_check import examine
from sensornet.execution.executors import Executor, ProcessExecutor, Task
from sensornet.execution.fingerprint import fingerprint
from sensornet.execution.job import Job
from sensornet.execution.memory import trials_that_fit
from sensornet.execution.step_gate import check_pace
from sensornet.results.outcome import Outcome
from sensornet.results.status import State, Status
from sensornet.results.summariser import Summariser
from sensornet.results.trial_stats import TrialStats
from sensornet.scenario.model import Scenario
from sensornet.scenario.plugin_code import plugin_code

Engine = Literal["auto", "agents", "batch"]

# Below this many values to update, starting workers takes longer than it saves.
_WORTH_WORKERS = 5e7
# An agent's update takes about as long as this many values do in a batch.
_AGENT_COST = 1000


class Background:
    """Runs in a thread of its own, so that the caller can watch it, stop it or run a loop."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self._ended = threading.Event()
        self._started = self._stopped = time.monotonic()
        self.error: Exception | None = None
        self.notices: list[str] = []
        """What the user should know before it starts."""
        if isinstance(executor, DaskExecutor) and not executor.workers:
            self.notices.append("the Dask cluster has no workers yet; waiting for one")

    def start(self) -> None:
        self._started = time.monotonic()
        threading.Thread(target=self._guarded, name="sensornet", daemon=True).start()

    def stop(self) -> None:
        self._executor.stop()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended."""
        return self._ended.wait(seconds)

    @property
    def seconds(self) -> float:
        return (self._stopped if self._ended.is_set() else time.monotonic()) - self._started

    def _guarded(self) -> None:
        try:
            self._run()
        except Exception as error:
            self.error = error
        finally:
            self._stopped = time.monotonic()
            self._ended.set()

    def _run(self) -> None:
        raise NotImplementedError


class Simulation(Background):
    """Given a folder for `checkpoints`, it takes up an interrupted run, unless `fresh` is set.

    The caller removes the `checkpoint`, once the results are safe.
    """

    def __init__(
        self,
        scenario: Scenario,
        engine: Engine = "auto",
        jobs: int | None = None,
        pace: float | None = None,
        *,
        scheduler: str | None = None,
        checkpoints: Path | None = None,
        fresh: bool = False,
    ) -> None:
        check_pace(pace)
        engine = choose_engine(scenario, engine)
        # Before anything is drawn, which might itself take too much memory.
        trials_that_fit(scenario)
        graph = scenario.network.draw(scenario.seed, 0)
        self._summariser = Summariser(scenario, engine, graph, examine(scenario))
        self.checkpoint = checkpoint_of(scenario, engine, checkpoints)
        self._trials = Trials(scenario.trials, self.checkpoint, resume=not fresh)
        super().__init__(choose_executor([scenario], engine, jobs, scheduler, pace))
        self._job = job_of(scenario, engine)
        chunks = split_trials(scenario, self._executor.size, one_each=engine == "agents")
        self._chunks = dict(enumerate(self._trials.remaining(chunks)))
        self._cut_short: dict[int, TrialStats] = {}
        self._lock = threading.Lock()
        if resumed := self._trials.resumed:
            self.notices.append(
                f"resuming: {resumed:,} of {scenario.trials:,} trials are done; --fresh starts over"
            )

    def status(self) -> Status:
        outcome, progress = self._look("running")
        return outcome.status(progress)

    def outcome(self) -> Outcome:
        """The results, complete or as far as they came."""
        return self._look("interrupted")[0]

    def _look(self, unfinished: State) -> tuple[Outcome, float]:
        ended, news = self._ended.is_set(), self._executor.under_way()
        with self._lock:
            news |= self._cut_short
            running = [news[key] for key in sorted(news) if key in self._chunks]
            stats, done = so_far(self._trials.complete, running)
        progress, state = done / self._trials.total, unfinished
        if ended:
            state = "failed" if self.error else "finished" if progress == 1 else "interrupted"
        error = None if self.error is None else f"{type(self.error).__name__}: {self.error}"
        return self._summariser.outcome(stats, state, self.seconds, error), progress

    def _run(self) -> None:
        tasks = [Task(key, self._job, chunk) for key, chunk in self._chunks.items()]
        try:
            for key, stats in self._executor.run(tasks):
                with self._lock:
                    if stats.progress == 1:
                        self._trials.take(self._chunks.pop(key), stats)
                    else:
                        self._cut_short[key] = stats
        finally:
            self._trials.save()


def choose_engine(scenario: Scenario, engine: Engine) -> Engine:
    if engine not in get_args(Engine):
        raise InputError(f"engine: {engine!r} is unknown; {suggest(engine, get_args(Engine))}")
    if engine == "batch" and scenario.clock.mode == "free":
        raise InputError("engine: the free-running clock needs --engine agents")
    return scenario.default_engine if engine == "auto" else engine


def job_of(scenario: Scenario, engine: Engine) -> Job:
    return Job(scenario, simulate_agents if engine == "agents" else simulate_batch)


def checkpoint_of(scenario: Scenario, engine: Engine, out: Path | None) -> Checkpoint | None:
    mark = None if out is None else fingerprint(scenario, engine)
    return Checkpoint(out, mark) if out and mark else None


def choose_executor(
    scenarios: Sequence[Scenario],
    engine: Engine,
    jobs: int | None,
    scheduler: str | None,
    pace: float | None = None,
) -> Executor:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs: got {jobs}; give 1 or more, or leave it out for all cores")
    if scheduler is not None:
        if jobs is not None:
            raise InputError(
                "jobs: has no effect with a scheduler, whose workers decide; remove it"
            )
        return DaskExecutor(scheduler)
    trials = sum(scenario.trials for scenario in scenarios)
    size = 1 if pace or trials == 1 else min(jobs or _useful_jobs(scenarios, engine), trials)
    for scenario in scenarios:
        if (room := trials_that_fit(scenario)) < scenario.trials:
            size = min(size, room)
    if size > 1:
        digests = {digest for s in scenarios for digest in plugin_code(s).digests().values()}
        return ProcessExecutor(size, digests)
    # Agents hold the interpreter's lock nearly all the time, so a second thread would only wait.
    return Executor(pace, has_spare_core=jobs != 1 and engine == "batch")


def _useful_jobs(scenarios: Sequence[Scenario], engine: Engine) -> int:
    def cost(scenario: Scenario) -> int:
        each = max(scenario.problem.dimension, _AGENT_COST if engine == "agents" else 16)
        # However small its arrays, a step costs numpy's overhead.
        values = max(scenario.trials * scenario.network.size * each, _AGENT_COST)
        return scenario.steps * len(scenario.algorithms) * values

    if sum(map(cost, scenarios)) < _WORTH_WORKERS:
        return 1
    return int(joblib.cpu_count())
