"""The `[links]` table, and the fate of every message that follows from it."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from sensornet.arrays import Array
from sensornet.model import Model, NonNegative, Probability
from sensornet.network.graph import Graph
from sensornet.randomness import link_coins, link_keys

Contact = Literal["nobody", "neighbours", "everyone"]
"""Whom an algorithm talks to. `everyone` is the ideal baseline: it ignores graph and faults."""

# Small enough to stay in the processor's cache.
_BLOCK_VALUES = 2**14


class Links(Model):
    """How links lose messages or fall silent."""

    drop: Probability = 0.0
    """The chance that a message that was sent is lost, in each direction independently."""
    decay: Annotated[float, Field(ge=0, le=10)] = 0.0
    """At step n a link talks, both ways, with chance `min(1, rate / n^decay)`. 0.5 gives 1/√n."""
    rate: NonNegative = 1.0
    """See `decay`. With no decay, it is the constant chance of talking."""

    def talk_chance(self, steps: Array) -> Array:
        chance: Array = np.minimum(1.0, self.rate / steps.astype(float) ** self.decay)
        return chance


class Fate(NamedTuple):
    """One step's messages. The masks have one entry per link; None stands for all of them."""

    sent: Array | None
    delivered: Array | None


class Traffic:
    """Which messages are sent and delivered on the links of some trials, laid end to end.

    It follows from the seed alone, so a receiver never waits for a message that was dropped.
    """

    def __init__(
        self,
        links: Links,
        contact: Contact,
        seed: int,
        trials: Sequence[int],
        graphs: Sequence[Graph],
    ) -> None:
        self._links = links if contact == "neighbours" else Links()
        self.capacity = {
            "nobody": 0,
            "neighbours": sum(len(graph.senders) for graph in graphs),
            "everyone": sum(graph.nodes * (graph.nodes - 1) for graph in graphs),
        }[contact]
        """The messages in a step when every link talks."""
        drop_keys, talk_keys = [], []
        for trial, graph in zip(trials, graphs, strict=True):
            ends = np.stack([graph.senders, graph.receivers])
            drop_keys.append(link_keys(seed, trial, "drop", *ends))
            # Both directions share a coin, which keeps Metropolis weights symmetric.
            talk_keys.append(link_keys(seed, trial, "talk", *np.sort(ends, axis=0)))
        self._drop_keys = np.concatenate(drop_keys)
        self._talk_keys = np.concatenate(talk_keys)
        self._block: dict[int, Fate] = {}

    def at(self, step: int) -> Fate:
        if step not in self._block:
            count = min(256, 1 + _BLOCK_VALUES // max(len(self._drop_keys), 1))
            self._block = self._draw(np.arange(step, step + count))
        return self._block[step]

    def count(self, mask: Array | None) -> int:
        """The messages in one of a fate's masks."""
        return self.capacity if mask is None else int(np.count_nonzero(mask))

    def _draw(self, steps: Array) -> dict[int, Fate]:
        sent = delivered = None
        chance = self._links.talk_chance(steps)
        if chance[-1] < 1:
            sent = delivered = link_coins(self._talk_keys, steps, chance[:, None])
        if self._links.drop:
            spared = link_coins(self._drop_keys, steps, 1 - self._links.drop)
            delivered = spared if sent is None else sent & spared
        return {
            step: Fate(
                None if sent is None else sent[row], None if delivered is None else delivered[row]
            )
            for row, step in enumerate(steps.tolist())
        }
