"""The fate of every message. It follows from the seed, so nobody waits for a dropped one."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count, repeat
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtri

from sensornet.core.arrays import Array
from sensornet.network.graph import Graph
from sensornet.network.links import Burst, Contact, Links
from sensornet.randomness import link_keys, link_uniforms

# Small enough to stay in the processor's cache.
_BLOCK_VALUES, _NOISE_VALUES = 2**16, 2**14
_KEPT_BLOCKS = 8


class Fate(NamedTuple):
    """The messages of one step. Each mask has an entry for each link."""

    present: Array | None
    """The links that exist, where the graph is drawn afresh at each step."""
    due: Array
    sent: Array
    delivered: Array
    counts: Sequence[int]
    """How many messages were due, how many of those were sent, and how many delivered."""
    block: Array | None = None
    """`delivered` in each of the steps that were drawn with this one, of which it is `row`."""
    row: int = 0

    def counts_on(self, links: Array) -> tuple[int, int]:
        """How many messages were due on these links, and how many of those were sent."""
        if self.counts[1] == len(self.sent):
            return len(links), len(links)
        return int(np.count_nonzero(self.due[links])), int(np.count_nonzero(self.sent[links]))

    def without(self, silent: Array) -> Fate:
        """With nothing sent on the links in this mask."""
        masks = self.due, self.sent & ~silent, self.delivered & ~silent
        return Fate(self.present, *masks, [int(np.count_nonzero(mask)) for mask in masks])


class LinkFates:
    """What happens on the links of some trials, laid end to end."""

    def __init__(
        self,
        links: Links,
        contact: Contact,
        seed: int,
        trials: Sequence[int],
        graphs: Sequence[Graph],
        exchange: int = 0,
    ) -> None:
        self._links, self._contact, self._exchange = links, contact, exchange
        self._seed, self._trials, self._graphs = seed, trials, graphs
        self._sizes = np.array([len(graph.senders) for graph in graphs])
        self.every_link = np.ones(self._sizes.sum(), bool)
        self._keys: dict[str, Array] = {}
        self._block_steps = min(256, 1 + _BLOCK_VALUES // max(int(self._sizes.sum()), 1))
        self._blocks: dict[int, list[Fate]] = {}
        self._faults = links.fault_schedule(graphs[0].nodes)
        self._burst_step, self._is_bad = 0, np.zeros(0, bool)

    def at(self, step: int) -> Fate:
        block, row = divmod(step - 1, self._block_steps)
        if block not in self._blocks:
            # Free-running nodes ask about steps a little out of order.
            if len(self._blocks) >= _KEPT_BLOCKS:
                del self._blocks[next(iter(self._blocks))]
            self._blocks[block] = self._draw(np.arange(self._block_steps) + step - row)
        return self._blocks[block][row]

    def delay(self, step: int) -> Array:
        """The rounds that each link takes over this step's message."""
        delays = self._links.delays
        draws = self._uniforms("delay", "link", np.array([step]))[0]
        rounds: Array = delays[0] + (draws * len(delays)).astype(int)
        return rounds

    def noise(
        self, step: int, links: Array | slice, columns: Array, purpose: str = "noise"
    ) -> Array:
        """Standard normal values, shape (link, column)."""
        keys = self._keys_for(purpose, "link")[links]
        counters, normals = (step << 32) + columns, np.empty((len(keys), len(columns)))
        size = max(_NOISE_VALUES // len(columns), 1)
        for first in range(0, len(keys), size):
            uniforms = link_uniforms(keys[first : first + size], counters)
            uniforms += 2.0**-55
            ndtri(uniforms, out=normals[first : first + size].T)
        return normals

    def _draw(self, steps: Array) -> list[Fate]:
        if self._contact == "nobody":
            none = ~self.every_link
            return [Fate(None, none, none, none, (0, 0, 0))] * len(steps)
        present = None
        if self._graphs[0].presence < 1:
            per = "link" if self._graphs[0].directed else "edge"
            present = self._uniforms("presence", per, steps) < self._graphs[0].presence
        speaking, reaching = self._scripted(steps)
        due = sent = _both(self._due(steps, present), speaking)
        chance = self._links.talk_chance(steps)
        if chance[-1] < 1:
            # Both directions share a coin, which keeps Metropolis weights symmetric.
            per = "edge" if self._contact == "neighbours" else "trial"
            sent = _both(due, self._uniforms("talk", per, steps) < chance[:, None])
        delivered = _both(sent, reaching)
        if self._drop.any():
            delivered = _both(delivered, self._uniforms("drop", "link", steps) >= self._drop)
        if burst := self._links.burst:
            spared = self._uniforms("burst drop", "link", steps) >= burst.drop
            delivered = _both(delivered, spared | ~self._bad_states(burst, steps))
        totals = [self._count(masks, len(steps)) for masks in (due, sent, delivered)]
        rows = [repeat(self.every_link) if m is None else m for m in (due, sent, delivered)]
        presence = repeat(None) if present is None else present
        return list(
            map(
                Fate,
                presence,
                *rows,
                zip(*totals, strict=True),
                repeat(delivered),
                count(),
                strict=False,
            )
        )

    def _scripted(self, steps: Array) -> tuple[Array | None, Array | None]:
        """Under the events: the links whose sender is up, and those that reach a live receiver."""
        conditions = (
            [self._faults.at(step) for step in steps.tolist()] if self._links.events else []
        )
        if not any(conditions):
            return None, None
        speaking, reaching = np.ones((2, len(steps), len(self._senders)), bool)
        for row, condition in enumerate(conditions):
            if condition:
                alive, _, side = condition
                speaking[row] = alive[self._senders]
                reaching[row] = alive[self._receivers] & (
                    side[self._senders] == side[self._receivers]
                )
        return speaking, reaching

    def _bad_states(self, burst: Burst, steps: Array) -> Array:
        """Each link's Markov chain, which starts in its stationary law; shape (step, link)."""
        if self._burst_step >= steps[0]:
            self._burst_step = 0
        states: list[Array] = []
        while self._burst_step < steps[-1]:
            ahead = self._burst_step + 1 + np.arange(len(steps))
            states = []
            for step, draws in zip(ahead, self._uniforms("burst", "link", ahead), strict=True):
                if step == 1:
                    self._is_bad = draws < burst.enter / (burst.enter + burst.leave)
                else:
                    self._is_bad = np.where(self._is_bad, draws >= burst.leave, draws < burst.enter)
                states.append(self._is_bad)
            self._burst_step = int(ahead[-1])
        return np.array(states)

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
        return link_uniforms(self._keys_for(purpose, per), steps)

    def _keys_for(self, purpose: str, per: str) -> Array:
        if purpose not in self._keys:
            # A step's exchanges share its graph, its bursts and whether a link talks.
            is_shared = not self._exchange or purpose in ("presence", "burst", "talk")
            keys, name = [], purpose if is_shared else f"{purpose} {self._exchange}"
            for trial, graph in zip(self._trials, self._graphs, strict=True):
                ends = np.stack([graph.senders, graph.receivers])
                ends = {"link": ends, "edge": np.sort(ends, axis=0), "trial": 0 * ends}[per]
                keys.append(link_keys(self._seed, trial, name, *ends))
            self._keys[purpose] = np.concatenate(keys)
        return self._keys[purpose]

    @cached_property
    def _drop(self) -> Array:
        return np.concatenate([self._links.drop_chance(graph) for graph in self._graphs])

    @cached_property
    def _senders(self) -> Array:
        return np.concatenate([graph.senders for graph in self._graphs])

    @cached_property
    def _receivers(self) -> Array:
        return np.concatenate([graph.receivers for graph in self._graphs])


def _both(first: Array | None, second: Array | None) -> Array | None:
    """None stands for a mask that is true everywhere."""
    if first is None or second is None:
        return second if first is None else first
    both: Array = first & second
    return both
