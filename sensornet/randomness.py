"""Every random number, keyed by seed, trial, purpose and node or link.

No stream is shared, so neither the engine, the number of jobs nor the order of events can change
what a node measures or which messages are lost.
"""

import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextvars import ContextVar
from itertools import chain
from typing import Literal

import numpy as np

from sensornet.core.arrays import Array

__all__ = ["KeyedDraws", "node_draws", "stream"]

Law = Literal["standard_normal", "standard_exponential", "random"]

_BLOCK_VALUES = 2**23
_MAX_BLOCK_STEPS = 128

drawing_thread: ContextVar[Executor | None] = ContextVar("drawing_thread", default=None)
"""Set it where a core is idle: the next block of numbers is then drawn while this one is used."""


def _sequence(seed: int, trial: int, purpose: str, node: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=(trial, zlib.crc32(purpose.encode()), node))


def stream(seed: int, trial: int, purpose: str, node: int = 0) -> np.random.Generator:
    """A generator that depends only on its arguments."""
    # SFC64 is numpy's fastest generator, and drawing regressors is most of a batch run.
    return np.random.Generator(np.random.SFC64(_sequence(seed, trial, purpose, node)))


def node_draws(
    seed: int,
    trials: Sequence[int],
    nodes: Sequence[int],
    purpose: str,
    width: int,
    law: Law = "standard_normal",
) -> Iterator[Array]:
    """Endless draws of shape (trial, node, width), one per step, from each node's own stream."""
    blocks = buffered_draws(seed, trials, nodes, purpose, width, law)
    return map(np.ndarray.copy, chain.from_iterable(blocks))


def buffered_draws(
    seed: int,
    trials: Sequence[int],
    nodes: Sequence[int],
    purpose: str,
    width: int,
    law: Law = "standard_normal",
) -> Iterator[Array]:
    """The same draws in blocks (step, trial, node, width), as views of a buffer that is reused."""
    draws = [getattr(stream(seed, t, purpose, node), law) for t in trials for node in nodes]
    values = len(draws) * width
    # Large networks need long blocks too, or calling the generators costs more than drawing.
    steps = min(_MAX_BLOCK_STEPS, max(_BLOCK_VALUES // values, 1024 // width, 1))

    def fill(block: Array) -> Array:
        for draw, rows in zip(draws, block.reshape(-1, steps, width), strict=True):
            draw(out=rows)
        return block

    block = fill(np.empty((len(trials), len(nodes), steps, width)))
    # Between streams the thread needs the interpreter's lock, so each must draw for long enough.
    is_worth_it = block.size >= 2**18 and steps * width >= 2**11
    helper = drawing_thread.get() if is_worth_it else None
    spare = np.empty_like(block) if helper else block
    while True:
        ahead = helper.submit(fill, spare) if helper else None
        yield block.transpose(2, 0, 1, 3)
        block, spare = ahead.result() if ahead else fill(spare), block


def link_keys(seed: int, trial: int, purpose: str, first: Array, second: Array) -> Array:
    """A key for each pair of node ids, to give to `link_uniforms`."""
    base = _sequence(seed, trial, purpose, 0).generate_state(1, np.uint64)
    pairs = (first.astype(np.uint64) << 32) | second.astype(np.uint64)
    return _splitmix(base + pairs * _GOLDEN)


def link_uniforms(keys: Array, steps: Array) -> Array:
    """Uniform draws in [0, 1): keys (E,) and steps (S,) give shape (S, E).

    A hash of key and step stands in for a generator per link, so any machine can tell the fate of
    any message without replaying earlier steps.
    """
    return _hashed(keys, steps.astype(np.uint64)[:, None])


class KeyedDraws:
    """Draws that follow from the seed, the trial, a node's id and a count alone.

    They keep no state, so algorithms can share them, and a node that slept skips nothing.
    """

    def __init__(self, seed: int, trials: Sequence[int], ids: Array, shape: Sequence[int]) -> None:
        self._seed, self._trials, self._ids, self._shape = seed, trials, ids, (*shape, 1)
        self._keys: dict[str, Array] = {}

    def uniform(self, purpose: str, count: Array | int, width: int) -> Array:
        """In [0, 1), shape (..., width). `count` is the step, or any counter (..., 1)."""
        if purpose not in self._keys:
            ids = self._ids
            keys = [link_keys(self._seed, trial, purpose, ids, 0 * ids) for trial in self._trials]
            self._keys[purpose] = np.reshape(keys, self._shape)
        counts = np.asarray(count).astype(np.uint64) * np.uint64(width)
        return _hashed(self._keys[purpose], counts + np.arange(width, dtype=np.uint64))

    def normal(self, purpose: str, count: Array | int, width: int) -> Array:
        """Standard normal, by Box and Muller's method."""
        pairs = (width + 1) // 2
        uniforms = self.uniform(purpose, count, 2 * pairs)
        radius = np.sqrt(-2 * np.log(1 - uniforms[..., :pairs]))
        angle = 2 * np.pi * uniforms[..., pairs:]
        both: Array = np.concatenate([radius * np.cos(angle), radius * np.sin(angle)], axis=-1)
        return both[..., :width]


def _hashed(keys: Array, counts: Array) -> Array:
    bits = _splitmix(keys + counts * _GOLDEN)
    bits >>= 11
    uniforms: Array = bits.view(np.int64) * 2.0**-53
    return uniforms


_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def _splitmix(state: Array) -> Array:
    """SplitMix64's output function (Steele, Lea and Flood 2014), in place."""
    state ^= state >> 30
    state *= np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> 27
    state *= np.uint64(0x94D049BB133111EB)
    state ^= state >> 31
    return state
