"""CSV and Excel files that a spreadsheet opens without running any of their text."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from numbers import Real
from typing import Any

from formwatch.errors import UsageError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_MAX_ROWS = 1_048_575  # Excel's limit, less the header
_MAX_SHEET_NAME = 31
_TIME_WIDTH, _MAX_WIDTH = 19, 40

Table = tuple[Sequence[str], Iterable[Mapping[str, Any]]]
"""The names of the columns, and the rows."""


def to_csv(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Write a header and the rows.

    An unknown value is an empty cell. A list of names is joined with commas; other lists are JSON.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def to_xlsx(
    columns: Sequence[str], rows: Iterable[Mapping[str, Any]], sheet: str = "Results"
) -> bytes:
    """Write a workbook of one sheet; see `to_workbook`."""
    return to_workbook({sheet: (columns, rows)})


def to_workbook(sheets: Mapping[str, Table]) -> bytes:
    """Write a sheet for each table.

    Text is never a formula or a link. A `datetime` becomes a time, as the clock of its own zone
    shows it, because Excel has no zones. A list is joined with commas. An unknown value is empty.
    """
    import xlsxwriter  # type: ignore[import-untyped]

    file = io.BytesIO()
    options = {
        "constant_memory": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with xlsxwriter.Workbook(file, options) as book:
        bold, day = book.add_format({"bold": True}), book.add_format({"num_format": "yyyy-mm-dd"})
        for name, (columns, rows) in sheets.items():
            sheet = book.add_worksheet(re.sub(r"[][:*?/\\']", "_", name)[:_MAX_SHEET_NAME])
            sheet.freeze_panes(1, 0)
            widths = [len(column) for column in columns]
            for place, column in enumerate(columns):
                sheet.write_string(0, place, column, bold)
            for number, row in enumerate(rows, 1):
                if number > _MAX_ROWS:
                    raise UsageError(f"Excel holds {_MAX_ROWS:,} rows at most; ask for CSV instead")
                for place, value in enumerate(map(row.get, columns)):
                    if isinstance(value, date):
                        style = None if isinstance(value, datetime) else day
                        sheet.write_datetime(number, place, value, style)
                        widths[place] = max(widths[place], _TIME_WIDTH)
                    elif isinstance(value, Real):
                        if math.isfinite(value):
                            sheet.write(number, place, value)
                    elif text := _text(value):
                        sheet.write_string(number, place, text)
                        widths[place] = max(widths[place], len(text))
            for place, width in enumerate(widths):
                sheet.set_column(place, place, min(max(width, 8), _MAX_WIDTH) + 2)
    return file.getvalue()


def _text(value: Any) -> str:
    """Write a value for a person to read."""
    if isinstance(value, Mapping):
        return ", ".join(f"{name}: {_text(each)}" for name, each in value.items())
    if isinstance(value, list | tuple):
        nested = any(isinstance(each, Mapping | list | tuple) for each in value)
        return ("; " if nested else ", ").join(map(_text, value))
    if isinstance(value, float):
        return f"{value:.6g}"
    return "" if value is None else str(value)


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        value = ", ".join(value)
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
