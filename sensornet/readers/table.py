"""A table that has been read, whose complaints name the line and the column."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
lazy import pandas as pd

from sensornet.core.arrays import Array
from sensornet.errors import InputError
from sensornet.readers.cells import BadCell, Missing, as_text, to_numbers
from sensornet.readers.columns import Column, find_column, fold
from sensornet.readers.ids import clean_ids


@dataclass(frozen=True)
class Table:
    """Its methods take a column's index, which `column` finds."""

    header: list[str] | None
    columns: list[Array]
    """Each holds text, perhaps as pandas' categories, or floats, or `datetime64`."""
    lines: Array
    """Each row's line in the file, from 1."""
    is_spaced: bool = False
    """Whether runs of spaces separate the cells, so that an empty one leaves no trace."""
    mark: str | None = None
    """The decimal mark of a column that does not show its own."""
    notes: list[str] = field(default_factory=list)
    """What was left out on reading it."""

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def width(self) -> int:
        return len(self.columns)

    def rows(self, chosen: Array | slice) -> Self:
        columns = [cells[chosen] for cells in self.columns]
        return replace(self, columns=columns, lines=self.lines[chosen])

    def without(self, rows: Array) -> Self:
        return self.rows(np.delete(np.arange(len(self)), rows)) if len(rows) else self

    def empty_rows(self, columns: Iterable[int]) -> Array:
        """The rows that have nothing in any of these columns."""
        # Text is the slowest to test, so it comes when few rows are left.
        first, *rest = sorted((self.columns[n] for n in columns), key=_is_text)
        rows = np.flatnonzero(is_empty(first))
        for cells in rest:
            rows = rows[is_empty(cells[rows])]
        return rows

    def with_first_row_as_header(self) -> Self:
        return replace(self.rows(slice(1, None)), header=self.row(0))

    def column(self, column: Column) -> int:
        return find_column(self.header, self.width, column)

    def name(self, column: int) -> Column:
        """What a user would call it: its heading or, with none, its number."""
        return (self.header[column] if self.header else "") or column + 1

    def matching(self, pattern: str) -> list[int]:
        """The columns whose lower-case names match a regular expression."""
        return [n for n, cell in enumerate(self.header or []) if re.fullmatch(pattern, fold(cell))]

    def unnamed(self) -> list[int]:
        """The columns that the header leaves out, as it does the index that pandas and R write."""
        return self.matching(r"|unnamed: \d+")

    def cell(self, row: int, column: int) -> str:
        return _text(self.columns[column][row])

    def row(self, row: int) -> list[str]:
        return [self.cell(row, column) for column in range(self.width)]

    def distinct(self, column: int) -> tuple[list[str], Array]:
        """The distinct texts in order of appearance, and which of them each row has."""
        found, codes = factorize(self.columns[column])
        return [_text(cell) for cell in found], codes

    def numbers(self, column: int, missing: Missing | None = None, required: bool = False) -> Array:
        """NaN where a value is missing, unless it is `required`."""
        cells, codes = self.columns[column], None
        if cells.dtype != float:
            texts, codes = self.distinct(column)
            cells = np.array(texts, object)
        try:
            values = to_numbers(cells, self.mark, missing)
        except BadCell as bad:
            row = bad.index if codes is None else int((codes == bad.index).argmax())
            raise self.fault(row, column, bad.reason) from None
        values = values if codes is None else values[codes]
        if required and np.isnan(values).any():
            raise self.fault(int(np.isnan(values).argmax()), column, "is no value; give a number")
        return values

    def ids(self, *columns: int) -> tuple[list[str], Array]:
        """The distinct ids in order of appearance, and which each cell has: (row, column)."""
        found = [self.distinct(column) for column in columns]
        for column, (texts, codes) in zip(columns, found, strict=True):
            for index, text in enumerate(texts):
                if not text or re.search(r"[\x00-\x1f\x7f-\x9f]", text):
                    reason = "is no node id; give one line of text or a number"
                    raise self.fault(int((codes == index).argmax()), column, reason)
        names = clean_ids([text for texts, _ in found for text in texts])
        distinct, places = factorize(np.array(names, object))
        starts = np.cumsum([0, *(len(texts) for texts, _ in found)])
        cells = [places[start + codes] for start, (_, codes) in zip(starts, found, strict=False)]
        return distinct.tolist(), np.column_stack(cells)

    def where(self, column: int, values: Sequence[float | str]) -> Array:
        """Whether each row has one of these values, in any letter case."""
        texts, codes = self.distinct(column)
        wanted = {fold(as_text(value)) for value in values}
        numbers = {value for value in values if not isinstance(value, str)}

        def is_wanted(text: str) -> bool:
            is_plain = re.fullmatch(r"-?\d+([.,]\d+)?", text)
            return fold(text) in wanted or bool(
                is_plain and float(text.replace(",", ".")) in numbers
            )

        chosen: Array = np.array([is_wanted(text) for text in texts])[codes]
        return chosen

    def fault(self, row: int, column: int | list[int], reason: str) -> InputError:
        columns = column if isinstance(column, list) else [column]
        names = ", ".join(repr(self.name(place)) for place in columns)
        text = " ".join(self.cell(row, place) for place in columns)[:60]
        shown = repr(text) if text else "an empty cell"
        noun = "columns" if len(columns) > 1 else "column"
        return InputError(f"line {self.lines[row]}, {noun} {names}: {shown} {reason}")


def factorize(cells: Array) -> tuple[Array, Array]:
    """The distinct cells in order of appearance, and which of them each cell is."""
    codes, found = pd.factorize(cells, use_na_sentinel=_is_text(cells))
    return np.asarray(found, object if _is_text(cells) else cells.dtype), codes


def _is_text(cells: Array) -> bool:
    return cells.dtype.kind == "O"


def is_empty(cells: Array) -> Array:
    if _is_text(cells):
        return np.array([not cell.strip() for cell in cells], bool)
    return np.asarray(np.isnan(cells))


def _text(cell: float | str | np.datetime64) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if np.isnan(cell):
        return ""
    return str(cell.astype("M8[us]").item()) if isinstance(cell, np.datetime64) else as_text(cell)
