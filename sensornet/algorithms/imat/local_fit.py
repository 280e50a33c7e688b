"""What the fusion rule asks of a node's own filter, and what it gets back."""

from typing import Any, NamedTuple, Self

from sensornet.algorithms.imat.residuals import TINY, Residuals
from sensornet.algorithms.node import Node
from sensornet.core.arrays import Array
from sensornet.core.scalars import Scalar, scalar


class Update(NamedTuple):
    """How a filter is to take one reading."""

    energy: Scalar
    """u.u."""
    is_new: Scalar
    """False where the reading is missing, or is the last one again."""
    restarts: Scalar
    """Whether to drop all the earlier readings."""
    forgotten: Scalar
    """How many of the earlier readings to forget."""


class LocalFit(NamedTuple):
    """A node's fit to its own readings. No other node's estimate ever enters it."""

    estimate: Array
    """x, which tends to D W; (..., L)."""
    memory: Scalar
    """How many readings it rests on."""
    residuals: Residuals
    internal: Any
    """The rest of the filter's state."""

    @classmethod
    def start(cls, node: Node, internal: Any) -> Self:
        return cls(node.zeros(), scalar(node.zeros(1)) + TINY, Residuals.start(node), internal)


class Evidence(NamedTuple):
    """An estimate of D W, (..., L), and 1 over its entries' variances, (..., L) or a scalar."""

    value: Array
    precision: Array | Scalar
