"""The rules by which nodes mix a vector. Each sends parts of a message, then reads the inbox."""

from collections.abc import Callable, Generator
from typing import Any, Literal, NamedTuple

import numpy as np

from sensornet.algorithms.base import Inbox, Message, PerLink
from sensornet.algorithms.node import Node
from sensornet.arrays import Array
from sensornet.errors import SettingError
from sensornet.network import Links, Network
from sensornet.network.links import Contact

Gossip = Literal["pairwise", "broadcast", "push-sum", "average"]
Receive = Callable[[Inbox], tuple[Array, Any]]
"""Gives the mixed values, and the rule's memory for the next step."""

# A step counts as 1 / weight, so a node that hears nothing for a while must not give all away.
_LEAST_WEIGHT = 0.25


class Average:
    """The network's weighted mean over the node and all the neighbours it heard."""

    contact: Contact = "neighbours"

    def start(self, node: Node, width: int) -> Any:
        return ()

    def weight(self, memory: Any) -> Array | float:
        """How much the node's value counts for. What it adds must be divided by this."""
        return 1.0

    def send(self, node: Node, memory: Any, values: Array) -> tuple[Message, Receive]:
        return {"estimate": values}, lambda inbox: (inbox.mean("estimate"), memory)

    def exchange(
        self, node: Node, memory: Any, values: Array
    ) -> Generator[Message, Inbox, tuple[Array, Any]]:
        """For `yield from`, in a round that sends nothing else."""
        message, receive = self.send(node, memory, values)
        return receive((yield message))

    def check_fit(self, network: Network) -> None:
        if self.contact == "pairwise" and network.directed:
            raise SettingError("gossip", "'pairwise' needs two-way links; use 'push-sum'")


class Halves(Average):
    """A node that hears another moves half-way to it."""

    def __init__(self, contact: Contact) -> None:
        self.contact = contact

    def send(self, node: Node, memory: Any, values: Array) -> tuple[Message, Receive]:
        def receive(inbox: Inbox) -> tuple[Array, Any]:
            return (values + inbox.total("estimate")) / (1 + inbox.count), memory

        return {"estimate": values}, receive


class RunningSums(NamedTuple):
    weight: Array
    sent: Array
    """All that the node has put on each of its links: the values' mass, then the weight.

    Shape (links, W + 1) or, on a directed network, the same for all links: (..., W + 1).
    """
    seen: Array
    """The same from each neighbour, as last heard; (links, W + 1)."""
    answered: Array
    """Whether each link brought a message in the last step, boolean (links, 1)."""


class PushSum(Average):
    """Nodes split their mass among their links, and a value is mass over weight.

    A message holds all that was ever put on the link, so the next one that arrives makes up for
    any that were lost, and the weighted mean of the values is kept exactly. On a two-way link a
    node adds more only after hearing back, or one dead neighbour would drain the whole network.
    """

    def start(self, node: Node, width: int) -> RunningSums:
        nothing = node.zeros(width + 1)
        per_link = node.to_links(nothing)
        sent = nothing if node.network.directed else per_link
        return RunningSums(node.zeros(1) + 1, sent, per_link, per_link[:, :1] == 0)

    def weight(self, memory: RunningSums) -> Array:
        return memory.weight

    def send(self, node: Node, memory: RunningSums, values: Array) -> tuple[Message, Receive]:
        weight, links = memory.weight, node.out_degree
        spare = np.maximum(weight - _LEAST_WEIGHT, 0) / np.maximum(links, 1)
        unit = np.concatenate([values, np.ones(weight.shape)], axis=-1)
        share = np.minimum(weight / (1 + links), spare) * unit
        # Taking the share back out of the sum means that its rounding loses no mass.
        message: Message
        if node.network.directed:
            sent = memory.sent + share
            kept = weight * unit - links * (sent - memory.sent)
            message = {"sums": sent[..., :-1], "weight": sent[..., -1:]}
        else:
            sent = memory.sent + memory.answered * node.to_links(share)
            kept = weight * unit - node.sum_links(sent - memory.sent)
            message = {"sums": PerLink(sent[:, :-1]), "weight": PerLink(sent[:, -1:])}

        def receive(inbox: Inbox) -> tuple[Array, RunningSums]:
            heard = np.concatenate([inbox.each("sums"), inbox.each("weight")], axis=-1)
            # Weights only grow, which tells news from silence and from an overtaken message.
            seen = np.where(heard[:, -1:] > memory.seen[:, -1:], heard, memory.seen)
            mass = kept + node.sum_links(seen - memory.seen)
            sums = RunningSums(mass[..., -1:], sent, seen, inbox.heard)
            return mass[..., :-1] / mass[..., -1:], sums

        return message, receive


PUSH_SUM = PushSum()
RULES: dict[str, Average] = {
    "average": Average(),
    "pairwise": Halves("pairwise"),
    "broadcast": Halves("broadcast"),
    "push-sum": PUSH_SUM,
}


def running_sum_warnings(network: Network, links: Links) -> list[str]:
    found = []
    if network.directed and any(e.kind != "split" and e.until is None for e in links.events):
        found.append("on one-way links, a node that never returns goes on absorbing running sums")
    if links.bits:
        found.append("running sums grow, so links.bits rounds them ever more coarsely")
    return [f"{cause}, which shifts the limit; try gossip-sgd or admm" for cause in found]


class Tracker(NamedTuple):
    """A node's estimate of the network's mean of a quantity that keeps changing."""

    mean: Array
    own: Array
    """The node's own term, when it was last added."""
    sums: RunningSums

    @classmethod
    def start(cls, node: Node, width: int) -> "Tracker":
        return cls(node.zeros(width), node.zeros(width), PUSH_SUM.start(node, width))

    def updated(self, own: Array) -> "Tracker":
        return Tracker(self.mean + (own - self.own) / self.sums.weight, own, self.sums)

    def exchange(
        self, node: Node, rule: Average, values: Array
    ) -> Generator[Message, Inbox, tuple[Array, "Tracker"]]:
        """Mix the tracked mean and, in the same message, `values` by a rule without memory."""
        first, receive_values = rule.send(node, (), values)
        second, receive_mean = PUSH_SUM.send(node, self.sums, self.mean)
        inbox = yield {**first, **second}
        mean, sums = receive_mean(inbox)
        return receive_values(inbox)[0], Tracker(mean, self.own, sums)
