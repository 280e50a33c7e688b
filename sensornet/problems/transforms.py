"""The orthonormal transforms in which observability is defined."""

from typing import Literal

lazy from scipy import fft

from sensornet.core.arrays import Array

Domain = Literal["time", "dct"]


def transform(signal: Array, domain: Domain, inverse: bool = False) -> Array:
    """T x along the last axis, or T' x. For `dct`, T is the orthonormal DCT-II."""
    if domain == "time":
        return signal
    result: Array = (fft.idct if inverse else fft.dct)(signal, norm="ortho")
    return result
