"""Push-sum with running sums, which no lost message can bias."""

from typing import Literal, NamedTuple, Self

import numpy as np

from sensornet.algorithms.base import Round
from sensornet.algorithms.conditions import OF_RUNNING_SUMS
from sensornet.algorithms.message import Exact, Part, PerLink
from sensornet.algorithms.mixing.base import Mixing, Weighting
from sensornet.algorithms.node import Node
from sensornet.core.arrays import Array
from sensornet.core.scalars import maximum, minimum, scalar

# A step counts as 1 / weight, so a node that hears nothing for a while must not give all away.
_LEAST_WEIGHT = 0.25


class RunningSums(NamedTuple):
    weight: Array
    sent: PerLink | Array
    """All that the node has put on each of its links: the values' mass, then the weight.

    Shape (links, W + 1) or, on a directed network, the same for all links: (..., W + 1).
    """
    seen: PerLink
    """The same from each neighbour, as last heard; (links, W + 1)."""
    silence: PerLink
    """For how many steps each link has brought nothing, (links, 1)."""
    epoch: Array
    """The step after which the sums began, integer (..., 1)."""
    patience: Array
    """For a node that has no value worth sharing: how long it still waits for one, (..., 1)."""

    @property
    def circulation(self) -> Array:
        """From 1 while its weight is ample, to 0 when all it can spare is stuck on the links."""
        share: Array = np.clip(2 * (self.weight - _LEAST_WEIGHT), 0, 1)
        return share

    @classmethod
    def start(cls, node: Node, width: int, patience: int = 0) -> Self:
        nothing = node.zeros(width + 1)
        per_link = PerLink(node.to_links(nothing))
        sent = per_link if node.has_two_way_links else nothing
        silence, count = PerLink(per_link.values[:, :1]), node.zeros(1, np.int32)
        epoch = count + (node.first_step - 1)
        return cls(node.zeros(1) + 1, sent, per_link, silence, epoch, count + patience)


class PushSum(Mixing):
    """Nodes split their mass among their links, and a value is mass over weight.

    A message holds all that was ever put on the link, so the next one that arrives makes up for
    any that were lost, and the weighted mean of the values (..., W) is kept exactly. On a two-way
    link a node adds more only after hearing back, or one dead neighbour would drain the network.

    A node that loses its state loses its sums too. It then announces a new epoch, in which all
    nodes begin their sums again, and it takes its value from the first mass that it receives.
    """

    kind: Literal["push-sum"] = "push-sum"

    keeps_sums = True
    conditions = OF_RUNNING_SUMS

    def start(self, node: Node, values: Array, weighting: Weighting) -> RunningSums:
        return RunningSums.start(node, values.shape[-1], node.patience)

    def weight(self, memory: RunningSums) -> Array:
        return memory.weight

    def mix(
        self, node: Node, memory: RunningSums, values: Array, before: Array
    ) -> Round[tuple[Array, RunningSums]]:
        return push_sum(node, memory, values, values)


def push_sum(
    node: Node, memory: RunningSums, values: Array, anew: Array
) -> Round[tuple[Array, RunningSums]]:
    """One round on `values`. If a new epoch begins, the node's value in it is `anew`."""
    weight, sent, seen_before, silence, epoch, patience = memory
    last, links, weight = seen_before.values, scalar(node.out_degree), scalar(weight)
    spare = maximum(weight - _LEAST_WEIGHT, 0) / maximum(links, 1)
    unit = _with_weight(values)
    share = minimum(weight / (1 + links), spare) * unit
    if is_waiting := np.count_nonzero(patience):
        share = share * (patience == 0)
    # Taking the share back out of the sum means that its rounding loses no mass.
    message: dict[str, Array | Part]
    if isinstance(sent, PerLink):
        sums = sent.values + (silence.values == 0) * node.to_links(share)
        kept = weight * unit - node.sum_links(sums - sent.values)
        message = {"sums": PerLink(sums[:, :-1]), "weight": PerLink(sums[:, -1:], exact=True)}
    else:
        sums = sent + share
        kept = weight * unit - links * (sums - sent)
        message = {"sums": sums[..., :-1], "weight": Exact(sums[..., -1:])}
    inbox = yield message | {"epoch": epoch}
    heard = np.concatenate([inbox.each("sums"), inbox.each("weight")], axis=-1)
    epochs = inbox.each("epoch")
    if np.count_nonzero(epochs) or np.count_nonzero(epoch):
        epoch = node.max_links(epochs, epoch)
        is_over = epoch > memory.epoch
        kept = np.where(is_over, _with_weight(anew), kept)
        sums = sums * ~(node.to_links(is_over) if node.has_two_way_links else is_over)
        last = last * ~node.to_links(is_over)
        heard = heard * (epochs == node.to_links(epoch))
    # Weights only grow, which tells news from silence and from an overtaken message.
    seen = np.where(heard[:, -1:] > last[:, -1:], heard, last)
    received = node.sum_links(seen - last)
    if is_waiting:
        is_told = (patience > 0) & (received[..., -1:] > 0)
        kept = np.where(is_told, received / np.where(is_told, received[..., -1:], 1), kept)
        patience = np.where(is_told, 0, np.maximum(patience - 1, 0))
    mass, sent = kept + received, PerLink(sums) if node.has_two_way_links else sums
    silence = PerLink((silence.values + 1) * ~inbox.heard)
    memory = RunningSums(mass[..., -1:], sent, PerLink(seen), silence, epoch, patience)
    return mass[..., :-1] / scalar(memory.weight), memory


def _with_weight(values: Array) -> Array:
    unit = np.empty((*values.shape[:-1], values.shape[-1] + 1))
    unit[..., :-1], unit[..., -1] = values, 1
    return unit
