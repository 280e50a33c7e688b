"""The inbox of many receivers at once."""

from collections.abc import Mapping

import numpy as np

from sensornet.algorithms import Message, PerLink
from sensornet.arrays import Array
from sensornet.network.mixing import Mixing, Pooling


class Mail:
    """An `Inbox` with leading axes `shape`.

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


def unwrap(message: Message) -> dict[str, Array]:
    return {name: p.values if isinstance(p, PerLink) else p for name, p in message.items()}


def link_mail(
    mixing: Mixing, own: Message, arrived: Mapping[str, Array], shape: tuple[int, ...]
) -> Mail:
    """Mail over a `Wiring.by_link`, from the receivers' own messages and a row for each link."""
    table = {
        name: PerLink(arrived[name])
        if isinstance(part, PerLink)
        else np.concatenate([part.reshape(-1, part.shape[-1]), arrived[name]])
        for name, part in own.items()
    }
    return Mail(mixing, table, shape)
