"""Run folders. Each appears whole or not at all, and never replaces another."""

import csv
import json
import os
import re
import shutil
import tempfile
import tomllib
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import count, repeat
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from sensornet.core.arrays import Array
from sensornet.core.model import shown
from sensornet.core.wall_time import iso_time
from sensornet.errors import InputError
from sensornet.metrics import BYTES_SENT, Metric, decibels
from sensornet.network.graph import Graph
from sensornet.results.outcome import Curves, Outcome
from sensornet.results.status import FORMAT, Summary

_GROUPS = ("mean", "stderr", "counts", "nodes", "trials")
_OPTIONAL = ("support", "times", "estimates", "samples")


def check_writable(out: Path) -> None:
    """Find out before a long run that its results would have nowhere to go."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=out, buffering=0) as probe:
            probe.write(b"probe")
    except OSError as error:
        reason = "it is a file" if out.is_file() else error.strerror
        raise InputError(f"{out}: cannot save results there: {reason}; use another --out") from None


def save(outcome: Outcome, out: Path) -> Path:
    return new_folder(out, outcome.overview.name, partial(write_files, outcome))


def new_folder(out: Path, name: str, write: Callable[[Path], None]) -> Path:
    draft = out / f".saving-{uuid.uuid4().hex}"
    draft.mkdir(parents=True)
    try:
        write(draft)
        _flush(draft)
        stem = f"{safe_name(name)}-{datetime.now():%Y%m%d-%H%M%S}"
        for attempt in count(1):
            folder = out / (stem if attempt == 1 else f"{stem}-{attempt}")
            try:
                # Renaming onto a folder that holds files fails, even in a race with another run.
                return draft.rename(folder)
            except OSError:
                if not folder.exists():
                    raise
        raise AssertionError("unreachable")
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def update_folder(folder: Path, write: Callable[[Path], None]) -> None:
    """Replace the files that `write` makes, each of them whole or not at all."""
    draft = folder / ".saving"
    draft.mkdir(parents=True, exist_ok=True)
    try:
        write(draft)
        _flush(draft)
        for path in list(draft.iterdir()):
            path.replace(folder / path.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _flush(folder: Path) -> None:
    """The checkpoint goes next, so the results must not be only in the system's cache."""
    for path in folder.iterdir():
        with path.open("rb+") as file:
            os.fsync(file.fileno())


def safe_name(name: str) -> str:
    """The letters and digits of a name, fit for a file name on any system."""
    return re.sub(r"[\W_]+", "-", name)[:48].strip("-") or "run"


def write_files(outcome: Outcome, folder: Path) -> None:
    versions = "".join(f"# {name} {v}\n" for name, v in outcome.overview.versions.items())
    scenario = f"# The scenario as run, with every default filled in.\n{versions}\n"
    (folder / "scenario.toml").write_text(scenario + tomli_w.dumps(outcome.settings), "utf-8")
    np.savez(folder / "arrays.npz", allow_pickle=False, **_arrays(outcome))
    metrics, curves = outcome.overview.metrics, outcome.curves.items()
    graph = outcome.graph
    ids = {"node": np.array(graph.names or range(graph.nodes), object)}
    if graph.labels:
        ids["label"] = np.array(graph.labels, object)

    def by_node(curves: Curves, metrics: Sequence[Metric]) -> dict[str, Array]:
        return {**ids, **_columns(metrics, curves.nodes, {})} if curves.nodes else {}

    for name, columns_of in {**TABLES, "nodes.csv": by_node}.items():
        parts = [([label], columns_of(own, metrics)) for label, own in curves]
        write_table(folder / name, ["algorithm"], parts)
    # Last, so that a folder with a summary is whole.
    (folder / "summary.json").write_text(summary_json(outcome.overview), "utf-8")


def _by_step(curves: Curves, metrics: Sequence[Metric]) -> dict[str, Array]:
    figures = _columns(metrics, curves.mean, curves.stderr)
    return {"step": curves.steps, **_times(curves), **figures, **curves.counts}


def _by_trial(curves: Curves, metrics: Sequence[Metric]) -> dict[str, Array]:
    trials = curves.trials
    return (
        {"trial": trials["trial"], **_columns([*metrics, BYTES_SENT], trials, {})} if trials else {}
    )


# The files that both runs and sweeps have, with what gives their columns.
TABLES = {"curves.csv": _by_step, "trials.csv": _by_trial}


def _times(curves: Curves) -> dict[str, Array]:
    if curves.times is None:
        return {}
    return {"time": np.array([iso_time(seconds) for seconds in curves.times], object)}


def summary_json(summary: Summary) -> str:
    return json.dumps(summary.plain(), indent=2, allow_nan=False) + "\n"


def _arrays(outcome: Outcome) -> dict[str, Any]:
    graph = outcome.graph
    arrays = {
        "graph/nodes": np.array(graph.nodes),
        "graph/edges": graph.edges,
        "graph/directed": np.array(graph.directed),
        "graph/positions": graph.positions,
        "graph/names": np.array(graph.names) if graph.names else None,
        "graph/labels": np.array(graph.labels) if graph.labels else None,
    }
    for index, curves in enumerate(outcome.curves.values()):
        arrays |= arrays_of(curves, f"{index}/")
    return {key: array for key, array in arrays.items() if array is not None}


def arrays_of(curves: Curves, prefix: str) -> dict[str, Any]:
    arrays = {name: getattr(curves, name) for name in ("steps", *_OPTIONAL)}
    for group in _GROUPS:
        arrays |= {f"{group}/{name}": values for name, values in getattr(curves, group).items()}
    return {prefix + key: array for key, array in arrays.items() if array is not None}


def _columns(
    metrics: Sequence[Metric], mean: dict[str, Array], stderr: dict[str, Array]
) -> dict[str, Array]:
    columns = {}
    for metric in (metric for metric in metrics if metric.name in mean):
        columns[metric.name] = mean[metric.name]
        if metric.name in stderr:
            columns[f"{metric.name}_stderr"] = stderr[metric.name]
        if metric.power:
            columns[metric.key] = decibels(mean[metric.name])
    return columns


def write_table(
    path: Path, keys: Sequence[str], parts: Sequence[tuple[Sequence[Any], dict[str, Array]]]
) -> None:
    """Each part's values of the `keys`, then its columns, which are empty where it lacks them."""
    names = list(dict.fromkeys(name for _, columns in parts for name in columns))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_cell, [*keys, *names]))
        for values, columns in parts:
            if columns:
                cells = [_cells(columns[name]) if name in columns else repeat("") for name in names]
                writer.writerows(zip(*(repeat(cell(v)) for v in values), *cells, strict=False))


def _cells(values: Array) -> Iterable[str]:
    return map(cell, values.tolist())


def cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:.12g}"
    if type(value) is int:
        return str(value)
    return "" if value is None else as_cell(shown(value))


def as_cell(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def find_all(folder: Path, mark: str = "summary.json") -> list[Path]:
    """The folder itself if it has the file `mark`, or else those inside it that have."""
    if (folder / mark).is_file():
        return [folder]
    return sorted(path.parent for path in folder.glob(f"[!.]*/{mark}"))


def find_runs(folder: Path) -> list[Path]:
    if runs := find_all(folder):
        return runs
    if find_all(folder, "sweep.json"):
        raise InputError(f"{folder}: holds a sweep, not a run; `plot` and `load_sweep` open it")
    raise InputError(f"{folder}: is not a run folder, as it has no summary.json")


def find_run(folder: Path) -> Path:
    """The run folder itself, or the only one inside it."""
    return only_one(folder, find_runs(folder), "runs")


def only_one(folder: Path, found: list[Path], what: str) -> Path:
    if len(found) > 1:
        raise InputError(f"{folder}: holds {len(found)} {what}; name one, such as {found[-1]}")
    return found[0]


@contextmanager
def reading(folder: Path, what: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder}: the saved {what} is damaged or incomplete: {error}") from None


def read_summary(path: Path) -> dict[str, Any]:
    summary: dict[str, Any] = json.loads(path.read_bytes())
    if summary["format"] > FORMAT:
        raise InputError(f"{path.parent}: is in format {summary['format']}; upgrade sensornet")
    return summary


def read_settings(folder: Path) -> dict[str, Any]:
    settings = tomllib.loads((folder / "scenario.toml").read_text("utf-8-sig"))
    if missing := {"network", "problem", "algorithms"} - settings.keys():
        raise ValueError(f"scenario.toml has no {min(missing)}")
    return settings


def read_arrays(folder: Path) -> dict[str, dict[str, Array]]:
    """By the first part of their names, and then by the rest."""
    arrays: dict[str, dict[str, Array]] = {}
    with np.load(folder / "arrays.npz") as file:
        for key in file:
            first, _, rest = key.partition("/")
            arrays.setdefault(first, {})[rest] = file[key]
    return arrays


def load(folder: Path) -> Outcome:
    with reading(folder, "run"):
        overview = Summary.model_validate(read_summary(folder / "summary.json"))
        settings, arrays = read_settings(folder), read_arrays(folder)
        curves = {label: curves_from(arrays[str(n)]) for n, label in enumerate(overview.algorithms)}
        return Outcome(overview, settings, _graph(arrays["graph"]), curves)


def _graph(arrays: dict[str, Any]) -> Graph:
    graph = Graph.from_edges(
        int(arrays["nodes"]), arrays["edges"], bool(arrays["directed"]), arrays.get("positions")
    )
    return replace(graph, **{k: arrays[k].tolist() for k in ("names", "labels") if k in arrays})


def curves_from(arrays: dict[str, Any]) -> Curves:
    parts: dict[str, Any] = {group: _under(arrays, f"{group}/") for group in _GROUPS}
    parts |= {name: arrays.get(name) for name in _OPTIONAL}
    return Curves(arrays["steps"], **parts)


def _under(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    return {key.removeprefix(prefix): v for key, v in arrays.items() if key.startswith(prefix)}
