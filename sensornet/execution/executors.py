"""Where chunks of trials run: in this process, or on joblib's workers."""

import os
import pickle
import tempfile
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

lazy import joblib

from sensornet.execution.job import Job
from sensornet.execution.step_gate import StepGate
from sensornet.execution.worker import block_terminal_signals, start_worker, work
from sensornet.randomness import drawing_thread
from sensornet.results.trial_stats import TrialStats


class Task(NamedTuple):
    key: int
    job: Job
    chunk: range


class Executor:
    """Runs tasks in this process. Other threads may call `under_way` and `stop` meanwhile."""

    size = 1

    def __init__(self, pace: float | None = None, has_spare_core: bool = False) -> None:
        self._pace, self._has_spare_core = pace, has_spare_core
        self._partial: dict[int, TrialStats] = {}
        self._is_stopped = False

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[int, TrialStats]]:
        """Each task's key and statistics. After `stop` those may be incomplete."""
        with ThreadPoolExecutor(1) as helper:
            context = copy_context()
            context.run(drawing_thread.set, helper if self._has_spare_core else None)
            for key, job, chunk in self._until_stopped(tasks):
                publish = partial(self._partial.__setitem__, key)
                gate = StepGate(lambda: self._is_stopped, publish, self._pace)
                yield key, context.run(job.simulate, job.scenario, chunk, gate)
                self._partial.pop(key, None)

    def under_way(self) -> dict[int, TrialStats]:
        """The latest news of unfinished tasks, by key."""
        return self._partial.copy()

    def stop(self) -> None:
        self._is_stopped = True

    def _until_stopped(self, tasks: Iterable[Task]) -> Iterator[Task]:
        return takewhile(lambda _: not self._is_stopped, tasks)


class ProcessExecutor(Executor):
    """Workers leave their progress in a private folder, and look in it for the word to stop."""

    def __init__(self, size: int, plugin_digests: set[str]) -> None:
        super().__init__()
        self.size, self._plugin_digests = size, plugin_digests
        self._lock = threading.Lock()
        self._folder: Path | None = None

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[int, TrialStats]]:
        with tempfile.TemporaryDirectory(prefix="sensornet-", ignore_cleanup_errors=True) as name:
            self._folder = folder = Path(name)
            parallel = joblib.Parallel(
                self.size,
                return_as="generator",
                batch_size=1,
                initializer=start_worker,
                initargs=(os.getpid(), self._plugin_digests),
            )
            calls = (
                joblib.delayed(work)(folder, key, job.packed, chunk)
                for key, job, chunk in self._until_stopped(tasks)
            )
            block_terminal_signals()
            try:
                with parallel:
                    for key, stats in parallel(calls):
                        if stats is not None:
                            yield key, stats
                        with self._lock, suppress(OSError):
                            self._partial.pop(key, None)
                            (folder / f"{key}.stats").unlink()
            except Exception:
                # A signal to the whole process group also kills the workers.
                if not self._is_stopped:
                    raise
            finally:
                self.under_way()
                with self._lock:
                    self._folder = None

    def under_way(self) -> dict[int, TrialStats]:
        with self._lock:
            with suppress(OSError):
                for path in self._folder.glob("*.stats") if self._folder else ():
                    self._partial[int(path.stem)] = pickle.loads(path.read_bytes())
            return self._partial.copy()

    def stop(self) -> None:
        super().stop()
        if folder := self._folder:
            with suppress(FileNotFoundError):
                (folder / "stop").touch()
