"""`sensornet sweep`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
lazy from rich.table import Table
lazy from rich.text import Text

from sensornet.cli import options
from sensornet.cli.output import FAILED, FINISHED, console, print_table, printable
from sensornet.errors import counted
lazy from sensornet.cli.follow_sweep import follow_sweep, stopped_early, warn_of_some
lazy from sensornet.cli.saving import save_and_show
lazy from sensornet.results import Measured
lazy from sensornet.results.run_folder import check_writable
lazy from sensornet.scenario.overrides import parse_override
lazy from sensornet.scenario.plugins import load_plugins
lazy from sensornet.sweeps import SweepResult
lazy from sensornet.sweeps.axes import parse_axes
lazy from sensornet.sweeps.grid import Grid
lazy from sensornet.sweeps.running import Sweep
lazy from sensornet.ui import style
lazy from sensornet.ui.tables import TableFormat

_MOST_ROWS = 40


def sweep(
    scenario: options.Source,
    /,
    *,
    over: Annotated[list[str], Parameter(json_list=False)],
    metrics: options.Metrics = None,
    form: Annotated[options.TableFormat | None, options.FORMAT] = None,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    engine: Literal["auto", "agents", "batch"] = "auto",
    jobs: int | None = None,
    scheduler: options.Scheduler = None,
    fresh: options.Fresh = False,
    out: options.Out = Path("runs"),
    figures: options.Figures = "png",
    json: options.Json = False,
) -> int:
    """Run a scenario over a grid of settings, for one table and one figure.

    Parameters
    ----------
    over
        KEY=V1,V2,...: a dotted key and its values. Repeatable; the first is the figure's x axis.
        Keys that move together go in one option, with semicolons between them.
    engine
        auto takes batch wherever it can.
    jobs
        Processes for the points. By default all cores, where that is faster.
    """
    load_plugins(plugins)
    overrides = dict(map(parse_override, settings or []))
    grid = Grid(scenario, parse_axes(over), overrides, metrics or ())
    check_writable(out)
    running = Sweep(grid, engine, jobs, scheduler, out, fresh)
    follow_sweep(running, grid.warnings)
    result = running.result()
    is_whole = result.status in ("finished", "diverged")
    show = partial(_show, result, form, json)
    if result.rows:
        save = partial(result.save, figures=[figures] if is_whole and figures != "none" else [])
        if save_and_show(save, show, out, json or bool(form), running.has_checkpoints) is None:
            return FAILED
    elif json:
        show()
    warn_of_some([warning for warning in result.warnings if warning not in grid.warnings])
    if not is_whole:
        return stopped_early(running)
    running.forget()
    return FINISHED if result.status == "finished" else FAILED


def _show(result: SweepResult, form: TableFormat | None, as_json: bool) -> None:
    if as_json:
        print(result.as_json(), end="", flush=True)
    elif form:
        print_table(result.table(form))
    else:
        _show_table(result)


def _show_table(result: SweepResult) -> None:
    """A row per point, with each algorithm's leading figure."""

    def text(cell: str | Measured | None) -> Text:
        if isinstance(cell, Measured):
            cell = f"{style.figure(lead, cell.value)} {style.margin(cell, lead.power)}".strip()
        return Text(printable(cell or "-"))

    lead, screen, columns = result.lead, console(), result.columns()
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        table.add_column(text(column.title), justify="right", overflow="fold")
    for row in zip(*(column.cells[:_MOST_ROWS] for column in columns), strict=True):
        table.add_row(*map(text, row))
    count = len(result.points)
    screen.print(
        f"{result.settings['name']} {result.status}: {counted(count, 'point')} in "
        f"{result.seconds:.1f} s. {lead.title}{', dB' if lead.power else ''}:"
    )
    screen.print(table)
    if count > _MOST_ROWS:
        screen.print(f"and {count - _MOST_ROWS:,} more points in sweep.csv")
