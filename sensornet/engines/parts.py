"""Between a message as an algorithm yields it, and as links carry it: a row for each sender."""

from dataclasses import replace
from typing import Any

import numpy as np

from sensornet.algorithms import Inbox, Message, PerLink, Sparse
from sensornet.algorithms.message import Part
from sensornet.core.arrays import Array

Shapes = dict[str, tuple[int, ...]]


def as_rows(message: Message, axes: int) -> tuple[Message, Shapes]:
    """With matrices flattened, and 0 in the entries that are not sent; and the matrices' shapes.

    A node's vector has this many `axes`.
    """
    changed: dict[str, Array | Part] = {}
    shapes: Shapes = {}
    for name, part in message.items():
        given = values = part.values if isinstance(part, Part) else part
        if isinstance(part, Sparse):
            mask = message.get(part.where)
            if not isinstance(mask, np.ndarray) or (mask.dtype.kind, mask.shape) != (
                "b",
                values.shape,
            ):
                raise TypeError(f"send {part.where!r} as a boolean array of the shape of {name!r}")
            values = np.where(mask, values, 0)
        leading = 1 if isinstance(part, PerLink) else axes - 1
        if not isinstance(values, np.ndarray) or values.ndim <= leading:
            raise TypeError(
                f"the message's part {name!r} must be an array of shape (..., W); for one number, "
                "add it to node.zeros(1)"
            )
        if values.ndim > leading + 1:
            shapes[name] = values.shape[leading:]
            values = values.reshape(*values.shape[:leading], np.prod(shapes[name]))
        if values is not given:
            changed[name] = replace(part, values=values) if isinstance(part, Part) else values
    return {**message, **changed} if changed else message, shapes


class MatrixInbox:
    """An inbox that gives the parts in `shapes` their axes back."""

    def __init__(self, inbox: Inbox, shapes: Shapes) -> None:
        self._inbox, self._shapes = inbox, shapes

    def __getattr__(self, method: str) -> Any:
        found = getattr(self._inbox, method)

        def shaped(name: str, *more: Any, **keys: Any) -> Array:
            rows: Array = found(name, *more, **keys)
            return rows.reshape(*rows.shape[:-1], *self._shapes.get(name, rows.shape[-1:]))

        return shaped if callable(found) else found
