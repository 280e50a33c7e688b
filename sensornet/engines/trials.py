"""Shares out trials, in this process or over joblib's workers, and gathers their tallies."""

import math
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path

from sensornet.engines.watcher import Watcher
from sensornet.scenario import Scenario
from sensornet.tally import Tally

Simulate = Callable[[Scenario, Sequence[int], Watcher], Tally]

# Large enough to hide numpy's cost per call, small enough for the processor's cache.
_CHUNK_VALUES = 2**16


def split_trials(scenario: Scenario, jobs: int, one_each: bool) -> list[range]:
    """Nearly equal chunks, as many for each job."""
    trials = scenario.trials
    # Short vectors cost as much as longer ones in generators and links.
    values = scenario.network.size * max(scenario.problem.dimension, 8)
    size = 1 if one_each else max(1, _CHUNK_VALUES // values)
    count = min(trials, jobs * math.ceil(trials / (size * jobs)))
    return [range(trials * k // count, trials * (k + 1) // count) for k in range(count)]


class Trials:
    """Runs the chunks. Other threads may call `so_far` and `stop` meanwhile."""

    def __init__(self, scenario: Scenario, simulate: Simulate, chunks: list[range]) -> None:
        self._scenario, self._simulate, self._chunks = scenario, simulate, chunks
        self._lock = threading.Lock()
        self._complete: Tally | None = None
        self._partial: dict[int, Tally] = {}
        self._folder: Path | None = None
        self._is_stopped = False

    def run_here(self, pace: float | None) -> None:
        for chunk in self._unstarted():
            publish = partial(self._partial.__setitem__, chunk.start)
            watcher = Watcher(lambda: self._is_stopped, publish, pace)
            self._take(chunk.start, self._simulate(self._scenario, chunk, watcher))

    def run_on_workers(self, jobs: int) -> None:
        import joblib

        # Workers leave their progress in this folder, and look in it for the word to stop.
        with tempfile.TemporaryDirectory(prefix="sensornet-", ignore_cleanup_errors=True) as name:
            self._folder = Path(name)
            work = joblib.delayed(partial(_work, self._simulate, self._scenario, self._folder))
            parallel = joblib.Parallel(
                jobs, return_as="generator", batch_size=1, initializer=_ignore_interrupts
            )
            try:
                for start, tally in parallel(map(work, self._unstarted())):
                    with self._lock:
                        (self._folder / f"{start}.tally").unlink(missing_ok=True)
                    if tally is not None:
                        self._take(start, tally)
            except Exception:
                # A signal to the whole process group also kills the workers.
                if not self._is_stopped:
                    raise
            finally:
                self._read_workers()
                self._folder = None

    def stop(self) -> None:
        self._is_stopped = True
        if folder := self._folder:
            with suppress(FileNotFoundError):
                (folder / "stop").touch()

    def so_far(self) -> tuple[Tally | None, float]:
        """The complete trials or, until there are any, those under way; and the share done."""
        self._read_workers()
        with self._lock:
            complete = [self._complete] if self._complete else []
            running = [tally for _, tally in sorted(self._partial.copy().items())]
        done = sum(tally.trials * tally.progress for tally in complete + running)
        shown = complete or running
        return reduce(Tally.merge, shown) if shown else None, done / self._scenario.trials

    def _unstarted(self) -> Iterator[range]:
        return (chunk for chunk in self._chunks if not self._is_stopped)

    def _take(self, start: int, tally: Tally) -> None:
        with self._lock:
            self._partial[start] = tally
            if tally.progress == 1:
                del self._partial[start]
                self._complete = self._complete.merge(tally) if self._complete else tally

    def _read_workers(self) -> None:
        with self._lock, suppress(OSError):
            for path in self._folder.glob("*.tally") if self._folder else ():
                self._partial[int(path.stem)] = pickle.loads(path.read_bytes())


def _work(
    simulate: Simulate, scenario: Scenario, folder: Path, chunk: range
) -> tuple[int, Tally | None]:
    def publish(tally: Tally) -> None:
        # Progress is a nicety: a full disk must not end the run.
        with suppress(OSError):
            draft = folder / f"{chunk.start}.draft"
            draft.write_bytes(pickle.dumps(tally))
            draft.replace(draft.with_suffix(".tally"))

    watcher = Watcher((folder / "stop").exists, publish)
    return chunk.start, None if watcher.is_stopped() else simulate(scenario, chunk, watcher)


def _ignore_interrupts() -> None:
    """Ctrl-C reaches the workers too, but they must live to hand in what they have."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
