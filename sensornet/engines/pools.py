"""Where chunks of trials run: in this process, or on joblib's workers."""

import pickle
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import cached_property, partial
from itertools import takewhile
from multiprocessing import resource_tracker
from pathlib import Path
from typing import NamedTuple

from sensornet.drafts import drafting
from sensornet.engines.watcher import Watcher
from sensornet.plugins import Plugin, install_in_worker, plugins_of
from sensornet.randomness import drawing_thread
from sensornet.scenario import Scenario
from sensornet.tally import Tally

Simulate = Callable[[Scenario, Sequence[int], Watcher], Tally]


class Parcel(NamedTuple):
    """A scenario for another process, which must run its plug-ins before it can unpack it."""

    plugins: list[Plugin]
    pickled: bytes

    def open(self) -> tuple[Simulate, Scenario]:
        install_in_worker(self.plugins)
        work: tuple[Simulate, Scenario] = pickle.loads(self.pickled)
        return work


class Work:
    """A scenario and its engine."""

    def __init__(self, scenario: Scenario, simulate: Simulate) -> None:
        self.scenario, self.simulate = scenario, simulate

    @cached_property
    def parcel(self) -> Parcel:
        # Unlike pickle, it also carries classes that were defined in a notebook.
        import cloudpickle

        plugins = plugins_of([self.scenario.problem, *self.scenario.algorithms])
        return Parcel(plugins, cloudpickle.dumps((self.simulate, self.scenario)))


class Task(NamedTuple):
    key: int
    work: Work
    chunk: range


class Pool:
    """Runs tasks in this process. Other threads may call `under_way` and `stop` meanwhile."""

    size = 1

    def __init__(self, pace: float | None = None, has_spare_core: bool = False) -> None:
        self._pace, self._has_spare_core = pace, has_spare_core
        self._partial: dict[int, Tally] = {}
        self._is_stopped = False

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[int, Tally]]:
        """Each task's key and tally. After `stop` a tally may be incomplete."""
        with ThreadPoolExecutor(1) as helper:
            context = copy_context()
            context.run(drawing_thread.set, helper if self._has_spare_core else None)
            for key, work, chunk in self._until_stopped(tasks):
                publish = partial(self._partial.__setitem__, key)
                watcher = Watcher(lambda: self._is_stopped, publish, self._pace)
                yield key, context.run(work.simulate, work.scenario, chunk, watcher)
                self._partial.pop(key, None)

    def under_way(self) -> dict[int, Tally]:
        """The latest news of unfinished tasks, by key."""
        return self._partial.copy()

    def stop(self) -> None:
        self._is_stopped = True

    def _until_stopped(self, tasks: Iterable[Task]) -> Iterator[Task]:
        return takewhile(lambda _: not self._is_stopped, tasks)


class Processes(Pool):
    """Workers leave their progress in a private folder, and look in it for the word to stop."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self._lock = threading.Lock()
        self._folder: Path | None = None

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[int, Tally]]:
        import joblib

        with tempfile.TemporaryDirectory(prefix="sensornet-", ignore_cleanup_errors=True) as name:
            self._folder = folder = Path(name)
            parallel = joblib.Parallel(
                self.size, return_as="generator", batch_size=1, initializer=_ignore_interrupts
            )
            calls = (
                joblib.delayed(_work)(folder, key, work.parcel, chunk)
                for key, work, chunk in self._until_stopped(tasks)
            )
            try:
                with parallel:
                    _hold_interrupts()
                    for key, tally in parallel(calls):
                        if tally is not None:
                            yield key, tally
                        with self._lock, suppress(OSError):
                            self._partial.pop(key, None)
                            (folder / f"{key}.tally").unlink()
            except Exception:
                # A signal to the whole process group also kills the workers.
                if not self._is_stopped:
                    raise
            finally:
                self.under_way()
                with self._lock:
                    self._folder = None

    def under_way(self) -> dict[int, Tally]:
        with self._lock:
            with suppress(OSError):
                for path in self._folder.glob("*.tally") if self._folder else ():
                    self._partial[int(path.stem)] = pickle.loads(path.read_bytes())
            return self._partial.copy()

    def stop(self) -> None:
        super().stop()
        if folder := self._folder:
            with suppress(FileNotFoundError):
                (folder / "stop").touch()


def _work(folder: Path, key: int, parcel: Parcel, chunk: range) -> tuple[int, Tally | None]:
    def publish(tally: Tally) -> None:
        # Progress is a nicety: a full disk must not end the run.
        with suppress(OSError), drafting(folder / f"{key}.tally") as draft:
            draft.write_bytes(pickle.dumps(tally))

    watcher = Watcher((folder / "stop").exists, publish)
    if watcher.is_stopped():
        return key, None
    simulate, scenario = parcel.open()
    return key, simulate(scenario, chunk, watcher)


def _hold_interrupts() -> None:
    """Workers inherit this thread's mask, which shields them until they can ignore Ctrl-C."""
    if sys.platform != "win32" and threading.current_thread() is not threading.main_thread():
        # Starting the tracker unblocks the signal, so it must come first.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


def _ignore_interrupts() -> None:
    """Ctrl-C reaches the workers too, but they must live to hand in what they have."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
