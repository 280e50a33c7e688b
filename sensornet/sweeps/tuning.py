"""Each algorithm's best setting on a grid, scored on trials that had no say in the choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from sensornet.api.comparison import Comparison
from sensornet.api.result import Result
from sensornet.errors import warn_of
from sensornet.execution.simulation import Engine, Simulation
from sensornet.problems.regression import Reading
from sensornet.results import run_folder
from sensornet.scenario.loading import Source
from sensornet.scenario.model import Scenario
from sensornet.sweeps.axes import Over, Values, describe
from sensornet.sweeps.choice import Criterion
from sensornet.sweeps.result import SweepResult
from sensornet.sweeps.running import Sweep, run_to_end, sweep_engine
from sensornet.sweeps.tuning_grid import TuningGrid
from sensornet.ui import tables
from sensornet.ui.tables import TableFormat
lazy from sensornet.sweeps.figure import best_by_key
lazy from sensornet.ui.figures.catalogue import save_figures
lazy from sensornet.ui.figures.panels import save_figure


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` chose, and how well that does on fresh trials."""

    best: dict[str, dict[str, Any]]
    """By label, the chosen value of each of the algorithm's keys."""
    scenario: Scenario
    """With those values, and the seed of the fresh trials."""
    result: Result
    """The run of that scenario. Its warnings include those about the choice."""
    search: SweepResult
    """Every setting that was tried, on the original trials."""
    criterion: Criterion

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        return self.comparison._repr_html_()

    @property
    def comparison(self) -> Comparison:
        settings = {label: describe(values) for label, values in self.best.items()}
        metrics = [self.criterion.metric_in(self.search).name]
        metrics += [m.name for m in self.search.metrics if m.key in self.criterion.limits]
        known = [name for name in metrics if any(m.name == name for m in self.result.measured)]
        return Comparison({self.scenario.name: self.result}, known, settings=settings)

    def table(self, format: TableFormat = "markdown") -> str:
        """The chosen values and the fresh figures, as `markdown`, `latex` or `csv`."""
        return self.comparison.table(format)

    def summary(self) -> dict[str, Any]:
        """The fresh run's summary, with the chosen values under `best`."""
        return self.result.summary() | {"best": self.best}

    def save(self, out: str | PathLike[str] = "runs", figures: Sequence[str] = ("png",)) -> Path:
        """Write a run folder inside `out`, with the tables and the search too, and return it."""
        folder = run_folder.new_folder(Path(out), self.scenario.name, self._write)
        if figures:
            save_figures(self.result, folder, figures)
            metric = self.criterion.metric_in(self.search)
            figure = best_by_key(self.search, partial(self.criterion.best, metric=metric), metric)
            save_figure(figure, folder, "search", figures)
        return folder

    def _write(self, folder: Path) -> None:
        self.comparison.write_tables(folder)
        (folder / "search.csv").write_text(tables.as_csv(self.search.rows), "utf-8")
        run_folder.write_files(self.result, folder)


class Tuner:
    """The two stages of tuning, for a caller that shows their progress: the search, then a run."""

    def __init__(
        self,
        grid: TuningGrid,
        criterion: Criterion,
        engine: Engine,
        jobs: int | None,
        scheduler: str | None,
        checkpoints: Path | None,
        fresh: bool = False,
    ) -> None:
        criterion.check(grid.metrics)
        self._grid, self._criterion, self._engine = grid, criterion, engine
        self._simulation = partial(
            Simulation, jobs=jobs, scheduler=scheduler, checkpoints=checkpoints, fresh=fresh
        )
        self.sweep = Sweep(grid, engine, jobs, scheduler, checkpoints, fresh)

    def choose(self) -> Simulation:
        """Once the sweep is complete: the run that scores the best settings, ready to start."""
        grid, self._search = self._grid, self.sweep.result()
        self._best: dict[str, dict[str, Any]] = {}
        self._warnings: list[str] = []
        changes: dict[str, Any] = {}
        metric = self._criterion.metric_in(self._search)
        for index in grid.tuned:
            label = grid.base.labels[index]
            rows = [row for row in self._search.rows if row["algorithm"] == label]
            best = self._criterion.best(rows, metric)
            changes |= grid.changes(index, self._search.point_of(best))
            self._best[label] = grid.own_keys(self._search.point_of(best))
            doubts = self._criterion.doubts(grid, index, rows, metric)
            self._warnings += [f"{label}: {doubt}" for doubt in doubts]
        if issubclass(grid.base.problem.provides, Reading):
            self._warnings.append(
                "every trial replays the same readings, so the score is not on fresh data; run the "
                "chosen scenario on another file"
            )
        renamed = {"name": f"{grid.base.name[:190]} tuned", "seed": (grid.base.seed + 1) % 2**63}
        self._scenario = grid.load(changes | renamed)
        self._run = self._simulation(self._scenario, sweep_engine(self._scenario, self._engine))
        return self._run

    def tuning(self) -> Tuning:
        """Once that run has ended."""
        outcome = self._run.outcome()
        warnings = [*self._warnings, *self._criterion.breaches(outcome), *outcome.overview.warnings]
        overview = outcome.overview.model_copy(update={"warnings": warnings})
        result = Result.of(replace(outcome, overview=overview))
        return Tuning(self._best, self._scenario, result, self._search, self._criterion)

    def forget(self) -> None:
        self.sweep.forget()
        if self._run.checkpoint:
            self._run.checkpoint.remove()


def tune(
    source: Source,
    over: Over,
    *,
    metric: str | None = None,
    maximise: bool | None = None,
    hold: Mapping[str, float] | None = None,
    overrides: Values | None = None,
    engine: Engine = "auto",
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoints: str | PathLike[str] | None = None,
) -> Tuning:
    """Find each algorithm's best values of the keys in `over`, and score them on fresh trials.

    `metric` is what to make least, by default the leading one. Success rates, precision, recall and
    likelihood are made greatest, and so is any other with `maximise=True`. `hold` gives every
    algorithm the same upper limits, such as `{"settling_step": 300}` or `{"bytes_sent": 1e6}`.
    """
    folder = None if checkpoints is None else Path(checkpoints)
    grid = TuningGrid(source, over, overrides or {})
    tuner = Tuner(grid, Criterion(metric, maximise, hold or {}), engine, jobs, scheduler, folder)
    run_to_end(tuner.sweep)
    run_to_end(tuner.choose())
    tuning = tuner.tuning()
    tuner.forget()
    warn_of(tuning.result.overview.warnings, stacklevel=2)
    return tuning
