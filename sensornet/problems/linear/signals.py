"""The `linear` problem's regressors, and its target's random walk."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

from sensornet.core.arrays import Array
from sensornet.randomness import buffered_draws, stream

Regressors = Literal["white", "ar1", "delay-line"]

_CACHED_VALUES = 2**17
_BLOCK_STEPS = 256
_BLOCK_VALUES = 2**16


def unit_draws(
    kind: Regressors,
    correlation: Array,
    length: int,
    seed: int,
    trials: Sequence[int],
    nodes: Sequence[int],
) -> Iterator[tuple[Array, Array]]:
    """Regressors (S, trial, node, L) and noise (S, trial, node, 1) of unit variance.

    A block has as many steps as stay in the processor's cache. Its noise is valid until the next.
    """
    most = max(_CACHED_VALUES // (len(trials) * len(nodes) * length), 1)
    width = 2 if kind == "delay-line" else length + 1
    blocks = (
        block[first : first + most]
        for block in buffered_draws(seed, trials, nodes, "measurements", width)
        for first in range(0, len(block), most)
    )
    if kind != "delay-line":
        for normals in blocks:
            white = normals[..., :length]
            yield white.copy() if kind == "white" else _ar1(white, correlation), normals[..., -1:]
        return
    # The line starts full, so that the signal is stationary from the first step.
    first = [
        [stream(seed, t, "delay line", n).standard_normal(length) for n in nodes] for t in trials
    ]
    taps, innovation = _ar1(np.array(first), correlation), np.sqrt(1 - correlation**2)
    for normals in blocks:
        lines = np.empty((*normals.shape[:-1], length))
        for line, fresh in zip(lines, innovation * normals[..., :1], strict=True):
            line[..., :1], line[..., 1:] = correlation * taps[..., :1] + fresh, taps[..., :-1]
            taps = line
        yield lines, normals[..., -1:]


def _ar1(white: Array, correlation: Array) -> Array:
    """Entries j and k get the covariance rho^|j - k|, in log2(L) passes."""
    signal: Array = np.multiply(white, np.sqrt(1 - correlation**2), order="C")
    signal[..., 0] = white[..., 0]
    reach = 1
    while reach < signal.shape[-1]:
        signal[..., reach:] += correlation**reach * signal[..., :-reach]
        reach *= 2
    return signal


class Walk:
    """The sum of n standard normal steps, for any n: measuring and scoring ask out of turn."""

    def __init__(self, seed: int, trials: Sequence[int], length: int) -> None:
        self._seed, self._trials, self._length = seed, trials, length
        self._steps = max(1, min(_BLOCK_STEPS, _BLOCK_VALUES // length))
        self._ends = [np.zeros((len(trials), 1, length))]
        self._block = lru_cache(maxsize=4)(self._draw)

    def at(self, step: int) -> Array:
        """Shape (trial, 1, L)."""
        index, place = divmod(step - 1, self._steps)
        while len(self._ends) <= index:
            self._ends.append(self._block(len(self._ends) - 1)[-1].copy())
        position: Array = self._block(index)[place]
        return position

    def _draw(self, index: int) -> Array:
        shape = (self._steps, 1, self._length)
        moves = [stream(self._seed, t, "drift", index).standard_normal(shape) for t in self._trials]
        path: Array = self._ends[index] + np.stack(moves, axis=1).cumsum(axis=0)
        return path
