"""Runs side by side: one table and one figure."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from sensornet.core.model import shown
from sensornet.errors import InputError, counted, suggest
from sensornet.metrics import Metric, find_metric
from sensornet.results import Measured, run_folder
from sensornet.results.outcome import Outcome
from sensornet.ui import style, tables
from sensornet.ui.tables import TableColumn, TableFormat
lazy from sensornet.ui.figures.overlay import draw_overlay
lazy from sensornet.ui.figures.panels import lay_out, save_figure
lazy from sensornet.ui.figures.paper import Size

type SavedOrNot = Outcome | str | PathLike[str]

_LONGEST_NAME = 40


class Comparison:
    """A row for each run and algorithm, with 95% intervals and differences from a baseline."""

    def __init__(
        self,
        runs: Mapping[str, Outcome],
        metrics: Sequence[str] = (),
        baseline: str | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        self._runs, self._settings = runs, settings
        self._places = [(name, label) for name, run in runs.items() for label in run.curves]
        self._entries = [runs[name].overview.algorithms[label] for name, label in self._places]
        self._metrics = self._choose([metrics] if isinstance(metrics, str) else metrics)
        self._baseline = self._find(baseline)

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        caption = "; ".join(
            f"{name}: {run.overview.status}, {counted(run.overview.trials_done, 'trial')}"
            for name, run in self._runs.items()
        )
        return tables.as_html([column for _, column in self._columns()], caption, self.warnings)

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The table at full precision, which `pandas.DataFrame` takes as it is."""
        rows: list[dict[str, Any]] = [{} for _ in self._places]
        for key, column in self._columns(is_whole=True):
            figures = [cell if isinstance(cell, Measured) else None for cell in column.cells]
            ends = {name: None for f in figures if f for name in f.ends_as(key)}
            for row, cell, figure in zip(rows, column.cells, figures, strict=True):
                row |= {key: cell, **ends}
                if figure:
                    row |= {key: figure.value, **figure.ends_as(key)}
        return rows

    @property
    def warnings(self) -> list[str]:
        """Those of the runs."""
        return [
            f"{name}: {warning}" if len(self._runs) > 1 else warning
            for name, run in self._runs.items()
            for warning in run.overview.warnings
        ]

    def table(self, format: TableFormat = "markdown") -> str:
        """As `markdown`, `latex` or `csv`."""
        return tables.render(format, [column for _, column in self._columns()], self.rows)

    def plot(
        self, *, metric: str | None = None, ax: Axes | None = None, size: Size = "page"
    ) -> Figure:
        """The runs' curves over each other: a panel for each metric, or one of them in `ax`."""
        metrics = self._choose([metric]) if metric else self._metrics
        panels = [partial(draw_overlay, runs=self._runs, metric=metric) for metric in metrics]
        return lay_out(panels[:1] if ax else panels, ax, size, shares_y=False)

    def save(
        self,
        out: str | PathLike[str] = "runs",
        figures: Sequence[str] = ("png",),
        size: Size = "page",
    ) -> Path:
        """Write a new folder inside `out`, with the tables and the figure, and return it."""
        folder = run_folder.new_folder(Path(out), "comparison", self.write_tables)
        if figures:
            save_figure(self.plot(size=size), folder, "curves", figures)
        return folder

    def write_tables(self, folder: Path) -> None:
        for form, suffix in tables.SUFFIXES.items():
            (folder / f"table.{suffix}").write_text(self.table(form), "utf-8")

    def _choose(self, names: Sequence[str]) -> list[Metric]:
        each = [run.measured or run.overview.metrics for run in self._runs.values()]
        if names:
            known = list({m.name: m for metrics in each for m in metrics}.values())
            return list(dict.fromkeys(find_metric(name, known) for name in names))
        if shared := [m for m in each[0] if not m.beside and all(m in other for other in each)]:
            return shared[:1]
        raise InputError("the runs have no metric in common; name those to show with --metric")

    def _find(self, baseline: str | None) -> tuple[str, str]:
        names = {f"{name}/{label}": (name, label) for name, label in self._places}
        for full, place in names.items():
            if baseline in (None, full, *place):
                return place
        choices = names if len(self._runs) > 1 else [label for _, label in self._places]
        raise InputError(
            f"baseline: no algorithm or run {baseline!r}; {suggest(baseline, choices)}"
        )

    def _columns(self, is_whole: bool = False) -> Iterator[tuple[str, TableColumn]]:
        """With their keys. Those that would say nothing are left out, unless it `is_whole`."""
        names, labels = zip(*self._places, strict=True)
        entries, lead = self._entries, self._metrics[0]
        if is_whole or len(self._runs) > 1:
            yield "run", TableColumn("Run", names)
        yield "algorithm", TableColumn("Algorithm", labels)
        if self._settings:
            yield "setting", TableColumn("Setting", [self._settings.get(k) for k in labels])
        if is_whole or any(entry.status != "finished" for entry in entries):
            yield "status", TableColumn("Status", [entry.status for entry in entries])
        for metric in self._metrics:
            cells = [entry.with_interval(metric.key) for entry in entries]
            yield metric.key, TableColumn(style.title(metric), cells, metric.power)
            if metric is lead and len(entries) > 1:
                title = "Difference (dB)" if lead.power else "Difference"
                yield lead.difference_key, TableColumn(title, self._gaps(is_whole), lead.power)
        for key, title in (("settling_step", "Settling step"), ("bytes_sent", "Bytes sent")):
            cells = [entry.with_interval(key) for entry in entries]
            if is_whole or any(cell and cell.value for cell in cells):
                yield key, TableColumn(title, cells)

    def _gaps(self, is_whole: bool) -> list[str | Measured | None]:
        run, baseline = self._runs[self._baseline[0]], self._baseline[1]
        gaps: list[str | Measured | None] = [
            self._runs[name].minus(label, run, baseline, self._metrics[0])
            for name, label in self._places
        ]
        gaps[self._places.index(self._baseline)] = None if is_whole else "baseline"
        return gaps


def compare(
    runs: SavedOrNot | Sequence[SavedOrNot] | Mapping[str, SavedOrNot],
    *,
    metrics: Sequence[str] = (),
    baseline: str | None = None,
) -> Comparison:
    """Compare results or saved runs. Give a dictionary to name them yourself.

    `metrics` are the table's columns, by default the leading one. The differences are in the first
    of them, from `baseline`: an algorithm's label, a run's name or `run/label`. By default that is
    the first row.
    """
    if isinstance(runs, Mapping):
        named = {
            str(name): r
            if isinstance(r, Outcome)
            else run_folder.load(run_folder.find_run(Path(r)))
            for name, r in runs.items()
        }
    else:
        named = _named([runs] if isinstance(runs, Outcome | str | PathLike) else runs)
    if not named:
        raise InputError("nothing to compare; name at least one run")
    return Comparison(named, metrics, baseline)


def _named(runs: Sequence[SavedOrNot]) -> dict[str, Outcome]:
    """Runs of one name go by the settings in which they differ, their folders or their numbers."""
    folders, outcomes = [], []
    for run in runs:
        if isinstance(run, Outcome):
            folders.append("")
            outcomes.append(run)
        else:
            found = run_folder.find_runs(Path(run))
            folders += [folder.resolve().name for folder in found]
            outcomes += map(run_folder.load, found)
    names = [outcome.overview.name for outcome in outcomes]
    for name, count in Counter(names).items():
        if count == 1:
            continue
        twins = [place for place, other in enumerate(names) if other == name]
        by_settings = _differing_settings([outcomes[place] for place in twins])
        if count < len(names):
            by_settings = [f"{name}, {settings}" for settings in by_settings]
        for better in (by_settings, [folders[place] for place in twins]):
            if len(set(better) - {"", *names}) == count:
                for place, text in zip(twins, better, strict=True):
                    names[place] = text
                break
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    return dict(zip(names, outcomes, strict=True))


def _differing_settings(runs: Sequence[Outcome]) -> list[str]:
    flat = [dict(_flatten(run.settings)) for run in runs]
    # A key that only some have is a default of another release, or goes with a key that differs.
    shared = [key for table in flat[:1] for key in table if all(key in other for other in flat)]
    keys = [key for key in shared if any(table[key] != flat[0][key] for table in flat)]
    names = [
        ", ".join(dict.fromkeys(f"{key[-1]}={shown(table[key])}" for key in keys)) for table in flat
    ]
    return names if all(len(name) <= _LONGEST_NAME for name in names) else []


def _flatten(table: Mapping[str, Any], *path: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in table.items():
        if key == "algorithms":
            value = {algorithm.get("label"): algorithm for algorithm in value}
        if isinstance(value, dict):
            yield from _flatten(value, *path, key)
        else:
            yield (*path, key), value
