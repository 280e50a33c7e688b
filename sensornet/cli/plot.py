"""`sensornet plot`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from sensornet.cli import options
from sensornet.cli.output import printable
lazy from sensornet.results import run_folder
lazy from sensornet.sweeps.loading import find_sweep, load_sweep
lazy from sensornet.ui.figures.catalogue import save_figures


def plot(
    run_dir: Path,
    /,
    *,
    formats: Annotated[
        list[Literal["png", "pdf", "svg"]] | None, Parameter(name="--format")
    ] = None,
    metric: str | None = None,
    size: options.Size = "page",
    out: Path | None = None,
) -> None:
    """Draw the figures of a saved run or sweep again.

    Parameters
    ----------
    run_dir
        The run's or the sweep's folder.
    formats
        PNG by default. Repeatable.
    metric
        Draw this metric, such as local_msd. The files get its name.
    out
        Where to put the figures. By default, in that folder.
    """
    if run_folder.find_all(run_dir, "sweep.json") and not run_folder.find_all(run_dir):
        folder = find_sweep(run_dir)
        save = load_sweep(folder).save_figures
    else:
        folder = run_folder.find_run(run_dir)
        save = partial(save_figures, run_folder.load(folder))
    run_folder.check_writable(out or folder)
    for path in save(out or folder, formats or ["png"], metric, size):
        print(printable(str(path)))
