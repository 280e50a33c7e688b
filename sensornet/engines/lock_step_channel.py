"""The channels of the lock-step clock, which carry all the nodes' messages at once."""

from collections import defaultdict
from functools import cached_property, partial

import numpy as np

from sensornet.algorithms import Algorithm, Message, PerLink
from sensornet.algorithms.message import unwrap
from sensornet.core.arrays import Array
from sensornet.engines.channel import Channel, Transit
from sensornet.engines.counts import MessageCounts, message_bytes
from sensornet.engines.distortion import distort
from sensornet.engines.history import MessageHistory
from sensornet.engines.inbox import ROW, Arrivals, GroupInbox, Receivers, RoundedInbox
from sensornet.network import Links
from sensornet.network.combination import Combination, Combinations, IdealCombination
from sensornet.network.fates import Fate, LinkFates
from sensornet.scenario.drawn import DrawnScenario

_ALL = slice(None)


class LockStepChannel(Channel):
    """Call `deliver` for each exchange, with a message whose leading axes are `shape`."""

    def __init__(
        self,
        drawn: DrawnScenario,
        algorithm: Algorithm,
        shape: tuple[int, ...],
        combinations: Combinations,
    ) -> None:
        super().__init__(drawn, algorithm)
        self._contact, self._shape, self._combinations = algorithm.contact, shape, combinations
        self._only_rounds, self._only_delays = map(self._links.alters_only_by, ("bits", "delay"))
        # A late message must meet an exchange like the one in which it was sent.
        links, senders, longest = len(self._index.senders), self._index.size, self._links.delays[-1]
        self._transits: dict[object, Transit] = defaultdict(partial(Transit, links))
        self._histories: dict[object, MessageHistory] = defaultdict(
            partial(MessageHistory, senders, longest)
        )
        self._bytes_on_all, self._bytes_by_link = 0, np.zeros(links, int)

    def deliver(
        self,
        step: int,
        message: Message,
        silent: Array | None = None,
        up: Array | None = None,
        exchange: int = 0,
    ) -> GroupInbox:
        """From every node's message to every node's inbox. The `silent` nodes send nothing."""
        fates = self._drawn.fates(self._contact, exchange) if exchange else self._fates
        fate = fates.at(step)
        if silent is not None:
            fate = fate.without(silent.ravel()[self._index.senders])
        heard = self._count(fate, message, up)
        rows = {}
        for name, part in message.items():
            if isinstance(part, PerLink):
                rows[name] = part.values[self._index.reverse]
        if not self._alters:
            return GroupInbox(self._combine(fate, heard, exchange), message, rows, self._shape)
        if self._only_rounds and not rows:
            return self._rounded(fates, step, message, self._combine(fate, heard, exchange))
        sent = Arrivals(heard, rows, self._varying_weights(fate))
        if self._only_delays and message and not rows:
            return self._delayed(fates, step, message, sent, exchange)
        return self._link_by_link(fates, step, message, sent, exchange)

    def _rounded(
        self, fates: LinkFates, step: int, message: Message, combination: Combination
    ) -> GroupInbox:
        """Every neighbour gets the same rounded values, so they are rounded only once."""
        rounded = distort(self._links, message, unwrap(message), partial(fates.noise, step, _ALL))
        return RoundedInbox(combination, message, rounded, self._shape, self._everyone)

    def _delayed(
        self, fates: LinkFates, step: int, message: Message, sent: Arrivals, exchange: int
    ) -> GroupInbox:
        """Every neighbour gets the same values, so only their place in a history travels."""
        history = self._histories[form := (exchange, *sorted(message))]
        places = {ROW: history.add(unwrap(message)) + self._index.senders[:, None]}
        arrivals = self._after_delay(fates, step, form, sent._replace(parts=places))
        weights = self._combinations.weights
        return self._everyone.delayed_inbox(message, arrivals, weights, history.tables)

    def _link_by_link(
        self, fates: LinkFates, step: int, message: Message, sent: Arrivals, exchange: int
    ) -> GroupInbox:
        """Each link carries a copy of its own, and alters it if it gets through."""
        (links,) = sent.heard.nonzero()
        senders, rows = self._index.senders[links], {}
        for name, values in unwrap(message).items():
            if name in sent.parts:
                rows[name] = sent.parts[name].take(links, axis=0)
            else:
                rows[name] = values.reshape(-1, values.shape[-1]).take(senders, axis=0)
        parts = {}
        for name, values in self._distort(fates, step, links, message, rows).items():
            parts[name] = np.zeros((len(sent.heard), values.shape[-1]), values.dtype)
            parts[name][links] = values
        arrivals = sent._replace(parts=parts)
        if self._links.delays[-1]:
            arrivals = self._after_delay(fates, step, (exchange, *sorted(message)), arrivals)
        return self._everyone.inbox(message, arrivals, self._combinations.weights)

    def _after_delay(self, fates: LinkFates, step: int, form: object, sent: Arrivals) -> Arrivals:
        transit = self._transits[form]
        self._dispatch(fates, transit, step, self._everyone.links, sent)
        transit.advance(step)
        return transit.unread.take(_ALL)

    def _count(self, fate: Fate, message: Message, up: Array | None) -> Array:
        """Count the messages, and give the mask of the links on which one gets through."""
        heard, missed = fate.delivered, 0
        due, sent, delivered = fate.counts
        if up is not None:
            heard = heard & self._are_up(_ALL, up)
            missed = delivered - int(np.count_nonzero(heard))
        size = message_bytes(self._links, message)
        if not isinstance(size, int):
            sizes = size.ravel()[self._index.senders] * fate.sent
            self._bytes_by_link += sizes
            total = int(sizes.sum())
        elif sent == len(fate.sent):
            self._bytes_on_all += size
            total = sent * size
        elif total := sent * size:
            self._bytes_by_link += size * fate.sent
        self.counts = self.counts.plus(due, sent, delivered, missed, total)
        return heard

    def bytes_by_trial(self) -> Array:
        index, by_link = self._index, self._bytes_on_all + self._bytes_by_link
        return np.bincount(index.receivers // index.rows, by_link, index.trials).astype(int)

    def _combine(self, fate: Fate, heard: Array, exchange: int) -> Combination:
        if self.has_varying_weights:
            return Combination(self._index, heard, self._varying_weights(fate))
        return self._combinations.of(fate, heard, exchange)

    @cached_property
    def _everyone(self) -> Receivers:
        return Receivers(self._drawn, None, self._shape)


class IdealChannel:
    """Every node hears every other, whatever the graph and its faults. It needs lock-step."""

    def __init__(self, drawn: DrawnScenario, shape: tuple[int, ...]) -> None:
        trials, nodes = len(drawn.trials), drawn.network.size
        self._combination, self._shape = IdealCombination(trials, nodes, nodes), shape
        self._pairs, self._links = trials * nodes * (nodes - 1), Links()
        self._nodes, self._bytes = nodes, np.zeros(trials, int)
        self.counts = MessageCounts()

    def deliver(
        self,
        step: int,
        message: Message,
        silent: Array | None = None,
        up: Array | None = None,
        exchange: int = 0,
    ) -> GroupInbox:
        sent = self._pairs if message else 0
        missed = 0 if up is None or not sent else sent - int(up.sum() * (up.sum() - 1))
        size = message_bytes(self._links, message)
        by_trial = size * self._nodes if isinstance(size, int) else size.sum(axis=-1)
        self._bytes += by_trial * (self._nodes - 1)
        new = int(self._bytes.sum()) - self.counts.bytes_sent
        self.counts = self.counts.plus(self._pairs, sent, sent, missed, new)
        return GroupInbox(self._combination, message, {}, self._shape)

    def bytes_by_trial(self) -> Array:
        return self._bytes.copy()


def open_channels(
    drawn: DrawnScenario, shape: tuple[int, ...]
) -> list[LockStepChannel | IdealChannel]:
    """One for each algorithm. Those with the same contact and weights share their combinations."""
    channels: list[LockStepChannel | IdealChannel] = []
    shared: dict[object, Combinations] = {}
    for algorithm in drawn.scenario.algorithms:
        if algorithm.contact == "everyone":
            channels.append(IdealChannel(drawn, shape))
            continue
        weights = drawn.link_weights(algorithm)
        key = algorithm.contact, None if weights is None else weights.tobytes()
        combinations = shared.setdefault(key, Combinations(drawn.index, weights))
        channels.append(LockStepChannel(drawn, algorithm, shape, combinations))
    return channels
