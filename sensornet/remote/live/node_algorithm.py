"""One algorithm at one live node: its rounds, and its messages in and out. It does no I/O."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from sensornet.algorithms import Message, Report
from sensornet.algorithms.message import unwrap
from sensornet.core.arrays import Array
from sensornet.engines.channel import FreeChannel
from sensornet.engines.counts import message_bytes
from sensornet.engines.inbox import GroupInbox, NodeInbox, Receivers
from sensornet.engines.runner import Runner
from sensornet.engines.unread import UnreadMessages
from sensornet.network import Links
from sensornet.network.combination import IdealCombination
from sensornet.problems.regression import Reading
from sensornet.remote.layouts import WireForm, conform, message_to_wire
from sensornet.remote.live.frames import LinkMessage
from sensornet.remote.live.states import Misfit, from_plain, to_plain
from sensornet.remote.protocol import FrameError
from sensornet.scenario.drawn import DrawnScenario

# An estimate's squared length.
_OVERFLOW = 1e130


class NodeAlgorithm:
    """For each round call `begin` and `finish`. The link model is applied at the sender."""

    report: Report

    def __init__(self, drawn: DrawnScenario, index: int, node: int, form: WireForm) -> None:
        self._drawn, self._index, self._node, self._layout = drawn, index, node, form.layout.message
        self._algorithm = algorithm = drawn.scenario.algorithms[index]
        self.label, self._is_ideal = algorithm.label, algorithm.contact == "everyone"
        self._receivers = Receivers(drawn, np.array([node]), ())
        senders = drawn.index.senders[self._receivers.links].tolist()
        if self._is_ideal:
            senders = [other for other in range(drawn.network.size) if other != node]
        self._places = {sender: place for place, sender in enumerate(senders)}
        self._channel, self._unread = FreeChannel(drawn, algorithm), UnreadMessages(len(senders))
        self._weights = drawn.link_weights(algorithm)
        self._nothing = self._receivers.nothing()
        self.has_mail = False
        self._unsent: Message | None = None
        self._own_totals: Counter[str] = Counter()
        self._start(drawn.node(node).initial_estimate())

    @property
    def totals(self) -> Counter[str]:
        return self._own_totals + Counter(self._channel.counts._asdict())

    def count(self, **more: int) -> None:
        self._own_totals.update(more)

    def begin(self, step: int, reading: Reading, now: int) -> None:
        self._message = self._runner.begin(step, reading, now)
        self._unsent, self._is_silent = self._message, self._runner.silent is not None

    def finish(self) -> None:
        self.report = self._runner.finish(self._inbox())
        if not self.report.estimate @ self.report.estimate < _OVERFLOW:
            self.restart()

    def restart(self) -> None:
        """After it has diverged."""
        self._start(self._drawn.node(self._node).initial_estimate())
        self._unsent = None
        self.count(restarts=1)

    def outgoing(self, now: int) -> list[LinkMessage]:
        """What gets through of the latest round's message. It is given only once."""
        message, self._unsent = self._unsent, None
        if not message or message_to_wire(message) is None:
            return []
        if self._is_ideal:
            sent, size = len(self._places), int(message_bytes(Links(), message))
            self.count(messages_sent=sent, messages_delivered=sent, bytes_sent=sent * size)
            rows = {name: values[None] for name, values in unwrap(message).items()}
            return [self._addressed(other, rows) for other in self._places]
        self._channel.send(now, self._node, message, self._is_silent)
        links = self._channel.outgoing[self._node]
        heard, parts, weights = self._channel.unread.take(links)
        return [
            self._addressed(
                int(self._drawn.index.receivers[links[row]]),
                {name: rows[row : row + 1] for name, rows in parts.items()},
                None if weights is None else float(weights[row]),
            )
            for row in np.flatnonzero(heard)
        ]

    def receive(self, message: LinkMessage) -> None:
        if message.sender not in self._places:
            raise FrameError(f"node {message.sender} has no link to node {self._node}")
        if (message.weight is not None) != self._channel.has_varying_weights:
            raise FrameError("a message has a weight only if the weights change in each step")
        parts = conform(message.parts, self._layout, 1, 1)
        weights = None if message.weight is None else np.array([message.weight])
        self._unread.put(np.array([self._places[message.sender]]), parts, weights)
        self.has_mail = True

    def saved(self) -> dict[str, Any]:
        kept: dict[str, Any] = {"kind": self._algorithm.kind, "senders": list(self._places)}
        kept |= {"origin": self._origin, "estimate": self.report.estimate}
        with suppress(Misfit):
            kept["state"] = to_plain(self._runner.state)
        return kept

    def restore(self, saved: dict[str, Any]) -> None:
        """If the whole state no longer fits, it starts again from the estimate."""
        if saved["kind"] != self._algorithm.kind:
            return
        self._start(saved["origin"])
        try:
            has_same_links = saved["senders"] == list(self._places)
            self._runner.resume(from_plain(self._runner.state, saved["state"], has_same_links))
            self.report = self._algorithm.report(self._runner.state)
        except Misfit, KeyError:
            self._start(saved["estimate"])

    def _start(self, origin: Array) -> None:
        node, self._origin = self._drawn.node(self._node).starting_at(origin), origin
        self._runner = Runner(self._drawn, self._algorithm, node)
        self.report = self._algorithm.report(self._runner.state)

    def _addressed(
        self, receiver: int, parts: dict[str, Array], weight: float | None = None
    ) -> LinkMessage:
        message = LinkMessage(
            sender=self._node, receiver=receiver, algorithm=self._index, parts=parts
        )
        if weight is not None:
            message.weight = weight
        return message

    def _inbox(self) -> GroupInbox | NodeInbox:
        arrivals = self._nothing
        if self.has_mail and self._message:
            arrivals, self.has_mail = self._unread.take(np.arange(len(self._places))), False
        if not self._is_ideal:
            return NodeInbox(self._receivers, self._message, arrivals, self._weights)
        others = {name: rows[arrivals.heard] for name, rows in arrivals.parts.items()}
        everyone = IdealCombination(1, 1, 1 + int(arrivals.heard.sum()))
        return GroupInbox(everyone, self._message, others, ())
