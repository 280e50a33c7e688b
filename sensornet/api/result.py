"""The result of a run, for use from Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Self

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from sensornet.api.comparison import Comparison
from sensornet.results import matlab, run_folder
from sensornet.results.outcome import Outcome
from sensornet.ui.tables import TableFormat
lazy from sensornet.ui.figures.catalogue import draw, save_figures
lazy from sensornet.ui.figures.paper import Size


class Result(Outcome):
    """`result[label]` gives an algorithm's numpy curves, and `summary()` the headline figures."""

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        return cls(**vars(outcome))

    def plot(
        self,
        name: str = "curves",
        *,
        metric: str | None = None,
        ax: Axes | None = None,
        size: Size = "page",
    ) -> Figure:
        """A matplotlib figure: `curves`, or another that a run folder has, such as `support`.

        Given `ax`, it draws one metric there. `size="column"` fits one column of a journal.
        """
        return draw(self, name, metric, ax, size)

    def table(self, format: TableFormat = "markdown", metrics: Sequence[str] = ()) -> str:
        """The algorithms' figures with their intervals, as `markdown`, `latex` or `csv`."""
        return Comparison({self.overview.name: self}, metrics).table(format)

    def _repr_html_(self) -> str:
        names = [metric.name for metric in self.measured if metric.component is None]
        return Comparison({self.overview.name: self}, names)._repr_html_()

    def save(self, out: str | PathLike[str] = "runs", figures: Sequence[str] = ("png",)) -> Path:
        """Write a new run folder inside `out`, with figures in these formats, and return it."""
        folder = run_folder.save(self, Path(out))
        if figures:
            save_figures(self, folder, figures)
        return folder

    def export(self, path: str | PathLike[str]) -> Path:
        """Write a `.mat` file for MATLAB and Octave."""
        return matlab.write(matlab.of_run(self), Path(path))


def load_result(folder: str | PathLike[str]) -> Result:
    """Read a saved run back."""
    return Result.of(run_folder.load(run_folder.find_run(Path(folder))))
