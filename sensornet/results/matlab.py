"""Results as MATLAB variables. Labels may be any text, so they are values and never field names."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
lazy from scipy.sparse import csc_array

from sensornet.core.arrays import Array
from sensornet.core.atomic_write import atomic_write
from sensornet.errors import InputError
from sensornet.metrics import Metric
from sensornet.results.mat_file import mat_file
from sensornet.results.outcome import Outcome


def of_run(outcome: Outcome) -> dict[str, Any]:
    """`algorithms(k).curves.msd_db`, `.nodes`, `.summary` and so on, and `network`."""
    graph, metrics, summary = outcome.graph, outcome.overview.metrics, outcome.summary()
    fields = (
        "label",
        "steps",
        "curves",
        "stderr",
        "nodes",
        "summary",
        "trials",
        "estimates",
        "samples",
    )
    algorithms = np.empty(len(outcome.curves), [(field, object) for field in fields])
    for index, (label, curves) in enumerate(outcome.curves.items()):
        algorithms[index] = (
            label,
            curves.steps.astype(float),
            _struct(_with_decibels(curves.mean, metrics) | curves.counts),
            _struct(curves.stderr),
            _struct(_with_decibels(curves.nodes, metrics)),
            _struct(summary["algorithms"][label]),
            _struct(
                _with_decibels({k: v.astype(float) for k, v in curves.trials.items()}, metrics)
            ),
            np.empty(0) if curves.estimates is None else curves.estimates,
            np.empty(0) if curves.samples is None else curves.samples,
        )
    links = (np.ones(len(graph.senders)), (graph.senders, graph.receivers))
    network = {
        "adjacency": csc_array(links, shape=(graph.nodes, graph.nodes)),
        "ids": np.array([graph.name(node) for node in range(graph.nodes)], object),
        "positions": graph.positions,
    }
    return {
        "algorithms": algorithms,
        "network": _struct(network),
        "summary": _struct(
            {k: v for k, v in summary.items() if k not in ("algorithms", "metrics")}
        ),
        "scenario": tomli_w.dumps(outcome.settings),
    }


def of_sweep(folder: Path) -> dict[str, Any]:
    """`sweep`, a struct of columns for `struct2table`."""
    try:
        rows = json.loads((folder / "sweep.json").read_bytes())["rows"]
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: _column([row.get(name) for row in rows]) for name in names}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder}: the saved sweep is damaged: {error}") from None
    return {"sweep": _struct(columns)}


def write(variables: dict[str, Any], path: Path) -> Path:
    try:
        with atomic_write(path) as draft:
            draft.write_bytes(mat_file(variables))
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
    return path


def _with_decibels(curves: dict[str, Array], metrics: list[Metric]) -> dict[str, Array]:
    return curves | {m.key: m.shown(curves[m.name]) for m in metrics if m.name in curves}


def _column(values: list[Any]) -> Array:
    if all(isinstance(value, int | float | None) for value in values):
        return np.array(values, float)
    return np.array([_as_text(value) for value in values], object)


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _struct(values: dict[str, Any]) -> dict[str, Any]:
    struct: dict[str, Any] = {}
    for key, value in values.items():
        name = re.sub(r"^(?![A-Za-z])", "x", re.sub(r"[^A-Za-z0-9]+", "_", key))[:60]
        while name in struct:
            name += "_"
        if isinstance(value, dict):
            struct[name] = _struct(value)
        elif value is not None:
            # MATLAB rounds every sum that has an integer in it.
            struct[name] = float(value) if type(value) is int else value
    return struct
