"""From the distinct texts of a column to numbers or times. Nothing ambiguous is guessed."""

import re
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from sensornet.arrays import Array
from sensornet.model import MAX_MAGNITUDE

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?"})
_PLAIN = str.maketrans({"\u2212": "-", "\u00a0": None, "\u202f": None})
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL = re.compile(r"[-+]?[\d.,]*([.,])\d+(?:[eE][-+]?\d+)?")
_MOST_DATE_FORMS = 6


class BadCell(ValueError):
    """A text that cannot be read, and why. The table adds its line."""

    def __init__(self, text: str, reason: str) -> None:
        super().__init__(text, reason)
        self.text, self.reason = text, reason


def decimal_mark(texts: Array) -> str | None:
    """The mark in the first number that leaves no doubt: 1,5 does, and 1,500 does not."""
    for text in texts:
        text = text.strip().translate(_PLAIN)
        number = _DECIMAL.fullmatch(text)
        if number and text.count(number[1]) == 1 and not _EITHER.fullmatch(text):
            return number[1]
    return None


def to_numbers(texts: Array, usual_mark: str | None) -> Array:
    """NaN where missing. `usual_mark` is the rest of the table's decimal mark, if that is known."""
    mark = decimal_mark(texts[:1000]) or usual_mark
    try:
        values = _all_at_once(texts, mark)
    except ValueError:
        mark = mark or decimal_mark(texts)
        values = np.array([_number(text, mark) for text in texts], float)
    if (huge := abs(values) > MAX_MAGNITUDE).any():
        raise BadCell(texts[huge.argmax()], "is too large; leave the cell empty if it is missing")
    return values


def _all_at_once(texts: Array, mark: str | None) -> Array:
    """Several times faster than one by one, for numbers with nothing special about them."""
    joined = "\0".join(texts)
    if "_" in joined or (mark == "," and "." in joined):
        raise ValueError("not plain numbers")
    if mark == ",":
        texts = np.array(joined.replace(",", ".").split("\0"), object)
    return np.where(texts == "", "nan", texts).astype(float)


def _number(text: str, mark: str | None) -> float:
    plain = text.strip().translate(_PLAIN)
    if plain.lower() in MISSING:
        return np.nan
    if mark is None and "," in plain and _EITHER.fullmatch(plain):
        raise BadCell(text, "may have a decimal or a thousands comma; save it without the comma")
    mark = mark or "."
    group = "," if mark == "." else "."
    whole, point, fraction = plain.partition(mark)
    if _GROUPED[group].fullmatch(whole):
        whole = whole.replace(group, "")
    elif group in whole and not point and _DECIMAL.fullmatch(plain):
        raise BadCell(text, f"does not have the decimal mark {mark!r} of the other numbers")
    with suppress(ValueError):
        if "_" not in plain:
            return float(whole + "." * bool(point) + fraction)
    if re.fullmatch(r"\(?[-+\d.eE ]*\d[ij]\)?", plain):
        raise BadCell(text, "is complex, and complex values are not supported")
    raise BadCell(text, "is not a number; correct it, or leave the cell empty if it is missing")


def to_seconds(texts: Array, form: str | None) -> Array:
    """Dates or times of day, none of them missing, as seconds. One with no zone counts as UTC."""
    import pandas as pd

    clean = pd.Series(texts, dtype=object).str.strip()
    if form is not None:
        seconds = _parse(clean, form)
        if np.isnan(seconds).any():
            raise BadCell(texts[np.isnan(seconds).argmax()], f"does not fit time_format {form!r}")
        return seconds
    if re.match(r"\d{4}-", clean[0]) and not np.isnan(seconds := _parse(clean, "ISO8601")).any():
        return seconds
    if clean.str.fullmatch(r"\d+:\d\d(:\d\d(\.\d+)?)?").all():
        spans = pd.to_timedelta(clean.where(clean.str.count(":") == 2, clean + ":00"))
        return np.array(spans.dt.total_seconds())
    # Spreadsheets write years in two digits, which pandas does not recognise.
    clean = clean.str.replace(r"^(\d\d?[./]\d\d?[./])(\d\d)\b", r"\g<1>20\2", regex=True)
    # No country puts the month first between points.
    orders = (True,) if re.match(r"\d\d?\.\d\d?\.", clean[0]) else (True, False)
    readings = [_parse_in_order(clean, day_first) for day_first in orders]
    whole = [seconds for seconds in readings if not np.isnan(seconds).any()]
    if not whole:
        best = min(readings, key=lambda seconds: np.isnan(seconds).sum())
        raise BadCell(
            texts[np.isnan(best).argmax()],
            "is not a date like the others; correct it, or set time_format, such as '%d/%m/%Y'",
        )
    if (differ := whole[0] != whole[-1]).any():
        raise BadCell(
            texts[differ.argmax()],
            "may have the day or the month first; set time_format, such as '%d/%m/%Y %H:%M'",
        )
    return whole[0]


def _parse_in_order(texts: Any, day_first: bool) -> Array:
    """A column may mix forms, as when midnight has no time, but not orders of day and month."""
    from pandas.tseries.api import guess_datetime_format

    seconds = np.full(len(texts), np.nan)
    for _ in range(_MOST_DATE_FORMS):
        if not (left := np.isnan(seconds)).any():
            break
        text = texts[left.argmax()]
        with warnings.catch_warnings(action="ignore"):
            form = guess_datetime_format(text, dayfirst=day_first and not text[:4].isdigit())
        if form is None or (form.startswith("%m" if day_first else "%d") and "%m" in form):
            break
        seconds[left] = _parse(texts[left], form)
    return seconds


def _parse(texts: Any, form: str) -> Array:
    import pandas as pd

    try:
        times = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
        return np.array((times - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
    except (ValueError, re.error) as error:
        raise BadCell(texts.iloc[0], f"cannot be read with {form!r}: {error}") from None
