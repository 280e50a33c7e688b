"""A sweep's table and curves."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import Any, Self

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from sensornet.core.model import shown
from sensornet.errors import InputError, counted, suggest
from sensornet.metrics import Metric, find_metric
from sensornet.results import Curves, Measured, run_folder
from sensornet.results.status import FORMAT, State
from sensornet.sweeps.axes import Axis, Values, describe, title_of
from sensornet.sweeps.saving import write_files
from sensornet.ui import style, tables
from sensornet.ui.tables import TableColumn, TableFormat
lazy from sensornet.sweeps.figure import draw, save_figures
lazy from sensornet.ui.figures.paper import Size

type Row = dict[str, Any]

_MOST_SHOWN_POINTS = 40


@dataclass(frozen=True, repr=False)
class SweepResult:
    """`rows` is one tidy table, which `pandas.DataFrame` takes as it is."""

    settings: dict[str, Any]
    """The first point's scenario."""
    axes: list[Axis]
    """Each is a dictionary of the keys that move together, with their values."""
    metrics: list[Metric]
    kept: list[str]
    """The names of the metrics whose curves it has."""
    rows: list[Row]
    """For each complete point and algorithm: the swept values, then every figure that is one
    value. The ends of a figure's interval are under its key with `_low` and `_high`."""
    curves: list[Curves]
    """For each row, its curves and each trial's final figures."""
    warnings: list[str]
    """Those of all the points, each once."""
    status: State
    seconds: float

    def __repr__(self) -> str:
        return f"<SweepResult {self.settings['name']!r} {self.status}: {len(self.points)} points>"

    def _repr_html_(self) -> str:
        count = len(self.points)
        caption = f"{self.settings['name']}: {style.title(self.lead)} at {counted(count, 'point')}"
        columns = [c._replace(cells=c.cells[:_MOST_SHOWN_POINTS]) for c in self.columns()]
        if count > _MOST_SHOWN_POINTS:
            caption += f", the first {_MOST_SHOWN_POINTS} shown"
        return tables.as_html(columns, caption, self.warnings)

    @property
    def over(self) -> Axis:
        return {key: values for axis in self.axes for key, values in axis.items()}

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(row["algorithm"] for row in self.rows))

    @property
    def points(self) -> list[dict[str, Any]]:
        """The swept values of each point that is complete."""
        return list({describe(p): p for p in map(self.point_of, self.rows)}.values())

    def point_of(self, row: Row) -> dict[str, Any]:
        return {key: row[key] for axis in self.axes for key in axis if key in row}

    @property
    def lead(self) -> Metric:
        """The metric that algorithms are compared by."""
        return self.metric()

    def metric(self, name: str | None = None) -> Metric:
        measured = [m for m in self.metrics if any(m.key in row for row in self.rows)]
        if name is None:
            measured = [m for kept in self.kept for m in measured if m.name == kept] or measured
        return find_metric(name, measured or self.metrics)

    def at(self, values: Values) -> Self:
        """The part of the sweep where some keys have these values."""
        for key, value in values.items():
            if key not in self.over:
                raise InputError(f"{key}: was not swept; {suggest(key, self.over)}")
            if value not in self.over[key]:
                raise InputError(f"{key}: was never {value!r}, only {shown(self.over[key])}")
        chosen = [all(row.get(k) == v for k, v in values.items()) for row in self.rows]
        rows = list(compress(self.rows, chosen))
        return replace(self, rows=rows, curves=list(compress(self.curves, chosen)))

    def summary(self) -> dict[str, Any]:
        """The same as `sweep.json`."""
        return {
            "format": FORMAT,
            "name": self.settings["name"],
            "status": self.status,
            "seconds": self.seconds,
            "warnings": self.warnings,
            "over": self.over,
            "axes": [list(axis) for axis in self.axes],
            "metrics": [asdict(metric) for metric in self.metrics],
            "curves": self.kept,
            "rows": self.rows,
        }

    def as_json(self) -> str:
        return json.dumps(self.summary(), indent=2, allow_nan=False, default=str) + "\n"

    def table(self, format: TableFormat = "markdown", metric: str | None = None) -> str:
        """One metric with a row for each point, as `markdown` or `latex`; or `rows` as `csv`."""
        return tables.render(format, self.columns(metric), self.rows)

    def columns(self, metric: str | None = None) -> list[TableColumn]:
        chosen, points, labels = self.metric(metric), self.points, self.labels
        cells = {
            (describe(self.point_of(row)), row["algorithm"]): (
                "diverged" if row["status"] == "diverged" else Measured.from_row(row, chosen.key)
            )
            for row in self.rows
        }
        return [
            *(
                TableColumn(title_of(key, labels), [shown(p.get(key, "")) for p in points])
                for key in self.over
            ),
            *(
                TableColumn(label, [cells.get((describe(p), label)) for p in points], chosen.power)
                for label in labels
            ),
        ]

    def plot(
        self,
        name: str = "sweep",
        *,
        metric: str | None = None,
        ax: Axes | None = None,
        size: Size = "page",
    ) -> Figure:
        """`sweep` draws a metric against the first key, and `curves` its learning curves."""
        return draw(self, name, self.metric(metric), ax, size)

    def save(self, out: str | PathLike[str] = "runs", figures: Sequence[str] = ("png",)) -> Path:
        """Write a new folder inside `out`, with the figures in these formats, and return it."""
        name = f"{self.settings['name']} sweep"
        folder = run_folder.new_folder(Path(out), name, partial(write_files, self))
        if figures and self.rows:
            self.save_figures(folder, figures)
        return folder

    def save_figures(
        self, folder: Path, formats: Sequence[str], metric: str | None = None, size: Size = "page"
    ) -> list[Path]:
        return save_figures(self, folder, formats, metric, size)
