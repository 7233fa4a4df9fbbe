"""Rows of history as JSON or CSV. Light to import, since another process makes long trends."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_json, to_jsonable_python

from formwatch.spreadsheet import to_csv
from formwatch.storage.database import transaction
from formwatch.storage.trends import POINT_COLUMNS, trend

Format = Literal["json", "csv"]
MEDIA_TYPES = {"json": "application/json", "csv": "text/csv"}


def encode(form: Format, columns: Sequence[str], rows: Iterable[Any]) -> bytes:
    """Encode a row at a time: one long call into pydantic would keep the GIL from the cameras."""
    if form == "csv":
        return to_csv(columns, map(to_jsonable_python, rows)).encode()
    return b"[" + b",".join([to_json(row) for row in rows]) + b"]"


def encoded_trend(
    form: Format,
    path: Path,
    camera: str,
    period: tuple[float, float],
    points: int,
    simulated: bool,
) -> bytes:
    with transaction(path) as db:
        rows = (point | {"simulated": simulated} for point in trend(db, camera, *period, points))
        return encode(form, (*POINT_COLUMNS, "simulated"), rows)
