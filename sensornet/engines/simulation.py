"""One run of a scenario on this machine."""

import threading
import time
from typing import Literal, get_args

from sensornet.engines import agents, batch
from sensornet.engines.summarise import Summariser
from sensornet.engines.trials import Trials, split_trials
from sensornet.errors import InputError, suggest
from sensornet.outcome import Outcome
from sensornet.scenario import Scenario
from sensornet.status import State, Status

Engine = Literal["auto", "agents", "batch"]

# Below this many values to update, starting workers takes longer than it saves.
_WORTH_WORKERS = 5e7
# An agent's update takes about as long as this many values do in a batch.
_AGENT_COST = 1000


class Simulation:
    """Runs in a thread of its own, so that the caller can watch it, stop it or run a loop."""

    def __init__(
        self,
        scenario: Scenario,
        engine: Engine = "auto",
        jobs: int | None = None,
        pace: float | None = None,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise InputError(f"jobs: got {jobs}; give 1 or more, or leave it out for all cores")
        if pace is not None and not pace >= 0:
            raise InputError(f"pace: got {pace}; give steps per second, or 0 for full speed")
        if engine not in get_args(Engine):
            raise InputError(f"engine: {engine!r} is unknown; {suggest(engine, get_args(Engine))}")
        engine = scenario.default_engine if engine == "auto" else engine
        self._pace = pace
        self._jobs = 1 if pace else min(jobs or _useful_jobs(scenario, engine), scenario.trials)
        self._trials = Trials(
            scenario,
            agents.simulate if engine == "agents" else batch.simulate,
            split_trials(scenario, self._jobs, one_each=engine == "agents"),
        )
        self._summariser = Summariser(scenario, engine, scenario.network.draw(scenario.seed, 0))
        self._ended = threading.Event()
        self._started = self._stopped = time.monotonic()
        self.error: Exception | None = None

    def start(self) -> None:
        self._started = time.monotonic()
        threading.Thread(target=self._run, name="sensornet", daemon=True).start()

    def stop(self) -> None:
        self._trials.stop()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended."""
        return self._ended.wait(seconds)

    def status(self) -> Status:
        outcome, progress = self._look("running")
        return outcome.status(progress)

    def outcome(self) -> Outcome:
        """The results, complete or as far as they came."""
        return self._look("interrupted")[0]

    def _look(self, unfinished: State) -> tuple[Outcome, float]:
        ended = self._ended.is_set()
        tally, progress = self._trials.so_far()
        state = unfinished
        if ended:
            state = "failed" if self.error else "finished" if progress == 1 else "interrupted"
        seconds = (self._stopped if ended else time.monotonic()) - self._started
        error = None if self.error is None else f"{type(self.error).__name__}: {self.error}"
        return self._summariser.outcome(tally, state, seconds, error), progress

    def _run(self) -> None:
        try:
            if self._jobs == 1:
                self._trials.run_here(self._pace)
            else:
                self._trials.run_on_workers(self._jobs)
        except Exception as error:
            self.error = error
        finally:
            self._stopped = time.monotonic()
            self._ended.set()


def _useful_jobs(scenario: Scenario, engine: Engine) -> int:
    updates = scenario.trials * scenario.steps * scenario.network.size * len(scenario.algorithms)
    cost = max(scenario.problem.dimension, _AGENT_COST if engine == "agents" else 16)
    if scenario.trials == 1 or updates * cost < _WORTH_WORKERS:
        return 1
    import joblib

    return int(joblib.cpu_count())
