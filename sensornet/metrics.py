"""The quantities that a run measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensornet.core.arrays import Array, mean_of_nodes
from sensornet.errors import InputError, suggest

__all__ = ["DISAGREEMENT", "MSD", "Metric", "decibels", "network_errors"]

FLOOR_DB = -400.0


@dataclass(frozen=True)
class Metric:
    """A curve's name, and whether it is a power: averaged as it is, then shown in dB."""

    name: str
    title: str
    power: bool = False
    beside: str | None = None
    """For a prediction or a bound: the name of the metric that it is drawn with."""
    final: bool = False
    """The summary gives its last value, not the mean of the last tenth."""
    log: bool = False
    """It spans many decades, so charts use a logarithmic axis. Its numbers stay as they are."""
    component: int | None = None
    """For the curve of one component of the mean estimate: its index. It has a figure to itself."""
    enough: float | None = None
    """A run that ends above this level is reported as not converged."""
    is_own: bool = False
    """Set by the scenario: an algorithm reports it, and not the problem."""

    @property
    def key(self) -> str:
        """Its name in the summary."""
        return f"{self.name}_db" if self.power else self.name

    @property
    def interval_key(self) -> str:
        return f"{self.key}_interval"

    @property
    def difference_key(self) -> str:
        return f"{self.key}_difference"

    def shown(self, values: Array) -> Array:
        return decibels(values) if self.power else values


MSD = Metric("msd", "Network MSD", power=True)
EMSE = Metric("emse", "EMSE", power=True)
LOCAL_MSD = Metric("local_msd", "Local MSD", power=True)
DISAGREEMENT = Metric("disagreement", "Disagreement", power=True)
PRECISION = Metric("support_precision", "Precision")
RECALL = Metric("support_recall", "Recall")
PREDICTION_ERROR = Metric("prediction_error", "Prediction error", power=True)
THRESHOLD = Metric("threshold", "Threshold")
THEORY_MSD = Metric("theory_msd", "Theory", power=True, beside=MSD.name)
BOUND_MSD = Metric("bound_msd", "Bound", power=True, beside=MSD.name)
COST = Metric("cost", "Cost", final=True)
GAP = Metric("gap", "Gap", final=True, log=True)
GAP_BOUND = Metric("gap_bound", "Bound", beside=GAP.name, final=True, log=True)
KKT_RESIDUAL = Metric("kkt_residual", "KKT residual", final=True, log=True)
SUCCESS_RATE = Metric("success_rate", "Success rate", final=True)
EVALUATIONS = Metric("evaluations", "Evaluations", final=True)
REGRET = Metric("regret", "Regret", final=True)
REGRET_BOUND = Metric("regret_bound", "Bound", beside=REGRET.name, final=True)
DYNAMIC_REGRET = Metric("dynamic_regret", "Dynamic regret", final=True)
DYNAMIC_BOUND = Metric("dynamic_regret_bound", "Bound", beside=DYNAMIC_REGRET.name, final=True)
# It is counted and not scored, but each trial has its own, as for a metric.
BYTES_SENT = Metric("bytes_sent", "Bytes sent", final=True)

# Names of the metrics that lie between 0 and 1, and of those where more is better.
SHARES = (PRECISION.name, RECALL.name, SUCCESS_RATE.name)
REWARDS = (*SHARES, "log_likelihood")


def find_metric(name: str | None, metrics: Sequence[Metric]) -> Metric:
    """By its name or its key. By default the first, and a prediction only if all are."""
    if name is None:
        return min(metrics, key=lambda metric: bool(metric.beside))
    for metric in metrics:
        if name in (metric.name, metric.key):
            return metric
    raise InputError(f"no metric {name!r} here; {suggest(name, [m.name for m in metrics])}")


def decibels(power: Array) -> Array:
    """10 log10, with an exact zero shown as `FLOOR_DB`."""
    level: Array = 10 * np.log10(np.maximum(power, 10 ** (FLOOR_DB / 10)))
    return level


def squared_norm(vectors: Array) -> Array:
    """(..., L) -> (...)."""
    total: Array = np.vecdot(vectors, vectors)
    return total


def network_errors(estimate: Array, truth: Array) -> dict[str, Array]:
    """MSD and disagreement of estimates (..., N, L) of a truth (..., 1, L), each of shape (...).

    mean_i |z_i - w|^2 = mean_i |z_i - zbar|^2 + |zbar - w|^2, so one pass over the nodes gives
    both, and neither comes from a difference that cancels.
    """
    nodes = estimate.shape[-2]
    centre = mean_of_nodes(estimate)
    spread = squared_norm((estimate - centre).reshape(*estimate.shape[:-2], -1)) / nodes
    return {MSD.name: spread + squared_norm(centre - truth)[..., 0], DISAGREEMENT.name: spread}
