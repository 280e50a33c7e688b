"""What runs in one of joblib's worker processes."""

import os
import pickle
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import resource_tracker
from pathlib import Path

lazy import psutil

from sensornet.core.atomic_write import atomic_write
from sensornet.execution.job import PackedJob
from sensornet.execution.step_gate import StepGate
from sensornet.results.trial_stats import TrialStats

# A terminal sends these to the workers too, but they must live to hand in what they have.
_TERMINAL_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGHUP") if hasattr(signal, n)]
_POLL_SECONDS = 0.5

_folders: set[Path] = set()


def block_terminal_signals() -> None:
    """For the thread that starts the workers. They and their resource trackers inherit its mask."""
    if sys.platform != "win32" and threading.current_thread() is not threading.main_thread():
        signal.pthread_sigmask(signal.SIG_BLOCK, _TERMINAL_SIGNALS)
        resource_tracker.ensure_running()
        # Starting the tracker has unblocked Ctrl-C.
        signal.pthread_sigmask(signal.SIG_BLOCK, _TERMINAL_SIGNALS)


def start_worker(parent: int, plugin_digests: set[str]) -> None:
    """joblib reuses workers until these arguments change, so none keeps a module since edited."""
    for number in _TERMINAL_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()


def work(folder: Path, key: int, packed: PackedJob, chunk: range) -> tuple[int, TrialStats | None]:
    def publish(stats: TrialStats) -> None:
        # Progress is a nicety: a full disk must not end the run.
        with suppress(OSError), atomic_write(folder / f"{key}.stats") as draft:
            draft.write_bytes(pickle.dumps(stats))

    _folders.add(folder)
    gate = StepGate((folder / "stop").exists, publish)
    if gate.is_stopped():
        return key, None
    simulate, scenario = packed.open()
    return key, simulate(scenario, chunk, gate)


def _exit_after(parent: int) -> None:
    """A parent that is killed can neither stop its workers nor remove their folder."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    for folder in list(_folders):
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)
