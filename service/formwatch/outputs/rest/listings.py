"""Rows of history as JSON, CSV or an Excel workbook."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal

from pydantic import TypeAdapter
from pydantic_core import to_json, to_jsonable_python

from formwatch.spreadsheet import to_csv, to_xlsx

Format = Literal["json", "csv", "xlsx"]
MEDIA_TYPES = {
    "json": "application/json",
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_ANY: TypeAdapter[Any] = TypeAdapter(Any)


def encoder(form: Format, columns: Iterable[str] = ()) -> Callable[[Iterable[Any]], bytes]:
    """Return a function that encodes rows, and that can be sent to another process."""
    return partial(_encode, form, list(columns))


def _encode(form: Format, columns: Sequence[str], rows: Iterable[Any]) -> bytes:
    """Encode a row at a time: one long call into pydantic would keep the GIL from the cameras."""
    if form == "xlsx":
        return to_xlsx(columns, map(_ANY.dump_python, rows))
    if form == "csv":
        return to_csv(columns, map(to_jsonable_python, rows)).encode()
    return b"[" + b",".join([to_json(row) for row in rows]) + b"]"
