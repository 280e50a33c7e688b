"""The `[links]` table."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sensornet.arrays import Array
from sensornet.errors import SettingError
from sensornet.model import Index, Model, NonNegative, OneOrList, Probability, per_node
from sensornet.network.graph import Graph

Contact = Literal["nobody", "neighbours", "pairwise", "broadcast", "everyone"]
"""Whom an algorithm talks to in a step.

`pairwise`: the two ends of one random edge, to each other. `broadcast`: one random node, to its
neighbours. `everyone` is the ideal baseline, which ignores the graph and its faults.
"""


class LinkLoss(Model):
    """The loss on one link, in one direction."""

    sender: Index
    receiver: Index
    drop: Probability


class Links(Model):
    """How links lose messages or fall silent."""

    drop: OneOrList[Probability] = 0.0
    """The chance that a message that was sent is lost: one number, or one per receiving node."""
    per_link: list[LinkLoss] = []
    """Exceptions to `drop`, each like `{ sender = 0, receiver = 1, drop = 0.5 }`."""
    decay: Annotated[float, Field(ge=0, le=10)] = 0.0
    """At step n a link talks, both ways, with chance `min(1, rate / n^decay)`. 0.5 gives 1/√n."""
    rate: NonNegative = 1.0
    """See `decay`. With no decay, it is the constant chance of talking."""

    def check_size(self, nodes: int) -> None:
        per_node("drop", self.drop, nodes)
        for index, link in enumerate(self.per_link):
            if max(link.sender, link.receiver) >= nodes:
                raise SettingError(f"per_link.{index}", f"node ids run from 0 to {nodes - 1}")

    def talk_chance(self, steps: Array) -> Array:
        chance: Array = np.minimum(1.0, self.rate / steps.astype(float) ** self.decay)
        return chance

    def drop_chance(self, graph: Graph) -> Array:
        """For each of the graph's links, with any measured loss on top of the scenario's."""
        drop: Array = per_node("drop", self.drop, graph.nodes)[graph.receivers, 0]
        for link in self.per_link:
            drop[(graph.senders == link.sender) & (graph.receivers == link.receiver)] = link.drop
        return drop if graph.delivery is None else 1 - (1 - drop) * graph.delivery
