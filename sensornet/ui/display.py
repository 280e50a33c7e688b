"""Shows a run as it goes: the dashboard on a terminal, plain lines anywhere else."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from rich.console import Console
from rich.live import Live

from sensornet.status import Status
from sensornet.ui import style
from sensornet.ui.dashboard import Dashboard, progress_text

_FRAME_SECONDS = 0.125
_LINE_SECONDS = 2.0
# Drawing competes with the run for the interpreter, so it gets only this share of the time.
_TIME_SHARE = 0.04


class Display:
    """Call `refresh` often; it draws when a frame is due."""

    def __init__(self, console: Console, is_paced: bool = False) -> None:
        self._console, self._is_paced = console, is_paced
        self._live: Live | None = None
        self._due = 0.0
        self._size = console.size

    @staticmethod
    def is_live(console: Console) -> bool:
        return console.is_interactive and console.file.isatty()

    def __enter__(self) -> Self:
        if self.is_live(self._console):
            self._live = Live(console=self._console, screen=True, auto_refresh=False)
            self._live.start()
        else:
            self._due = time.monotonic() + _LINE_SECONDS
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            # The terminal may be gone, and the results must still be saved.
            with suppress(OSError):
                self._live.stop()

    def refresh(self, look: Callable[[], Status]) -> None:
        now, size = time.monotonic(), self._console.size
        if now < self._due and size == self._size:
            return
        self._size, started = size, time.thread_time()
        status = look()
        with suppress(OSError):
            if self._live:
                self._live.update(Dashboard(status), refresh=True)
            else:
                print(progress_line(status), file=self._console.file, flush=True)
        cost = time.thread_time() - started
        wait = _FRAME_SECONDS if self._live else max(_LINE_SECONDS, status.seconds / 10)
        self._due = now + max(wait, cost * 3 if self._is_paced else min(cost / _TIME_SHARE, 2.0))


def progress_line(status: Status) -> str:
    lead = status.metrics[0]
    figures = ", ".join(
        f"{label} {'diverged' if a.status == 'diverged' else style.figure(lead, a.figure(lead))}"
        for label, a in status.algorithms.items()
    )
    return f"{status.status} {progress_text(status)} | {style.heading(lead)}: {figures}"
