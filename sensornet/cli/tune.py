"""`sensornet tune`."""

import json as json_text
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from sensornet.cli import options
from sensornet.cli.output import FAILED, FINISHED, INTERRUPTED, complain, console, print_table
from sensornet.errors import InputError
lazy from sensornet.cli.follow import follow
lazy from sensornet.cli.follow_sweep import follow_sweep, stopped_early, warn_of_some
lazy from sensornet.cli.saving import save_and_show
lazy from sensornet.results.run_folder import check_writable
lazy from sensornet.scenario.overrides import parse_override, parse_value
lazy from sensornet.scenario.plugins import load_plugins
lazy from sensornet.sweeps import Tuning
lazy from sensornet.sweeps.axes import parse_axes
lazy from sensornet.sweeps.choice import Criterion
lazy from sensornet.sweeps.tuning import Tuner
lazy from sensornet.sweeps.tuning_grid import TuningGrid
lazy from sensornet.ui.tables import TableFormat


def tune(
    scenario: options.Source,
    /,
    *,
    over: Annotated[list[str], Parameter(json_list=False)],
    metric: str | None = None,
    maximise: bool = False,
    hold: Annotated[list[str] | None, Parameter(json_list=False)] = None,
    form: options.Format = "markdown",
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
    """Find each algorithm's best setting on a grid, and score it on fresh trials.

    Parameters
    ----------
    over
        KEY=V1,V2,...: an algorithm's key and its values, such as algorithms.*.step_size=0.01,0.1.
        Repeatable.
    metric
        What to make least, or greatest if it is a success rate. By default, the leading metric.
    maximise
        Make the metric greatest.
    hold
        FIGURE=LIMIT: the same upper limit for every algorithm, such as settling_step=300 or
        bytes_sent=1e6. Repeatable.
    engine
        auto takes batch wherever it can.
    jobs
        Processes. By default all cores, where that is faster.
    """
    limits = {}
    for key, equals, limit in (option.partition("=") for option in hold or []):
        if not equals:
            raise InputError(f"--hold {key!r}: write FIGURE=LIMIT, such as settling_step=300")
        limits[key.strip()] = parse_value(limit.strip())
    load_plugins(plugins)
    grid = TuningGrid(scenario, parse_axes(over), dict(map(parse_override, settings or [])))
    criterion = Criterion(metric, maximise or None, limits)
    tuner = Tuner(grid, criterion, engine, jobs, scheduler, out, fresh)
    check_writable(out)
    follow_sweep(tuner.sweep, warnings=[])
    if tuner.sweep.points_done < len(grid.points):
        return stopped_early(tuner.sweep)
    follow(scoring := tuner.choose(), console(stderr=True), is_paced=False)
    if scoring.error:
        raise scoring.error
    tuning = tuner.tuning()
    state = tuning.result.overview.status
    if state == "interrupted":
        complain("the search is done; run the same command to score its choice", "note")
        return INTERRUPTED
    save = partial(tuning.save, figures=[] if figures == "none" else [figures])
    show = partial(_show, tuning, form, json)
    if save_and_show(save, show, out, True, tuner.sweep.has_checkpoints) is None:
        return FAILED
    tuner.forget()
    warn_of_some(tuning.result.overview.warnings)
    return FINISHED if state == "finished" else FAILED


def _show(tuning: Tuning, form: TableFormat, as_json: bool) -> None:
    if as_json:
        print(json_text.dumps(tuning.summary(), indent=2, allow_nan=False), flush=True)
    else:
        print_table(tuning.table(form))
