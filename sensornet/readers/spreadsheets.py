"""A sheet of an .xlsx workbook, as tab-separated text with a line for each of its rows."""

import csv
import io
import warnings
from datetime import timedelta
from itertools import islice
from typing import Any

lazy import openpyxl

from sensornet.errors import InputError, listed, suggest

_SAMPLE_ROWS = 1000


def sheet_as_text(content: bytes, sheet: str | int | None) -> str:
    """`sheet` is a name or a number from 1. It may be left out if only one sheet has cells."""
    try:
        # It warns of styles and extensions, which hold no readings.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheets = {page.title: page for page in book.worksheets}
            for page in sheets.values():
                # Some programs record a wrong size.
                page.reset_dimensions()
            sizes = {name: _filled_cells(page) for name, page in sheets.items()}
            # The fullest is the likeliest to hold the table.
            filled = sorted(filter(sizes.get, sizes), key=sizes.__getitem__, reverse=True)
            rows = list(sheets[_chosen(list(sheets), filled, sheet)].values)
    except InputError:
        raise
    except Exception:  # The reader raises errors of many kinds.
        raise InputError(
            "is an archive or a damaged workbook; unpack it, or save the table as CSV or .xlsx"
        ) from None
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_text, row) for row in rows)
    return text.getvalue()


def _filled_cells(sheet: Any) -> int:
    return sum(cell is not None for row in islice(sheet.values, _SAMPLE_ROWS) for cell in row)


def _chosen(names: list[str], filled: list[str], sheet: str | int | None) -> str:
    if sheet is None and len(filled) > 1:
        raise InputError(
            f"has the sheets {listed(filled)}; name one, such as sheet = {filled[0]!r}"
        )
    if sheet is None:
        return (filled or names)[0]
    for number, name in enumerate(names, 1):
        if sheet == number or str(sheet).casefold() == name.casefold():
            return name
    raise InputError(f"has no sheet {sheet!r}; {suggest(sheet, names)}")


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return "" if value is None else " ".join(str(value).split())
