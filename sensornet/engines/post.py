"""Turns the messages of a round into inboxes, by the scenario's link model."""

import numpy as np

from sensornet.algorithms import Message, PerLink
from sensornet.arrays import Array
from sensornet.engines.setting import Setting
from sensornet.network.links import Contact
from sensornet.network.mixing import Mixing, Pooling
from sensornet.network.weights import metropolis


class Mail:
    """The inbox of many receivers at once, with leading axes `shape`.

    In `message`, an array has a row per sender, and a `PerLink` a row per incoming link.
    """

    def __init__(self, mixing: Mixing | Pooling, message: Message, shape: tuple[int, ...]) -> None:
        self.mixing, self._message, self._shape = mixing, message, (*shape, -1)

    def mean(self, name: str) -> Array:
        return self.mixing.mean(self._table(name)).reshape(self._shape)

    def total(self, name: str) -> Array:
        return self.mixing.total(self._table(name)).reshape(self._shape)

    def minimum(self, name: str) -> Array:
        return self.mixing.minimum(self._table(name)).reshape(self._shape)

    def each(self, name: str) -> Array:
        part = self._message[name]
        if isinstance(part, PerLink):
            return np.where(self.heard, part.values, 0)
        return np.where(self.heard, self._table(name).take(self.by_link.wiring.senders, axis=0), 0)

    @property
    def heard(self) -> Array:
        return self.by_link.heard[:, None]

    @property
    def count(self) -> Array:
        return self.mixing.count.reshape(self._shape)

    @property
    def by_link(self) -> Mixing:
        if not isinstance(self.mixing, Mixing):
            raise TypeError("an algorithm that talks to everyone has no links to read one by one")
        return self.mixing

    def _table(self, name: str) -> Array:
        part = self._message[name]
        if isinstance(part, PerLink):
            raise TypeError(f"{name!r} differs by link, so read it with `each`")
        return part.reshape(-1, part.shape[-1])


class PostOffice:
    """Delivers among all the nodes of a setting."""

    def __init__(self, setting: Setting, shape: tuple[int, ...]) -> None:
        self._setting, self._shape = setting, shape
        wiring = setting.wiring
        self._perfect = Mixing(wiring, None)
        self._constant: dict[Contact, Mixing | Pooling] = {
            "nobody": Mixing(wiring, np.zeros(len(wiring.senders), bool)),
            "everyone": Pooling(wiring.trials, wiring.rows, wiring.columns),
        }
        self._latest: dict[Contact, tuple[int, Mixing]] = {}

    def deliver(self, step: int, contact: Contact, message: Message) -> Mail:
        arrived = {
            name: PerLink(part.values[self._setting.wiring.reverse])
            if isinstance(part, PerLink)
            else part
            for name, part in message.items()
        }
        return Mail(self._mixing(step, contact), arrived, self._shape)

    def _mixing(self, step: int, contact: Contact) -> Mixing | Pooling:
        if contact in self._constant:
            return self._constant[contact]
        fate, wiring = self._setting.traffic[contact].at(step), self._setting.wiring
        if fate.delivered is None:
            return self._perfect
        if contact not in self._latest or self._latest[contact][0] != step:
            weights = None
            if fate.present is not None and self._setting.scenario.network.weights == "metropolis":
                degree = np.bincount(wiring.receivers, fate.present, wiring.size)
                weights = metropolis(wiring.senders, wiring.receivers, degree)
            self._latest[contact] = step, Mixing(wiring, fate.delivered, weights)
        return self._latest[contact][1]


def payload_bytes(message: Message) -> int:
    """The size of one message from one sender to one receiver."""
    arrays = (part.values if isinstance(part, PerLink) else part for part in message.values())
    return sum(array.shape[-1] * array.itemsize for array in arrays)
