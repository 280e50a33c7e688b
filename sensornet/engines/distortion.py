"""What a link does to the values that it carries: false values, quantisation and noise."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from sensornet.algorithms import Exact, Message, PerLink, Ratio, Sparse
from sensornet.algorithms.message import Part
from sensornet.core.arrays import Array
from sensornet.network import Links
from sensornet.network.events import Byzantine


def is_analogue(part: Array | Part, values: Array) -> bool:
    is_exact = isinstance(part, Exact) or (isinstance(part, PerLink) and part.exact)
    return values.dtype.kind == "f" and not is_exact


def distort(
    links: Links,
    message: Message,
    rows: Mapping[str, Array],
    noise: Callable[..., Array],
    attacks: Sequence[tuple[Byzantine, Array]] = (),
) -> dict[str, Array]:
    """`rows`, the message's parts with a row per link, as the receivers get them.

    `noise` gives those links' standard normal values for some columns of the message. Each attack
    comes with the mask of its links, (link, 1).
    """
    received, column = dict(rows), 0
    if not (links.bits or links.noise_std or attacks):
        return received
    for name, part in message.items():
        values = rows[name]
        if not is_analogue(part, values):
            continue
        weight, columns = None, np.arange(column, column := column + values.shape[-1])
        if isinstance(part, Ratio):
            if not isinstance(message.get(part.over), Exact):
                raise TypeError(f"{name!r} is a ratio over {part.over!r}, so send that as Exact")
            weight = rows[part.over]
            values = values / np.where(weight == 0, 1, weight)
        for group, lies in attacks:
            values = np.where(
                lies, _falsify(group, values, partial(noise, columns, "lies")), values
            )
        if links.bits:
            values = _quantise(values, links.bits, links.clip)
        if links.noise_std:
            added = noise(columns)
            added *= links.noise_std
            values = np.add(added, values, out=added)
        if isinstance(part, Sparse):
            weight = rows[part.where]
        received[name] = values if weight is None else values * weight
    return received


def _falsify(group: Byzantine, values: Array, noise: Callable[[], Array]) -> Array | float:
    if group.attack == "noise":
        return np.asarray(values + group.size * noise())
    return -group.size * values if group.attack == "sign-flip" else group.size


def _quantise(values: Array, bits: int, clip: float | None) -> Array:
    """To the nearest of 2^bits - 1 even levels, among them 0; with one bit, to a sign."""
    limit = abs(values).max(axis=-1, keepdims=True) if clip is None else np.array(clip)
    if bits == 1:
        return np.where(values < 0, -limit, limit)
    spacing = np.where(limit > 0, limit, 1) / (2 ** (bits - 1) - 1)
    # Averages of levels fall exactly between two; the nudge stops rounding error choosing there.
    levels: Array = (values if clip is None else np.clip(values, -clip, clip)) / spacing
    levels += 0.5 + 1e-7
    np.floor(levels, out=levels)
    levels *= spacing
    return levels
