"""What a link does to the values that it carries: quantisation and noise."""

from collections.abc import Mapping

import numpy as np

from sensornet.arrays import Array
from sensornet.network.links import Links
from sensornet.network.traffic import Traffic

_SCALE_BYTES = 8


def is_analogue(name: str, values: Array) -> bool:
    """Counters, flags and weights are bookkeeping, which travels exactly."""
    return name != "weight" and values.dtype.kind == "f"


def message_bytes(links: Links, parts: Mapping[str, Array]) -> int:
    """The size of one message from one sender to one receiver."""
    size = 0
    for name, values in parts.items():
        if links.bits and is_analogue(name, values):
            size += -(-values.shape[-1] * links.bits // 8) + _SCALE_BYTES * (links.clip is None)
        else:
            size += values.shape[-1] * values.itemsize
    return size


def distort(
    links: Links, traffic: Traffic, step: int, parts: Mapping[str, Array], chosen: Array | slice
) -> dict[str, Array]:
    """The parts, each with a row per chosen link, as the receivers get them."""
    received, column = dict(parts), 0
    if not (links.bits or links.noise_std):
        return received
    for name, values in parts.items():
        if not is_analogue(name, values):
            continue
        # A weighted value is not on the signal's scale until its weight is taken off.
        weight = parts.get("weight") if name == "weighted" else None
        if weight is not None:
            values = values / np.where(weight == 0, 1, weight)
        if links.bits:
            values = _quantise(values, links.bits, links.clip)
        if links.noise_std:
            columns = np.arange(column, column := column + values.shape[-1])
            values = values + links.noise_std * traffic.noise(step, chosen, columns)
        received[name] = values if weight is None else values * weight
    return received


def _quantise(values: Array, bits: int, clip: float | None) -> Array:
    """To the nearest of 2^bits - 1 even levels, among them 0; with one bit, to a sign."""
    limit = abs(values).max(axis=-1, keepdims=True) if clip is None else np.array(clip)
    if bits == 1:
        return np.where(values < 0, -limit, limit)
    spacing = np.where(limit > 0, limit, 1) / (2 ** (bits - 1) - 1)
    # Averages of levels fall exactly between two; the nudge stops rounding error choosing there.
    levels: Array = np.floor(np.clip(values, -limit, limit) / spacing + (0.5 + 1e-7)) * spacing
    return levels
