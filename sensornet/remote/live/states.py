"""An algorithm's state as plain lists, tables, numbers and arrays, and back."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from sensornet.algorithms import PerLink


class Misfit(ValueError):
    """A state that cannot be kept."""


def to_plain(state: Any) -> Any:
    if isinstance(state, np.generic):
        return state.item()
    if isinstance(state, np.ndarray) and state.dtype.kind in "biuf":
        return state
    if isinstance(state, float | int | str | None):
        return state
    if isinstance(state, tuple | list):
        return [to_plain(part) for part in state]
    if is_dataclass(state):
        state = {field.name: getattr(state, field.name) for field in fields(state)}
    if isinstance(state, dict) and all(isinstance(key, str) for key in state):
        return {key: to_plain(part) for key, part in state.items()}
    raise Misfit


def from_plain(like: Any, plain: Any, has_same_links: bool) -> Any:
    """In the types of `like`, a state that the algorithm has just started."""
    if isinstance(like, PerLink) and not has_same_links:
        raise Misfit
    if isinstance(like, np.ndarray):
        if isinstance(plain, np.ndarray) and plain.shape == like.shape:
            return plain
    elif isinstance(like, tuple | list):
        if isinstance(plain, list) and len(plain) == len(like):
            parts = (from_plain(*pair, has_same_links) for pair in zip(like, plain, strict=True))
            return getattr(type(like), "_make", type(like))(parts)
    elif isinstance(like, dict):
        if isinstance(plain, dict) and plain.keys() == like.keys():
            return {key: from_plain(like[key], plain[key], has_same_links) for key in like}
    elif is_dataclass(like) and not isinstance(like, type):
        table = {field.name: getattr(like, field.name) for field in fields(like)}
        return replace(like, **from_plain(table, plain, has_same_links))
    elif isinstance(like, np.floating) and isinstance(plain, float):
        return type(like)(plain)
    elif not isinstance(plain, list | dict):
        return plain
    raise Misfit
