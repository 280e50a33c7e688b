"""The `[links]` table."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from sensornet.core.arrays import Array
from sensornet.core.model import (
    Count,
    Index,
    Model,
    NonNegative,
    OneOrList,
    Positive,
    Probability,
    per_node,
)
from sensornet.errors import SettingError
from sensornet.network.events import Byzantine, Event, FaultSchedule
from sensornet.network.graph import Graph

MAX_DELAY = 1000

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


class Burst(Model):
    """Gilbert-Elliott loss: each one-way link moves between a good state and a bad one."""

    enter: Probability
    """The chance per step of turning bad."""
    leave: Annotated[Probability, Field(gt=0)]
    """The chance per step of recovering, so a burst lasts `1 / leave` steps on average."""
    drop: Probability = 1.0
    """The chance of losing a message in the bad state, on top of `links.drop`."""


class Links(Model):
    """How links lose, delay and distort messages, or fall silent."""

    drop: OneOrList[Probability] = 0.0
    """The chance that a message that was sent is lost: one number, or one per receiving node."""
    per_link: list[LinkLoss] = []
    """Exceptions to `drop`, each like `{ sender = 0, receiver = 1, drop = 0.5 }`."""
    decay: Annotated[float, Field(ge=0, le=10)] = 0.0
    """At step n a link talks, both ways, with chance `min(1, rate / n^decay)`. 0.5 gives 1/√n."""
    rate: NonNegative = 1.0
    """See `decay`. With no decay, it is the constant chance of talking."""
    burst: Burst | None = None
    """Loss in bursts, such as `{ enter = 0.02, leave = 0.1 }`."""
    delay: OneOrList[Annotated[Index, Field(le=MAX_DELAY)]] = 0
    """Rounds that a message takes: one number, or `[least, most]` for a uniform draw."""
    noise_std: NonNegative = 0.0
    """The deviation of Gaussian noise that each link adds to each value."""
    bits: Annotated[Count, Field(le=24)] | None = None
    """Quantise each value to this many bits."""
    clip: Positive | None = None
    """For `bits`: the levels span ±`clip`. By default they span each message's largest value."""
    events: list[Event] = Field(default=[], max_length=1000)
    """Scripted faults, each a `[[links.events]]` table."""
    byzantine: Annotated[list[Byzantine], Field(max_length=1000)] | None = None
    """Nodes that send false values, such as `[{ nodes = [3], attack = "sign-flip" }]`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.delay, list) and (len(self.delay) != 2 or self.delay[0] > self.delay[1]):
            raise SettingError("delay", "must be one number, or [least, most]")
        if self.clip is not None and self.bits is None:
            raise SettingError("bits", "missing; `clip` is the range of a quantiser")
        return self

    @property
    def delays(self) -> range:
        least, most = self.delay if isinstance(self.delay, list) else (self.delay, self.delay)
        return range(least, most + 1)

    @property
    def alters_messages(self) -> bool:
        """Whether what arrives may differ from what was sent in this step."""
        return bool(self.delays[-1] or self.noise_std or self.bits or self.byzantine)

    def alters_only_by(self, key: str) -> bool:
        """Whether this one key alters messages, and no other does."""
        without = self.model_copy(update={key: Links.model_fields[key].default})
        return self.alters_messages and not without.alters_messages

    @property
    def only_drops(self) -> bool:
        """Whether the only faults are independent losses and silences, as most theory assumes."""
        return not (self.alters_messages or self.burst or self.events)

    def fault_schedule(self, nodes: int) -> FaultSchedule:
        return FaultSchedule(self.events, nodes, self.byzantine or ())

    def check_size(self, nodes: int) -> None:
        for key in ("events", "byzantine"):
            for index, fault in enumerate(getattr(self, key) or []):
                if max(fault.nodes) >= nodes:
                    raise SettingError(
                        f"{key}.{index}.nodes", f"node ids run from 0 to {nodes - 1}"
                    )
        if len({node for group in self.byzantine or [] for node in group.nodes}) == nodes:
            raise SettingError("byzantine", "leaves no honest node; spare one")
        faults = self.fault_schedule(nodes)
        for index, event in enumerate(self.events):
            if (alive := faults.scored(event.step)) is not None and not alive.any():
                raise SettingError(f"events.{index}.nodes", "leaves no node running; spare one")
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
