"""Arithmetic on a node's single numbers, for algorithms that do much of it.

In a batch a `Scalar` is an array of shape (..., 1). In an agent it is a numpy number, which
broadcasts alike and costs a tenth as much as an array of shape (1,). Write `value * mask` and not
`mask * value`, which numpy works out as slowly as for an array.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import float64, ndarray

from sensornet.core.arrays import Array, dot

Scalar = Any


def scalar(values: Array | float) -> Scalar:
    """From shape (..., 1)."""
    return values[0] if isinstance(values, ndarray) and values.ndim == 1 else values


def as_array(value: Scalar) -> Array:
    """Back to shape (..., 1), for a message or a report."""
    return value if isinstance(value, ndarray) else np.array([value])


def scalars(values: Array) -> list[Scalar]:
    """Each entry of a vector (..., W)."""
    if values.ndim == 1:
        return [*values.flat]
    return [values[..., k : k + 1] for k in range(values.shape[-1])]


def vector(values: Sequence[Scalar]) -> Array:
    """The inverse of `scalars`."""
    if isinstance(values[0], ndarray):
        return np.concatenate(values, axis=-1)
    return np.array(values)


def inner(left: Array, right: Array) -> Scalar:
    return left.dot(right) if left.ndim == 1 else dot(left, right)


def mean(values: Array | Scalar) -> Scalar:
    """Over the last axis."""
    if not isinstance(values, ndarray):
        return values
    return scalar(values.sum(axis=-1, keepdims=True)) / values.shape[-1]


def minimum(first: Scalar, second: Scalar) -> Scalar:
    if isinstance(first, ndarray) or isinstance(second, ndarray):
        return np.minimum(first, second)
    return float64(second) if second < first else first


def maximum(first: Scalar, second: Scalar) -> Scalar:
    if isinstance(first, ndarray) or isinstance(second, ndarray):
        return np.maximum(first, second)
    return float64(second) if second > first else first


def clip(value: Scalar, least: Scalar, most: Scalar) -> Scalar:
    if isinstance(value, ndarray):
        return value.clip(least, most)
    if value < least:
        return float64(least)
    return float64(most) if value > most else value


def where(condition: Scalar, chosen: Any, other: Any) -> Any:
    if isinstance(condition, ndarray):
        return np.where(condition, chosen, other)
    value = chosen if condition else other
    # Python's own numbers would raise on an overflow, where a batch goes on to report it.
    return float64(value) if type(value) in (int, float) else value
