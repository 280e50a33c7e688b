"""The fate of every message. It follows from the seed, so nobody waits for a dropped one."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sensornet.arrays import Array
from sensornet.network.graph import Graph
from sensornet.network.links import Contact, Links
from sensornet.randomness import link_keys, link_uniforms

# Small enough to stay in the processor's cache.
_BLOCK_VALUES = 2**14


class Fate(NamedTuple):
    """One step's messages. The masks have one entry per link; None stands for all of them."""

    present: Array | None
    """The links that exist, where the graph is drawn afresh at each step."""
    delivered: Array | None
    counts: Sequence[int]
    """How many messages were due, how many of those were sent, and how many delivered."""


class Traffic:
    """What happens on the links of some trials, laid end to end."""

    def __init__(
        self,
        links: Links,
        contact: Contact,
        seed: int,
        trials: Sequence[int],
        graphs: Sequence[Graph],
    ) -> None:
        self._links, self._contact = links, contact
        self._seed, self._trials, self._graphs = seed, trials, graphs
        self._sizes = np.array([len(graph.senders) for graph in graphs])
        self._keys: dict[str, Array] = {}
        self._block: dict[int, Fate] = {}

    def at(self, step: int) -> Fate:
        if step not in self._block:
            count = min(256, 1 + _BLOCK_VALUES // max(self._sizes.sum(), 1))
            steps = np.arange(step, step + count)
            self._block = dict(zip(steps.tolist(), self._draw(steps), strict=True))
        return self._block[step]

    def _draw(self, steps: Array) -> list[Fate]:
        if self._contact in ("nobody", "everyone"):
            pairs = sum(graph.nodes * (graph.nodes - 1) for graph in self._graphs)
            return [Fate(None, None, [pairs * (self._contact == "everyone")] * 3)] * len(steps)
        present = None
        if (presence := self._graphs[0].presence) < 1:
            per = "link" if self._graphs[0].directed else "edge"
            present = self._uniforms("presence", per, steps) < presence
        due = sent = self._due(steps, present)
        chance = self._links.talk_chance(steps)
        if chance[-1] < 1:
            # Both directions share a coin, which keeps Metropolis weights symmetric.
            per = "edge" if self._contact == "neighbours" else "trial"
            sent = _both(due, self._uniforms("talk", per, steps) < chance[:, None])
        delivered = sent
        if self._drop.any():
            delivered = _both(sent, self._uniforms("drop", "link", steps) >= self._drop)
        counts = [self._count(masks, len(steps)) for masks in (due, sent, delivered)]
        nothing = [None] * len(steps)
        return list(
            map(
                Fate,
                nothing if present is None else present,
                nothing if delivered is None else delivered,
                zip(*counts, strict=True),
            )
        )

    def _due(self, steps: Array, present: Array | None) -> Array | None:
        """The links whose turn it is. In gossip, the highest of a set of uniform draws wins."""
        if self._contact == "neighbours" or not self._sizes.any():
            return present
        if self._contact == "broadcast":
            nodes = self._graphs[0].nodes
            speaker = (self._uniforms("speaker", "trial", steps) * nodes).astype(int)
            return _both(present, speaker == self._senders)
        draws = self._uniforms("pair", "edge", steps)
        if present is not None:
            draws *= present
        sizes = self._sizes[self._sizes > 0]
        highest = np.maximum.reduceat(draws, np.cumsum(sizes) - sizes, axis=1)
        return _both(present, draws == np.repeat(highest, sizes, axis=1))

    def _count(self, masks: Array | None, steps: int) -> list[int]:
        if masks is None:
            return [int(self._sizes.sum())] * steps
        counts: list[int] = masks.sum(axis=1, dtype=np.int32).tolist()
        return counts

    def _uniforms(self, purpose: str, per: str, steps: Array) -> Array:
        """Shape (step, link): one draw for each one-way link, each edge or each trial."""
        if purpose not in self._keys:
            keys = []
            for trial, graph in zip(self._trials, self._graphs, strict=True):
                ends = np.stack([graph.senders, graph.receivers])
                ends = {"link": ends, "edge": np.sort(ends, axis=0), "trial": 0 * ends}[per]
                keys.append(link_keys(self._seed, trial, purpose, *ends))
            self._keys[purpose] = np.concatenate(keys)
        return link_uniforms(self._keys[purpose], steps)

    @cached_property
    def _drop(self) -> Array:
        return np.concatenate([self._links.drop_chance(graph) for graph in self._graphs])

    @cached_property
    def _senders(self) -> Array:
        return np.concatenate([graph.senders for graph in self._graphs])


def _both(first: Array | None, second: Array) -> Array:
    return second if first is None else first & second
