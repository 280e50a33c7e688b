"""Carries a round's messages over the links, by the scenario's link model."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sensornet.algorithms import Message, PerLink
from sensornet.arrays import Array
from sensornet.engines.mail import Mail, link_mail, unwrap
from sensornet.engines.setting import Setting
from sensornet.network.channel import distort, message_bytes
from sensornet.network.links import Contact, Links
from sensornet.network.mixing import Mixing, Pooling
from sensornet.network.traffic import Fate
from sensornet.network.weights import metropolis
from sensornet.network.wiring import Wiring


class Arrivals(NamedTuple):
    """What the links bring in one step. Link k carries row `sources[k]` of each part."""

    heard: Array
    sources: Array
    parts: Mapping[str, Array]
    weights: Array | None
    """The links' weights, if they change from step to step."""


class PostOffice:
    """Carries messages over all the links of a setting. Algorithms are known by position."""

    def __init__(self, setting: Setting, shape: tuple[int, ...] = ()) -> None:
        self._setting, self._shape = setting, shape
        self._wiring = wiring = setting.wiring
        self._links = setting.scenario.links
        self._alters = self._links.alters_messages
        self._contacts = [algorithm.contact for algorithm in setting.scenario.algorithms]
        self._perfect = Mixing(wiring, None)
        self._constant: dict[Contact, Mixing | Pooling] = {
            "nobody": Mixing(wiring, np.zeros(len(wiring.senders), bool)),
            "everyone": Pooling(wiring.trials, wiring.rows, wiring.columns),
        }
        self._latest: dict[Contact, tuple[int, Mixing]] = {}
        self._in_flight: dict[tuple[int, int], tuple[Array, dict[str, Array]]] = {}
        self._payloads: dict[int, int] = {}

    def payload(self, index: int, message: Message) -> int:
        """The bytes in one of an algorithm's messages."""
        if index not in self._payloads:
            links = Links() if self._contacts[index] == "everyone" else self._links
            self._payloads[index] = message_bytes(links, unwrap(message))
        return self._payloads[index]

    def deliver(self, step: int, index: int, message: Message) -> Mail:
        """From every node's message to every node's inbox. Call it once for each step, in order."""
        contact = self._contacts[index]
        if contact in self._constant:
            return Mail(self._constant[contact], message, self._shape)
        if self._alters or PerLink in map(type, message.values()):
            heard, _, parts, weights = self.route(step, index, message)
            return link_mail(Mixing(self._by_link, heard, weights), message, parts, self._shape)
        if contact not in self._latest or self._latest[contact][0] != step:
            fate = self._setting.traffic[contact].at(step)
            is_perfect = fate.delivered is None
            mixing = (
                self._perfect
                if is_perfect
                else Mixing(self._wiring, fate.delivered, self._weights(fate))
            )
            self._latest[contact] = step, mixing
        return Mail(self._latest[contact][1], message, self._shape)

    def route(self, step: int, index: int, message: Message, able: Array | None = None) -> Arrivals:
        """Like `deliver`, for receivers that are elsewhere. Only links that are `able` carry."""
        traffic, senders = self._setting.traffic[self._contacts[index]], self._wiring.senders
        fate = traffic.at(step)
        heard = self._perfect.heard if fate.delivered is None else fate.delivered
        heard = heard if able is None else heard & able
        if not (self._alters or PerLink in map(type, message.values())):
            return Arrivals(heard, senders, unwrap(message), self._weights(fate))
        parts = {
            name: part.values[self._wiring.reverse]
            if isinstance(part, PerLink)
            else part.reshape(-1, part.shape[-1])[senders]
            for name, part in message.items()
        }
        parts = distort(self._links, traffic, step, parts, slice(None))
        if self._links.delays[-1]:
            heard, parts = self._delay(step, index, heard, parts, traffic.delay(step))
        return Arrivals(heard, np.arange(len(senders)), parts, self._weights(fate))

    def _delay(
        self, step: int, index: int, heard: Array, parts: dict[str, Array], delays: Array
    ) -> tuple[Array, dict[str, Array]]:
        """Hold messages until they are due. Of two that arrive together, the newer wins."""
        for delay in self._links.delays:
            if (index, step + delay) not in self._in_flight:
                empty = {name: np.zeros_like(values) for name, values in parts.items()}
                self._in_flight[index, step + delay] = np.zeros_like(heard), empty
            coming, held = self._in_flight[index, step + delay]
            chosen = heard & (delays == delay)
            coming |= chosen
            for name, values in parts.items():
                held[name][chosen] = values[chosen]
        return self._in_flight.pop((index, step), (np.zeros_like(heard), parts))

    def _weights(self, fate: Fate) -> Array | None:
        if fate.present is None or self._setting.scenario.network.weights != "metropolis":
            return None
        wiring = self._wiring
        degree = np.bincount(wiring.receivers, fate.present, wiring.size)
        return metropolis(wiring.senders, wiring.receivers, degree)

    @cached_property
    def _by_link(self) -> Wiring:
        return self._wiring.by_link()[1]
