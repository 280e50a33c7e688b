"""An agent's plain numbers give what a batch's arrays do."""

from itertools import product

import numpy as np
import pytest

from sensornet.core import scalars

VALUES = np.array([-2.0, 0.0, 1.5, np.inf, np.nan])


@pytest.mark.parametrize(
    "operation",
    [
        scalars.minimum,
        scalars.maximum,
        lambda value, limit: scalars.clip(value, -1, limit),
        lambda value, other: scalars.where(value > 0, other, 0),
    ],
)
def test_a_number_is_treated_as_an_array_is(operation):
    for value, other in product(VALUES, [0, 1.5, 3.0]):
        alone, batch = operation(value, other), operation(np.full((2, 3, 1), value), other)
        assert type(alone) is np.float64
        np.testing.assert_array_equal(batch, alone)


def test_vectors_come_apart_and_together_in_both_forms():
    batch = np.arange(24.0).reshape(2, 3, 4)
    for values in (batch, batch[1, 2]):
        np.testing.assert_array_equal(scalars.vector(scalars.scalars(values)), values)
        squares = scalars.as_array(scalars.inner(values, values))
        np.testing.assert_array_equal(squares, (values**2).sum(axis=-1, keepdims=True))
        mean = scalars.as_array(scalars.mean(values))
        np.testing.assert_array_equal(mean, values.mean(axis=-1, keepdims=True))
