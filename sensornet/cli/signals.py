"""Ctrl-C and its relatives."""

import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any
lazy import asyncio

from sensornet.cli.output import INTERRUPTED
lazy from sensornet.core.event_loop import run_to_end


@contextmanager
def on_signals(action: Callable[[], object]) -> Iterator[None]:
    """Take Ctrl-C, a termination request or a closed terminal as a request to stop."""
    numbers = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]
    # Under nohup a closed terminal is meant to change nothing.
    numbers = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: action()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def interruptible(command: Callable[[], int]) -> int:
    """The exit status of a process's one command, which a signal ends without a traceback."""
    is_interrupted = False

    def interrupt() -> None:
        nonlocal is_interrupted
        is_interrupted = True
        # A library that is being imported may print the interrupt, or make another error of it.
        sys.excepthook = lambda *_: None
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    # What `on_signals` puts back, for a Ctrl-C while the interpreter shuts down.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        with on_signals(interrupt):
            return command()
    except BaseException:
        if is_interrupted:
            return INTERRUPTED
        raise


@contextmanager
def stopping_on_signals(stop: Callable[[], None]) -> Iterator[Callable[[], bool]]:
    """A signal calls `stop`. Gives a test of whether a second has come, to give up waiting."""
    signals = 0

    def count_and_stop() -> None:
        nonlocal signals
        signals += 1
        stop()

    with on_signals(count_and_stop):
        yield lambda: signals >= 2


def until_signal[T](work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine. A signal cancels it, and after its clean-up raises `KeyboardInterrupt`."""

    async def guarded() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
        with on_signals(lambda: loop.call_soon_threadsafe(task.cancel)):
            return await task

    try:
        return run_to_end(guarded())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
