"""`sensornet export`."""

from pathlib import Path

from sensornet.cli.output import printable
from sensornet.errors import InputError
lazy from sensornet.results import matlab, run_folder


def export(run_dir: Path, /, *, out: Path | None = None) -> None:
    """Write a saved run or sweep as a .mat file, for MATLAB and Octave.

    Parameters
    ----------
    run_dir
        The run's or the sweep's folder.
    out
        The file to write, which must be new. By default, results.mat in that folder.
    """
    if out is not None and out.exists():
        raise InputError(f"{out}: exists already; name a new file, such as results.mat")
    if (run_dir / "sweep.json").is_file():
        folder, variables = run_dir, matlab.of_sweep(run_dir)
    else:
        folder = run_folder.find_run(run_dir)
        variables = matlab.of_run(run_folder.load(folder))
    print(printable(str(matlab.write(variables, out or folder / "results.mat"))))
