from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import pytest

from sensornet.randomness import drawing_thread, node_draws, stream


@pytest.mark.parametrize("law", ["standard_normal", "standard_exponential", "random"])
@pytest.mark.parametrize("draws_ahead", [False, True])
def test_a_nodes_draws_do_not_depend_on_how_they_are_blocked(law, draws_ahead):
    """numpy promises the same values only for the same calls, and the engines' calls differ."""

    def draw(thread):
        drawing_thread.set(thread if draws_ahead else None)
        draws = node_draws(7, [0, 3], range(40), "test", 33, law)
        return [next(draws)[1, 5].copy() for _ in range(400)]

    with ThreadPoolExecutor(1) as thread:
        blocked = copy_context().run(draw, thread)
    one_by_one = getattr(stream(7, 3, "test", 5), law)
    np.testing.assert_array_equal(np.ravel(blocked), [one_by_one() for _ in range(400 * 33)])
