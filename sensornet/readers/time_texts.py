"""What the text of a date or a time of day may mean, in seconds. NaN is where it cannot."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import product

import numpy as np
lazy import pandas as pd

from sensornet.core.arrays import Array

HOUR, DAY = 3600, 86400
DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d"
DATE_ORDERS = (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)

_ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "bst": 1,
    "wet": 0,
    "west": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "jst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}
CLOCK_WORDS = frozenset({"am", "pm", *_ZONES})
"""What may follow a time of day."""
_HALF = r"\s*(?P<half>[ap])(?:\.?\s?m)?\b\.?"
_ZONE = (
    rf"(?:\s*(?P<zone>{'|'.join(_ZONES)})\b)?"
    r"(?:\s*(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?)?"
)
_CLOCK = re.compile(
    r"(?P<hour>\d+)(?:(?P<mark>[:.h -])(?P<minute>\d\d|(?<=[: ])\d)"
    rf"(?:(?P=mark)(?P<second>\d\d?(?:[.,:]\d+)?))?)?(?:{_HALF})?{_ZONE}",
    re.IGNORECASE,
)
_COMPACT_CLOCK = re.compile(r"^(\d\d?)(\d\d)(\d\d)?(?![\d:])")
_CLOCK_WITHIN = re.compile(
    r"(?:(?<!\d)\d{1,3}(?::[\d:]*\d(?:[.,]\d+)?|(?=\s*[ap]\.?m\b))|(?<=\d )\d\d?(?:\.\d\d){1,2})"
    rf"(?:{_HALF})?{_ZONE}",
    re.IGNORECASE,
)
_NUMERIC_DATE = re.compile(r"\d{1,4}([-/. ]+)\d\d?\1\d{1,4}(?![\d:])|(?:19|20)\d{6}")
# The last are the Chinese and Japanese signs for year, month and day.
_IDLE_WORD = re.compile(
    r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of|t|st|nd|rd|th|[\u5e74\u6708\u65e5]"
)
_SPAN = re.compile(r"(.*?(?<![\d:])(\d\d?:\d\d)) ?[-\u2013] ?(\d\d?:\d\d)")
_WIDEST_ZONE = 14 * HOUR


def parse(texts: Iterable[str], form: str) -> Array:
    """By a `strptime` format, or "ISO8601". A time with no zone counts as UTC."""
    year, form = with_year(form)
    texts = [year + text for text in texts] if year else texts
    times = pd.to_datetime(pd.Index(texts, object), format=form, errors="coerce", utc=True)
    return seconds_of(times.tz_localize(None).to_numpy())


def with_year(form: str) -> tuple[str, str]:
    """What to put before a text, and its format: `strptime` takes no day without a year."""
    if re.search("%[de]", form) and not re.search("%[YyGcxFD]", form):
        return "2000 ", f"%Y {form}"
    return "", form


def seconds_of(dates: Array) -> Array:
    return np.asarray((dates - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def split_date_and_clock(text: str) -> tuple[str, str]:
    """Either may be empty."""
    # JavaScript names the zone again after its offset.
    text = re.sub(r"(?<=[-+]\d{4}) \(.*\)$", "", text) if text.endswith(")") else text
    if date := _NUMERIC_DATE.match(text):
        return date[0], text[date.end() :].lstrip(" Tt_,.:-")
    if clock := _CLOCK_WITHIN.search(text):
        return f"{text[: clock.start()]} {text[clock.end() :]}".strip(), clock[0]
    return text, ""


def starts_of_spans(texts: Array) -> Array:
    """`08:00-09:00` looks like a time and its zone, but in spans both parts move on together."""
    if not _SPAN.fullmatch(texts[0].strip()):
        return texts
    spans = [span for text in texts if (span := _SPAN.fullmatch(text.strip()))]
    ends = {(span[2], span[3]) for span in spans}
    lengths = Counter((clock_seconds(end) - clock_seconds(start)) % DAY for start, end in ends)
    # A change of the clocks makes one span longer.
    are_spans = len(spans) == len(texts) and max(lengths.values()) > max(1, 0.9 * len(ends))
    return np.array([span[1] for span in spans], object) if are_spans else texts


def dates_in_order(dates: Iterable[str], order: str) -> Array:
    """`order` is a format, of which only the order of the day, the month and the year counts."""
    spellings = {"d": ["%d"], "m": ["%m", "%b"], "y": ["%Y", "%y"]}
    letters = re.findall("%([dmy])", order.lower().replace("%b", "%m"))
    forms = [" ".join(form) for form in product(*(spellings[letter] for letter in letters))]
    if letters[0] == "y":
        forms += ["%Y%m%d", "%b %Y"]
    texts = np.array([_bare(date) for date in dates], object)
    seconds = np.full(len(texts), np.nan)
    for form in forms:
        left = np.isnan(seconds)
        seconds[left] = parse(texts[left], form)
    # pandas would read a compact date that lacks a digit.
    return np.where([text.isdigit() and len(text) != 8 for text in texts], np.nan, seconds)


def is_date(text: str) -> bool:
    """Whether it starts with a date, in any order."""
    date = [split_date_and_clock(text)[0]]
    return any(np.isfinite(dates_in_order(date, form)[0]) for form in DATE_ORDERS)


def _bare(date: str) -> str:
    """`Wed, January 31st, 2024` becomes `jan 31 2024`."""
    parts = re.findall(r"\d+|[^\W\d_]+", date.lower())
    return " ".join(p if p.isdigit() else p[:3] for p in parts if not _IDLE_WORD.fullmatch(p))


def clock_seconds(text: str, latest: float = DAY) -> float:
    """Since midnight in UTC. No text means midnight, which spreadsheets leave out."""
    spelled = _COMPACT_CLOCK.sub(lambda found: ":".join(filter(None, found.groups())), text)
    clock = _CLOCK.fullmatch(spelled.strip() or "0")
    if not clock:
        return np.nan
    hour, minute = int(clock["hour"][:20]), int(clock["minute"] or 0)
    second = float(re.sub("[,:]", ".", clock["second"] or "0"))
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] in "pP" else 0)
    seconds = hour * HOUR + minute * 60 + second
    if minute >= 60 or second >= 61 or seconds > latest:
        return np.nan
    offset = int(clock["zone_hours"] or 0) * HOUR + int(clock["zone_minutes"] or 0) * 60
    if offset > _WIDEST_ZONE:
        return np.nan
    named = _ZONES[(clock["zone"] or "utc").lower()] * HOUR
    return seconds - named - (-offset if clock["sign"] == "-" else offset)
