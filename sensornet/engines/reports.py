"""Puts together the reports of single nodes or steps."""

from collections.abc import Sequence

import numpy as np

from sensornet.core.arrays import Array
from sensornet.problems import Report
from sensornet.scenario.drawn import DrawnScenario


def stack(arrays: Sequence[Array]) -> Array:
    """One array with a new first axis."""
    return arrays[0][None] if len(arrays) == 1 else np.array(arrays)


def stack_reports(reports: list[Report]) -> Report:
    fields = zip(*reports, strict=True)
    return Report._make([None if parts[0] is None else stack(parts) for parts in fields])


class LatestReports:
    """Each node's latest report for each algorithm, where they come in a few nodes at a time."""

    def __init__(self, drawn: DrawnScenario) -> None:
        self._nodes = drawn.network.size
        self.fields: list[dict[str, Array]] = [{} for _ in drawn.scenario.algorithms]

    def enter(self, index: int, nodes: Array | int, report: Report) -> None:
        table = self.fields[index]
        for name, values in zip(Report._fields, report, strict=True):
            if values is not None:
                if name not in table:
                    # A first estimate that happens to be of integers must not round the rest.
                    kind = float if name in ("estimate", "local") else values.dtype
                    table[name] = np.zeros((self._nodes, values.shape[-1]), kind)
                table[name][nodes] = values

    def of(self, index: int) -> Report:
        """With leading axes (1, node)."""
        return Report(**{name: rows[None].copy() for name, rows in self.fields[index].items()})
