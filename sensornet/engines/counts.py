"""How many messages and bytes an algorithm has sent."""

from typing import NamedTuple

import numpy as np

from sensornet.algorithms import Message, Sparse
from sensornet.algorithms.message import Part
from sensornet.core.arrays import Array
from sensornet.engines.distortion import is_analogue
from sensornet.network import Links

_SCALE_BYTES = 8


class MessageCounts(NamedTuple):
    """Running totals, under their names in the summary."""

    messages_sent: int = 0
    messages_delivered: int = 0
    messages_lost: int = 0
    messages_missed: int = 0
    messages_saved: int = 0
    bytes_sent: int = 0

    def plus(self, due: int, sent: int, delivered: int, missed: int, size: int) -> MessageCounts:
        """`missed` of those that the link model `delivered` were lost to a real fault.

        `size` is that of all the messages sent.
        """
        return MessageCounts(
            self[0] + sent,
            self[1] + delivered - missed,
            self[2] + sent - delivered,
            self[3] + missed,
            self[4] + due - sent,
            self[5] + size,
        )


def message_bytes(links: Links, message: Message) -> Array | int:
    """The size of a message to one receiver; if it is sparse, a number for each sender."""
    size: Array | int = 0
    masks = [part.where for part in message.values() if isinstance(part, Sparse)]
    for name, part in message.items():
        values = part.values if isinstance(part, Part) else part
        entries: Array | int = values.shape[-1]
        if name in masks:
            size = size + values.sum(axis=-1) * np.min_scalar_type(entries - 1).itemsize
            continue
        if isinstance(part, Sparse):
            entries = np.asarray(message[part.where]).sum(axis=-1)
        if links.bits and is_analogue(part, values):
            size = size + (entries * links.bits + 7) // 8 + (0 if links.clip else _SCALE_BYTES)
        else:
            size = size + entries * values.itemsize
    return size
