"""Has pandas read the rows of delimited text, once its layout is known."""

import io
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from sensornet.core.arrays import Array
from sensornet.errors import InputError
from sensornet.readers.columns import Column, fold
from sensornet.readers.lines import COMMENT, SPACES
from sensornet.readers.table import Table, is_empty
from sensornet.readers.table_layout import TableLayout

_COMMENT_LINE = re.compile(rf"\n[ \t]*(?:{COMMENT.pattern}|[#%]+[,;|]).*")
_UTC_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+Z?")
_MOST_REPEATED_HEADINGS = 6
_SAMPLE_LETTERS = 2**16


class Expected(NamedTuple):
    """What the columns hold. Numbers and dates are read several times faster than text."""

    text: Sequence[Column] | None = None
    """The columns that must stay text. By default all do."""
    labels: Sequence[Column] = ()
    """Those of the texts that repeat a few values, such as ids."""
    times: Sequence[Column] = ()
    """The columns that may be read as dates, if they are in ISO 8601."""


class _Body(NamedTuple):
    """A stretch of a text. Copying it out would take a fifth of the time of reading it."""

    text: str
    start: int
    end: int

    @property
    def sample(self) -> str:
        return self.text[self.start : min(self.end, self.start + _SAMPLE_LETTERS)]

    def has(self, part: str) -> bool:
        return self.text.find(part, self.start, self.end) >= 0


class _BodyFile(io.TextIOBase):
    def __init__(self, top: str, body: _Body) -> None:
        self._top, self._body, self._place = io.StringIO(top), body, body.start

    def read(self, size: int | None = -1, /) -> str:
        if top := self._top.read(size):
            return top
        start, end = self._place, self._body.end
        self._place = end if size is None or size < 0 else min(start + size, end)
        return self._body.text[start : self._place]


def read_delimited(
    whole: str, layout: TableLayout, expected: Expected, missing: frozenset[str]
) -> Table:
    body = _body(whole, layout)
    is_spaced = layout.separator == SPACES and not _keeps_empty_cells(body, layout.width)
    columns = _read_columns(body, layout, is_spaced, expected, missing)
    lines = np.arange(layout.start + 1, layout.start + 1 + len(columns[0]))
    for spare in columns[layout.width :]:
        if not (empty := is_empty(spare)).all():
            raise _too_wide(int(lines[empty.argmin()]), layout)
    table = Table(
        layout.header, columns[: layout.width], lines, is_spaced, layout.mark, layout.notes
    )
    table = table.without(table.empty_rows(range(table.width)))
    if not len(table):
        raise InputError("has a header but no rows")
    return table


def _body(whole: str, layout: TableLayout) -> _Body:
    """The rows. Other lines among them are left empty, to keep the numbering."""
    start, above = 0, []
    for _ in range(layout.start):
        above.append(whole[start : whole.index("\n", start)])
        start += len(above[-1]) + 1
    body = _Body(whole, start, layout.end)
    # A logger that restarts writes its headings again, and so do files that were joined.
    headings = [line for line in above[-_MOST_REPEATED_HEADINGS:] if any(map(str.isalpha, line))]
    if not any(map(body.has, [*"#%`", *headings])):
        return body
    text = _COMMENT_LINE.sub("\n", f"\n{whole[start : layout.end]}\n")
    for line in headings:
        text = re.sub(rf"\n{re.escape(line)}(?=\n)", "\n", text)
    return _Body(text, 1, len(text))


def _keeps_empty_cells(body: _Body, width: int) -> bool:
    """Whether each row has exactly one space for each separator, even beside an empty cell."""
    other_row = re.compile(rf"(?m)^(?!(?:\S* ){{{width - 1}}}\S*$).")
    has_gaps = any(map(body.has, ["  ", " \n"])) or body.text.endswith(" ", 0, body.end)
    return has_gaps and not other_row.search(*body)


def _read_columns(
    body: _Body, layout: TableLayout, is_spaced: bool, expected: Expected, missing: frozenset[str]
) -> list[Array]:
    """With at least one column more than the table should have."""
    separator, sample = layout.separator, body.sample
    # Rows of bare separators may be wider than the table.
    spare = max(line.count(separator) for line in sample.split("\n")) + 1 - layout.width
    places = range(layout.width + (1 if is_spaced else max(1, spare)))
    texts = range(layout.width) if expected.text is None else _places_of(expected.text, layout)
    labels = _places_of(expected.labels, layout) - _places_of(expected.times, layout)
    dates = [
        place
        for place in _places_of(expected.times, layout)
        if place not in texts and _UTC_TIME.fullmatch("".join(layout.first_row[place:][:1]))
    ]
    spellings = [*{case(word) for word in missing for case in (str, str.upper, str.title)}, "NaN"]
    # A word must tell a row of missing values from an empty line and, between spaces, a short one.
    inner = range(1, layout.width - 1 if is_spaced else layout.width)
    gaps = {place: spellings if place in inner else [""] for place in places}
    frame = _read_csv(
        body,
        layout,
        names=list(places),
        sep=r"\s+" if is_spaced else separator,
        dtype={place: "category" if place in labels else object for place in texts},
        parse_dates=dates,
        na_values={place: gaps[place] for place in places if place not in texts},
        decimal="," if layout.mark == "," and separator != "," else ".",
        # It is slow, and only a quotation mark after the spaces needs it.
        skipinitialspace=separator != SPACES and body.has('"'),
    )
    return [_cells(frame[place], place in texts)[1:] for place in places]


def _read_csv(body: _Body, layout: TableLayout, names: list[int], **options: Any) -> Any:
    """The frame starts with an empty row, which keeps pandas from seeing an index."""

    def read(in_pieces: bool) -> Any:
        return pd.read_csv(
            _BodyFile(layout.separator.join(map(str, names)) + "\n\n", body),
            header=0,
            names=names,
            date_format="ISO8601",
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=in_pieces,
            **options,
        )

    try:
        try:
            with warnings.catch_warnings(action="error", category=pd.errors.DtypeWarning):
                return read(in_pieces=True)
        except pd.errors.DtypeWarning:
            # Pieces are faster, but a column came out as numbers in one and as text in another.
            return read(in_pieces=False)
    except pd.errors.ParserError as error:
        if line := re.search(r"fields in line (\d+)", str(error)):
            raise _too_wide(int(line[1]) + layout.start - 2, layout) from None
        raise InputError("has a quotation mark that is never closed; remove it") from None


def _places_of(columns: Sequence[Column], layout: TableLayout) -> set[int]:
    """Of those that the table has."""
    names = {fold(column) for column in columns if isinstance(column, str)}
    named = {place for place, cell in enumerate(layout.header or []) if fold(cell) in names}
    return named | {place for place in range(layout.width) if place + 1 in columns}


def _cells(series: Any, is_text: bool) -> Any:
    if is_text:
        return series.array if series.dtype == "category" else np.asarray(series, object)
    if series.dtype.kind in "iuf":
        return np.asarray(series, float)
    if series.dtype.kind == "M":
        return np.asarray(series.dt.tz_localize(None))
    return np.asarray(series.astype("string").to_numpy(object, na_value=""))


def _too_wide(line: int, layout: TableLayout) -> InputError:
    kind = {",": "a comma, as decimal commas do,", SPACES: "a space"}.get(layout.separator)
    return InputError(
        f"line {line} has more than the table's {layout.width} columns; put a value that holds "
        f"{kind or 'the separator'} in quotes"
    )
