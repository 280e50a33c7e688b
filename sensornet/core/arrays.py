"""Array conventions.

A node's vector has shape (..., L) and its scalar has shape (..., 1), so the two broadcast
together. The leading axes are empty for one agent and (trial, node) in the batch engine.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def dot(left: Array, right: Array) -> Array:
    """Each node's inner product: (..., L), (..., L) -> (..., 1)."""
    product: Array = np.vecdot(left, right)[..., None]
    return product


def times(matrix: Array, vector: Array) -> Array:
    """Each node's matrix times its vector: (..., L, L), (..., L) -> (..., L)."""
    product: Array = np.matvec(matrix, vector)
    return product


def mean_of_nodes(vectors: Array) -> Array:
    """(..., N, L) -> (..., 1, L). A product is several times faster than `mean` on this axis."""
    nodes = vectors.shape[-2]
    mean: Array = _row_of_ones(nodes) @ vectors / nodes
    return mean


@lru_cache(maxsize=8)
def _row_of_ones(length: int) -> Array:
    return np.ones((1, length))


def diagonal(matrix: Array) -> Array:
    """(..., L, L) -> (..., L), as a view."""
    return matrix.diagonal(axis1=-2, axis2=-1)


def ratio_or(weighted: Array, weight: Array, otherwise: Array) -> Array:
    """`weighted / weight`, or `otherwise` where the weight, and so `weighted` too, is 0."""
    # Arithmetic on the mask is several times faster than a masked division.
    absent = (weight == 0).astype(float)
    ratio: Array = (weighted + absent * otherwise) / (weight + absent)
    return ratio
