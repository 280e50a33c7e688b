"""95% confidence intervals, from each trial's own figure."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from sensornet.core.arrays import Array
from sensornet.metrics import SHARES, Metric

_UPPER_QUANTILE = 0.975
_DB_PER_NEPER = 10 / np.log(10)
# Below this, a squared error or a gap may be nothing but rounding.
_ROUNDING = 1e-14
# It keeps the exponential finite. Trials that are never negative stay below it, as Student's
# factor is at most 12.7.
_WIDEST = 13


class Measured(NamedTuple):
    """A figure and its 95% confidence interval. The ends are None without two trials to go by."""

    value: float
    low: float | None = None
    high: float | None = None

    @classmethod
    def from_row(cls, row: Mapping[str, Any], key: str) -> Measured | None:
        return cls(row[key], row.get(f"{key}_low"), row.get(f"{key}_high")) if key in row else None

    def ends_as(self, key: str) -> dict[str, float]:
        if self.low is None or self.high is None:
            return {}
        return {f"{key}_low": self.low, f"{key}_high": self.high}


def student(freedom: float) -> float:
    """How many standard errors a 95% interval reaches to each side."""
    return float(stdtrit(freedom, _UPPER_QUANTILE))


def interval_of(metric: Metric, values: Array) -> list[float]:
    """Of the mean of two or more trials, in the units of the summary."""
    mean, count = values.mean(), len(values)
    if metric.name in SHARES and np.isin(values, (0, 1)).all():
        return _wilson(mean, count)
    reach = student(count - 1) * np.sqrt(_variance_of_mean(values))
    return [float(end) for end in ends_of(metric, mean, np.asarray(reach))]


def ends_of(metric: Metric, mean: Array, reach: Array) -> tuple[Array, Array]:
    """The interval of a mean that is uncertain by `reach`, in the units of the summary."""
    low, high = mean - reach, mean + reach
    if (metric.power or metric.log) and np.all(mean >= 0):
        # Errors are skewed and never negative, so the interval is that of the mean's logarithm.
        factor = np.exp(np.minimum(reach / np.where(mean > 0, mean, 1), _WIDEST))
        low, high = mean / factor, mean * factor
    elif metric.name in SHARES:
        low, high = np.maximum(low, 0), np.minimum(high, 1)
    return metric.shown(low), metric.shown(high)


def reach_of_difference(metric: Metric, first: Array, second: Array, is_paired: bool) -> float:
    """Half the width of the interval for the difference of two means; of powers, in dB."""
    if metric.power:
        first, second = (_DB_PER_NEPER * v / (v.mean() or 1) for v in (first, second))
    if is_paired:
        return student(len(first) - 1) * float(np.sqrt(_variance_of_mean(first - second)))
    one, other = _variance_of_mean(first), _variance_of_mean(second)
    if not one + other:
        return 0.0
    # Welch's degrees of freedom.
    share = one / (one + other)
    freedom = 1 / (share**2 / (len(first) - 1) + (1 - share) ** 2 / (len(second) - 1))
    return student(freedom) * float(np.sqrt(one + other))


def dominant_trials(metric: Metric, values: Array) -> Array:
    """The positions of the few trials that make half of the mean of an error, if a few do."""
    mean, order = values.mean(), np.argsort(-values, kind="stable")
    if (metric.power or metric.log) and mean > max(4 * np.median(values), _ROUNDING):
        count = int(np.searchsorted(values[order].cumsum(), values.sum() / 2)) + 1
        if count <= max(1, len(values) // 10):
            return order[:count]
    return order[:0]


def _variance_of_mean(values: Array) -> float:
    return float(values.var(ddof=1) / len(values))


def _wilson(share: float, count: int) -> list[float]:
    """For successes and failures. Unlike Student's, it has a width even if all trials agree."""
    weight = student(np.inf) ** 2 / count
    reach = np.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return [float(np.clip((share + weight / 2 + r) / (1 + weight), 0, 1)) for r in (-reach, reach)]
