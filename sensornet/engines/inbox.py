"""What has reached a group of nodes, in the form in which algorithms read it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sensornet.algorithms import Message, PerLink
from sensornet.algorithms.message import Part, unwrap
from sensornet.core.arrays import Array
from sensornet.network.combination import Combination, IdealCombination
from sensornet.network.topology import MAX_NODES
from sensornet.scenario.drawn import DrawnScenario

# The one part that travels in place of a message that is kept in a `MessageHistory`.
ROW = "row"


class Arrivals(NamedTuple):
    """What some links have brought. Each array has a row per link, meaningful where `heard`."""

    heard: Array
    parts: Mapping[str, Array]
    weights: Array | None
    """The links' weights when the messages were sent, if those change from step to step."""


class GroupInbox:
    """The `Inbox` of many nodes at once, with leading axes `shape`.

    `own` is what the nodes themselves sent. A part in `arrived` has a row per incoming link. Any
    other reaches each neighbour just as it was sent, so one matrix product combines it.
    """

    def __init__(
        self,
        combination: Combination | IdealCombination,
        own: Message,
        arrived: Mapping[str, Array],
        shape: tuple[int, ...],
    ) -> None:
        self.combination, self.own = combination, own
        self._arrived, self._shape = arrived, (*shape, -1)

    def mean(self, name: str) -> Array:
        return self.combination.mean(self._table(name)).reshape(self._shape)

    def total(self, name: str) -> Array:
        return self.combination.total(self._table(name)).reshape(self._shape)

    def minimum(self, name: str) -> Array:
        return self.combination.minimum(self._table(name)).reshape(self._shape)

    def median(self, name: str) -> Array:
        return self.trimmed_mean(name, MAX_NODES)

    def trimmed_mean(self, name: str, trim: int) -> Array:
        return self.combination.trimmed_mean(self._table(name), trim).reshape(self._shape)

    def each(self, name: str) -> Array:
        # Three times faster than `np.where`.
        rows = self._on_links(name)
        rows = rows.astype(np.result_type(rows, 0))
        rows[~self.by_link.heard] = 0
        return rows

    @property
    def heard(self) -> Array:
        return self.by_link.heard[:, None]

    @property
    def weights(self) -> Array:
        return self.by_link.full_weights[:, None]

    @property
    def count(self) -> Array:
        return self.combination.count.reshape(self._shape)

    @property
    def by_link(self) -> Combination:
        if not isinstance(self.combination, Combination):
            raise TypeError("an algorithm that talks to everyone has no links to read one by one")
        return self.combination

    def carried(self) -> tuple[Array, dict[str, Array]]:
        """The row of the parts that each link carries, and the parts."""
        if not self._arrived:
            return self.by_link.index.senders, unwrap(self.own)
        return np.arange(len(self.heard)), {name: self._on_links(name) for name in self.own}

    def _on_links(self, name: str) -> Array:
        if name in self._arrived:
            return self._arrived[name]
        return self._table(name).take(self.by_link.index.senders, axis=0)

    def _table(self, name: str) -> Array:
        """The rows that the combination reads: the nodes' own, then any that arrived."""
        part = self.own[name]
        if isinstance(part, Part):
            if isinstance(part, PerLink):
                raise TypeError(f"{name!r} differs by link, so read it with `each`")
            part = part.values
        table = part.reshape(-1, part.shape[-1])
        return np.concatenate([table, self._arrived[name]]) if name in self._arrived else table


class RoundedInbox(GroupInbox):
    """For messages that reach all neighbours alike, but not as their sender has them."""

    def __init__(
        self,
        combination: Combination,
        own: Message,
        rounded: Mapping[str, Array],
        shape: tuple[int, ...],
        everyone: Receivers,
    ) -> None:
        super().__init__(combination, own, {}, shape)
        self._rounded = {name: v.reshape(-1, v.shape[-1]) for name, v in rounded.items()}
        self._everyone = everyone

    def mean(self, name: str) -> Array:
        rounded, combination = self._rounded[name], self.by_link
        mean = self._table(name) - rounded
        mean = mean * combination.own_weights[:, None]
        mean += combination.mean(rounded)
        return np.asarray(mean.reshape(self._shape))

    def total(self, name: str) -> Array:
        return self.combination.total(self._rounded[name]).reshape(self._shape)

    def minimum(self, name: str) -> Array:
        return self._with_rows(name).minimum(name)

    def trimmed_mean(self, name: str, trim: int) -> Array:
        return self._with_rows(name).trimmed_mean(name, trim)

    def carried(self) -> tuple[Array, dict[str, Array]]:
        return self.by_link.index.senders, self._rounded

    def _on_links(self, name: str) -> Array:
        return self._rounded[name].take(self.by_link.index.senders, axis=0)

    def _with_rows(self, name: str) -> GroupInbox:
        arrivals = Arrivals(self.by_link.heard, {name: self._on_links(name)}, None)
        return self._everyone.inbox(self.own, arrivals, None)


class DelayedInbox(GroupInbox):
    """For messages that are rows of a `MessageHistory`, at which the combination's links point."""

    def _on_links(self, name: str) -> Array:
        return self._arrived[name].take(self.by_link.index.senders, axis=0)

    def _table(self, name: str) -> Array:
        return self._arrived[name]


class Receivers:
    """Some nodes, in rising order, or all of them; and the links that lead into them."""

    def __init__(self, drawn: DrawnScenario, nodes: Array | None, shape: tuple[int, ...]) -> None:
        self.links, self._index = drawn.index.by_link(nodes)
        self._shape = shape

    def nothing(self) -> Arrivals:
        return Arrivals(np.zeros(len(self.links), bool), {}, None)

    def inbox(self, own: Message, arrivals: Arrivals, fixed_weights: Array | None) -> GroupInbox:
        """`fixed_weights` are the algorithm's on all the network's links."""
        heard, parts, _ = arrivals
        if len(parts) < len(own):
            blank = {
                name: np.zeros((len(heard), values.shape[-1]), values.dtype)
                for name, values in unwrap(own).items()
            }
            parts = blank | dict(parts)
        combination = Combination(self._index, heard, self._weights(arrivals, fixed_weights))
        return GroupInbox(combination, own, parts, self._shape)

    def delayed_inbox(
        self,
        own: Message,
        arrivals: Arrivals,
        fixed_weights: Array | None,
        tables: Mapping[str, Array],
    ) -> GroupInbox:
        """What has arrived is the number of a row of the `tables`."""
        rows = arrivals.parts[ROW][:, 0] if arrivals.parts else np.zeros(len(self.links), int)
        index = self._index.pointing_at(rows, len(next(iter(tables.values()))))
        combination = Combination(index, arrivals.heard, self._weights(arrivals, fixed_weights))
        return DelayedInbox(combination, own, tables, self._shape)

    def _weights(self, arrivals: Arrivals, fixed: Array | None) -> Array | None:
        if arrivals.weights is None:
            return None if fixed is None else fixed[self.links]
        # Messages of several steps can arrive together, and their weights must not exceed 1.
        receivers = self._index.receivers
        most = 1 / (1 + np.bincount(receivers, arrivals.heard)[receivers])
        return np.asarray(np.minimum(arrivals.weights, most))


class NodeInbox:
    """One node's inbox on its own clock. A plain mean costs a fifth of what a group's would."""

    def __init__(
        self, receiver: Receivers, own: Message, arrivals: Arrivals, fixed_weights: Array | None
    ) -> None:
        self._given = receiver, own, arrivals, fixed_weights
        self._group: GroupInbox | None = None

    def mean(self, name: str) -> Array:
        receiver, own, (heard, parts, varying), fixed = self._given
        values = own[name]
        if isinstance(values, PerLink) or varying is not None:
            return self._whole().mean(name)
        if isinstance(values, Part):
            values = values.values
        # As in a group's inbox, flags and small integers are added up as floats.
        values = values.astype(float, copy=False)
        if not (count := np.count_nonzero(heard)):
            return values
        if fixed is None:
            total: Array = heard.astype(float).dot(parts[name])
            total += values
            total /= 1.0 + count
            return total
        weights = heard * fixed[receiver.links]
        return np.asarray(max(1 - weights.sum(), 0) * values + weights @ parts[name])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole(), name)

    def _whole(self) -> GroupInbox:
        if self._group is None:
            self._group = self._given[0].inbox(*self._given[1:])
        return self._group
