"""Gathers reports that come in a few nodes at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sensornet.algorithms import Report
from sensornet.arrays import Array
from sensornet.engines.recorder import Recorder
from sensornet.engines.setting import Setting


class ReportTable:
    """Each node's latest report, per algorithm."""

    def __init__(self, setting: Setting, recorder: Recorder) -> None:
        self._recorder, self._nodes = recorder, setting.wiring.rows
        self._script = setting.scenario.links.script(self._nodes)
        self.fields: list[dict[str, Array]] = [{} for _ in recorder.logbooks]
        self._last_errors: dict[int, Array] = {}
        self._alive: Array | None = None

    def enter(self, index: int, nodes: Array | int, fields: Mapping[str, Array | None]) -> None:
        table = self.fields[index]
        for name, values in fields.items():
            if values is not None:
                if name not in table:
                    table[name] = np.zeros((self._nodes, values.shape[-1]), values.dtype)
                table[name][nodes] = values

    def record(self, index: int, up: Array) -> None:
        """Score the nodes that are up, if the logbook wants the step that it has just counted."""
        logbook = self._recorder.logbooks[index]
        if not logbook.is_due:
            return
        fields: dict[str, Any] = {k: rows[None].copy() for k, rows in self.fields[index].items()}
        if (errors := fields.get("prediction_error")) is not None:
            # A step without any reading says nothing new; it is not a perfect prediction.
            if np.isnan(errors[0, up]).all():
                fields["prediction_error"] = self._last_errors.get(index, errors)
            self._last_errors[index] = fields["prediction_error"]
        logbook.record(Report(**fields), self._counted(up, logbook.step))

    def _counted(self, up: Array, step: int) -> Array | None:
        """The same object while the same nodes count, so that the logbook can score in blocks."""
        scripted = self._script.alive(step)
        alive = up if scripted is None or not (up & scripted).any() else up & scripted
        if alive.all():
            return None
        if self._alive is None or (self._alive != alive).any():
            self._alive = alive.copy()
        return self._alive
