"""The one place where the link model meets messages, under either clock and on any transport."""

from collections import defaultdict
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from sensornet.algorithms import Algorithm, Message, PerLink
from sensornet.algorithms.message import unwrap
from sensornet.core.arrays import Array
from sensornet.engines.counts import MessageCounts, message_bytes
from sensornet.engines.distortion import distort
from sensornet.engines.inbox import Arrivals
from sensornet.engines.unread import UnreadMessages
from sensornet.network import Links
from sensornet.network.events import Byzantine
from sensornet.network.fates import Fate, LinkFates
from sensornet.network.weights import metropolis
from sensornet.scenario.drawn import DrawnScenario


class _InFlight(NamedTuple):
    links: Array
    parts: dict[str, Array]
    weights: Array | None


class Transit:
    """The messages of one form that are on their way, or have arrived and wait to be read."""

    def __init__(self, links: int) -> None:
        self.in_flight: dict[int, list[_InFlight]] = defaultdict(list)
        self.unread = UnreadMessages(links)

    def advance(self, step: int) -> None:
        for due in sorted(due for due in self.in_flight if due <= step):
            for held in self.in_flight.pop(due):
                self.unread.put(*held)


class Channel:
    """Decides the fate, the weight, the distortion and the delay of one algorithm's messages.

    Each clock has a subclass. A mask `up` leaves out the nodes that are really down.
    """

    def __init__(self, drawn: DrawnScenario, algorithm: Algorithm) -> None:
        self._drawn, self._index = drawn, drawn.index
        self._links = Links() if algorithm.contact == "nobody" else drawn.links
        self._alters, self._fates = self._links.alters_messages, drawn.fates(algorithm.contact)
        self.has_varying_weights = (
            algorithm.weight_rule(drawn.network) == "metropolis" and drawn.graphs[0].presence < 1
        )
        self.counts = MessageCounts()

    def bytes_by_trial(self) -> Array:
        """How many each trial has sent so far."""
        return np.array([self.counts.bytes_sent])

    def _are_up(self, links: Array | slice, up: Array) -> Array:
        both: Array = up[self._index.senders[links]] & up[self._index.receivers[links]]
        return both

    def _distort(
        self,
        fates: LinkFates,
        step: int,
        links: Array | slice,
        message: Message,
        rows: dict[str, Array],
    ) -> dict[str, Array]:
        attacks = [(group, lies[links]) for group, lies in self._liars if group.holds_at(step)]
        return distort(self._links, message, rows, partial(fates.noise, step, links), attacks)

    def _dispatch(
        self, fates: LinkFates, transit: Transit, step: int, links: Array, arrivals: Arrivals
    ) -> None:
        """Hold what got through until the step at which it is due."""
        heard, rows, weights = arrivals
        possible = self._links.delays
        delays = fates.delay(step)[links] if len(possible) > 1 else None
        for delay in possible:
            (chosen,) = (heard if delays is None else heard & (delays == delay)).nonzero()
            if len(chosen):
                parts = {name: values.take(chosen, axis=0) for name, values in rows.items()}
                held = _InFlight(links[chosen], parts, None if weights is None else weights[chosen])
                transit.in_flight[step + delay].append(held)

    @cached_property
    def _liars(self) -> list[tuple[Byzantine, Array]]:
        senders = self._index.senders[:, None] % self._drawn.network.size
        return [(group, np.isin(senders, group.nodes)) for group in self._links.byzantine or []]

    def _varying_weights(self, fate: Fate) -> Array | None:
        """Metropolis weights on this step's graph, where that is drawn afresh in each step."""
        if not self.has_varying_weights:
            return None
        index = self._index
        degree = np.bincount(index.receivers, fate.present, index.size)
        return metropolis(index.senders, index.receivers, degree)


class FreeChannel(Channel):
    """Call `send` at each tick and `advance` at each step. The nodes take what is `unread`."""

    def __init__(self, drawn: DrawnScenario, algorithm: Algorithm) -> None:
        super().__init__(drawn, algorithm)
        self._transit, self._now = Transit(len(drawn.index.senders)), 1
        self.unread = self._transit.unread

    def send(
        self, step: int, node: int, message: Message, is_silent: bool, up: Array | None = None
    ) -> None:
        """Put one node's message on its links."""
        links, fate = self.outgoing[node], self._fates.at(step)
        due, sent = fate.counts_on(links)
        if is_silent:
            self.counts = self.counts.plus(due, 0, 0, 0, 0)
            return
        heard = fate.delivered[links]
        delivered = reached = links[heard]
        if up is not None:
            heard &= self._are_up(links, up)
            reached = links[heard]
        missed, size = len(delivered) - len(reached), int(message_bytes(self._links, message))
        self.counts = self.counts.plus(due, sent, len(delivered), missed, sent * size)
        parts = unwrap(message)
        if not (self._alters or self.has_varying_weights):
            for name, part in message.items():
                if isinstance(part, PerLink):
                    parts[name] = part.values[heard]
            self.unread.put(reached, parts, None)
            return
        rows = {
            name: values
            if isinstance(message[name], PerLink)
            else values[None].repeat(len(links), 0)
            for name, values in parts.items()
        }
        rows = self._distort(self._fates, step, links, message, rows)
        weights = self._varying_weights(fate)
        arrivals = Arrivals(heard, rows, None if weights is None else weights[links])
        self._dispatch(self._fates, self._transit, step, links, arrivals)
        self.advance(max(self._now, step))

    def advance(self, step: int) -> None:
        """Let all that is due by this step arrive. On each link, the last to arrive is kept."""
        self._now = step
        self._transit.advance(step)

    @cached_property
    def outgoing(self) -> list[Array]:
        """The links out of each node, in the order of their receivers."""
        order = np.argsort(self._index.senders, kind="stable")
        return np.split(order, np.cumsum(self._drawn.graphs[0].out_degree)[:-1])
