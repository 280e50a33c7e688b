"""From rows with times to a grid with one entry for each step and node."""

import numpy as np
lazy import pandas as pd

from sensornet.core.arrays import Array
from sensornet.errors import InputError
from sensornet.readers.time_order import is_sorted

MAX_CELLS = 100_000_000
# Beyond this many empty steps for each full one, the times are taken to be irregular.
_SPARSEST_GRID = 10


def distinct_times(times: Array) -> tuple[Array, Array]:
    """In order, and which of them each row has."""
    if not is_sorted(times):
        distinct = np.unique(times)
        return distinct, np.searchsorted(distinct, times)
    is_new = np.append(False, times[1:] != times[:-1])
    return np.append(times[0], times[is_new]), is_new.cumsum()


def even_spacing(distinct: Array) -> float | None:
    """The period of sorted times that are evenly spaced but for gaps, or None."""
    if len(distinct) < 2:
        return None
    period = float(np.diff(distinct).min())
    gaps = np.diff(distinct) / period
    whole = gaps.round()
    is_even = abs(gaps - whole).max() < 0.05 and whole.sum() <= _SPARSEST_GRID * len(distinct)
    return period if is_even else None


def steps_of(distinct: Array, period: float | None) -> Array:
    """Of sorted times. Evenly spaced ones keep their gaps, so that no lag reaches across one."""
    if period is not None:
        # The margin keeps 0.3 / 0.1 from falling just short of 3, as rounded dates would too.
        margin = 1e-6 + min(2 * np.spacing(abs(distinct).max()) / period, 0.01)
        slots = np.floor(distinct / period + margin)
        return np.asarray(np.minimum(slots - slots[0], MAX_CELLS), np.int64)
    if spacing := even_spacing(distinct):
        return np.append(0, (np.diff(distinct) / spacing).round().cumsum()).astype(np.int64)
    return np.arange(len(distinct))


def has_repeats(keys: Array) -> bool:
    ordered = keys if is_sorted(keys) else np.sort(keys)
    return bool((ordered[1:] == ordered[:-1]).any())


def clashing_rows(keys: Array, values: Array) -> Array:
    """The rows that share their key with a row of other values. A missing value fits any."""
    if not has_repeats(keys):
        return np.empty(0, np.int64)
    groups = pd.DataFrame(values).groupby(keys)
    return np.flatnonzero((groups.transform("max") > groups.transform("min")).any(axis=1))


def to_grid(steps: Array, nodes: Array, values: Array, average: bool) -> Array:
    """Shape (step, node, column), with NaN where nothing was read."""
    shape = (int(steps.max()) + 1, int(nodes.max()) + 1, values.shape[1])
    if np.prod(shape, dtype=float) > MAX_CELLS:
        raise InputError(
            f"gives {shape[0]:,} steps of {shape[1] * shape[2]:,} values, above the limit of "
            f"{MAX_CELLS:,} values in all; set a longer problem.period"
        )
    cells = steps * shape[1] + nodes
    is_one_each = not has_repeats(cells)
    if is_one_each and len(cells) == shape[0] * shape[1] and is_sorted(cells):
        return values.reshape(shape)
    grid = np.full((shape[0] * shape[1], shape[2]), np.nan)
    if is_one_each:
        grid[cells] = values
        return grid.reshape(shape)
    for column, known in enumerate(~np.isnan(values.T)):
        if average:
            count = np.bincount(cells[known], minlength=len(grid))
            total = np.bincount(cells[known], values[known, column], len(grid))
            grid[:, column] = total / np.where(count > 0, count, np.nan)
        else:
            grid[cells[known], column] = values[known, column]
    return grid.reshape(shape)
