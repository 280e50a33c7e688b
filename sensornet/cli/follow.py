"""Seeing a run through from the command line: the display, signals, saving and the exit status."""

import traceback
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rich.console import Console

from sensornet.cli.output import (
    BAD_INPUT,
    FAILED,
    FINISHED,
    INTERRUPTED,
    OUT_OF_MEMORY,
    complain,
    console,
)
from sensornet.cli.saving import save_and_show
from sensornet.cli.signals import stopping_on_signals
from sensornet.errors import InputError, RunError
from sensornet.execution.run import Run
from sensornet.results import run_folder
from sensornet.results.outcome import Outcome
from sensornet.scenario.model import Scenario
from sensornet.ui.terminal.display import Display
from sensornet.ui.terminal.table import closing_report
lazy from sensornet.ui.figures.catalogue import save_figures


def pace_for(scenario: Scenario, pace: float | None, screen: Console) -> float | None:
    """The scenario's own pace is for a person, so it holds only if someone can be watching."""
    return scenario.pace if pace is None and Display.is_live(screen) else pace


def follow(
    run: Run, screen: Console, is_paced: bool, notes: Sequence[str] = (), logs_events: bool = False
) -> None:
    """Start the run and show it until it ends, or until a second signal gives up on it."""
    shown_on = screen if Display.is_live(screen) else console(stderr=True)
    with (
        stopping_on_signals(run.stop) as has_given_up,
        Display(shown_on, is_paced, notes, logs_events) as display,
    ):
        run.start()
        while not run.wait(0.04) and not has_given_up():
            display.refresh(run.status)
        display.log(run.status)


def conclude(
    run: Run,
    source: str,
    out: Path,
    figures: str,
    as_json: bool,
    save: Callable[[Outcome], Path] | None = None,
) -> int:
    """Save and show the results, and give the exit status. By default they get a new folder."""
    outcome = run.outcome()
    state = outcome.overview.status
    if run.error is not None:
        _explain(run.error, source)
    folder = save_and_show(
        (lambda _: save(outcome)) if save else partial(run_folder.save, outcome),
        partial(_show, outcome, as_json),
        out,
        as_json,
        can_resume=run.checkpoint is not None and run.checkpoint.exists(),
    )
    if folder is None:
        return FAILED
    is_whole = state in ("finished", "diverged")
    if is_whole and run.checkpoint:
        run.checkpoint.remove()
    # After Ctrl-C a prompt exit matters more; `sensornet plot` can draw them later.
    if figures != "none" and is_whole:
        save_figures(outcome, folder, [figures])
    if isinstance(run.error, InputError):
        return BAD_INPUT
    return {"finished": FINISHED, "interrupted": INTERRUPTED}.get(state, FAILED)


def _show(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        print(run_folder.summary_json(outcome.overview), end="", flush=True)
    else:
        screen = console()
        screen.print(closing_report(outcome.overview, screen.width))


def _explain(error: Exception, source: str) -> None:
    if isinstance(error, InputError):
        # A later trial's graph may be the first that cannot be drawn.
        complain(f"{source}: {error}")
    elif isinstance(error, RunError):
        complain(str(error))
    elif isinstance(error, MemoryError):
        complain(OUT_OF_MEMORY)
    else:
        traceback.print_exception(error)
