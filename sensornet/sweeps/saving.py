"""Writes a sweep's folder."""

from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from sensornet.results import run_folder
from sensornet.ui import tables
lazy from sensornet.sweeps.result import SweepResult


def write_files(result: SweepResult, folder: Path) -> None:
    heading = "# The sweep's first point, with every default filled in.\n\n"
    (folder / "scenario.toml").write_text(heading + tomli_w.dumps(result.settings), "utf-8")
    (folder / "sweep.csv").write_text(tables.as_csv(result.rows), "utf-8")
    arrays: dict[str, Any] = {}
    for index, curves in enumerate(result.curves):
        arrays |= run_folder.arrays_of(curves, f"{index}/")
    np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
    for name, columns_of in run_folder.TABLES.items():
        run_folder.write_table(
            folder / name,
            [*result.over, "algorithm"],
            [
                ([*map(row.get, result.over), row["algorithm"]], columns_of(curves, result.metrics))
                for row, curves in zip(result.rows, result.curves, strict=False)
            ],
        )
    # Last, so that a folder that has it is whole.
    (folder / "sweep.json").write_text(result.as_json(), "utf-8")
