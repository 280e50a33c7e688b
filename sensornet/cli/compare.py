"""`sensornet compare`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sensornet.cli import options
from sensornet.cli.output import complain, print_table, printable
from sensornet.errors import InputError, counted
lazy from sensornet.api.comparison import compare as compare_runs
lazy from sensornet.results.run_folder import check_writable


def compare(
    run_dirs: Annotated[list[Path], Parameter(json_list=False)],
    /,
    *,
    form: options.Format = "markdown",
    metrics: options.Metrics = None,
    baseline: str | None = None,
    names: Annotated[list[str] | None, Parameter(name="--name", json_list=False)] = None,
    out: options.Out = Path("runs"),
    figures: options.Figures = "png",
    size: options.Size = "page",
) -> None:
    """Print one table of saved runs, and draw their curves over each other.

    Parameters
    ----------
    run_dirs
        The runs' folders, or a folder that holds them.
    baseline
        What the differences are from: a label, a run or RUN/LABEL. By default, the first row.
    names
        What to call a run. Give it once for each folder, in their order.
    """
    if names and not len(set(names)) == len(names) == len(run_dirs):
        raise InputError(f"--name: give {counted(len(run_dirs), 'name')}, a different one a folder")
    runs = dict(zip(names, run_dirs, strict=True)) if names else run_dirs
    comparison = compare_runs(runs, metrics=metrics or (), baseline=baseline)
    print_table(comparison.table(form))
    for warning in comparison.warnings:
        complain(warning, "warning")
    if figures != "none":
        check_writable(out)
        folder = comparison.save(out, [figures], size)
        print(f"Results: {printable(str(folder))}", file=sys.stderr)
