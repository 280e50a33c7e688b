"""Exit statuses, and messages that keep users' text as text."""

import sys
from contextlib import suppress
lazy import logging

lazy from rich.console import Console

from sensornet.core.wall_time import local_time

FINISHED, FAILED, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
OUT_OF_MEMORY = "out of memory; lower the nodes, the problem's length or --jobs"


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        # A file or a pipe has no edge to wrap at.
        made.width = 200
    return made


def printable(text: str) -> str:
    """With control characters, which could drive the terminal, written out as escapes."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def print_table(table: str) -> None:
    for line in table.rstrip("\n").split("\n"):
        print(printable(line), flush=True)


def complain(message: str, level: str = "error") -> None:
    # The terminal may be gone, and the results must still be saved.
    with suppress(OSError):
        for line in message.split("\n"):
            print(f"{level}: {printable(line)}", file=sys.stderr, flush=True)


def log_to_standard_error() -> None:
    """Show the package's log, each line with its time."""

    class Lines(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            with suppress(OSError):
                line = f"{local_time(record.created)} {printable(record.getMessage())}"
                print(line, file=sys.stderr, flush=True)

    log = logging.getLogger("sensornet.node")
    log.handlers, log.propagate = [Lines()], False
    log.setLevel(logging.INFO)
