"""Printing results as a table, CSV or JSON."""

import json
import sys
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any

import typer

from formwatch.spreadsheet import to_csv

Record = Mapping[str, Any]


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the results.")]


def print_records(
    records: Sequence[Record], output_format: Format, table_columns: Sequence[str] = ()
) -> None:
    """Print on standard output. A table shows only `table_columns`, if those are given."""
    columns = list(dict.fromkeys(name for record in records for name in record))
    if output_format is Format.JSON:
        sys.stdout.write(json.dumps(records, allow_nan=False) + "\n")
    elif output_format is Format.CSV:
        sys.stdout.write(to_csv(columns, records))
    elif records:
        sys.stdout.write(_table(records, table_columns or columns))


def _table(records: Sequence[Record], columns: Sequence[str]) -> str:
    # Rich takes seconds over ten thousand rows, and folds long file names.
    rows = [list(columns), *([_cell(record.get(name)) for name in columns] for record in records)]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in rows)


def _cell(value: Any) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
        case list() | tuple():
            return " ".join(map(_cell, value))
        case _:
            return str(value)
