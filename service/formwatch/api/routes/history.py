"""The past: trends, the journal and reel reports, as JSON or CSV."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from sqlite3 import Connection
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field, create_model
from pydantic_core import to_json, to_jsonable_python

from formwatch.api.context import DAY_S, Camera, Period, Service
from formwatch.errors import UsageError
from formwatch.monitor.monitor import Monitor
from formwatch.monitor.refusals import NotFoundError
from formwatch.spreadsheet import to_csv
from formwatch.storage import journal, reels
from formwatch.storage.trends import POINT_COLUMNS, trend
from formwatch.words import Name

router = APIRouter(tags=["history"])

_HOUR_S = 3600
_POINT_TYPES: dict[str, Any] = dict.fromkeys(POINT_COLUMNS, float | None) | {
    "time": datetime,
    "step_s": int,
    "status": int | None,
    "grade": str | None,
    "reel": str | None,
    "alarm": bool | None,
    "simulated": bool,
}
_POINT: Any = create_model("Point", **_POINT_TYPES)


class Listing(Period):
    format: Literal["json", "csv"] = "json"


class TrendQuery(Listing):
    reel: Name | None = Field(
        default=None, description="The latest reel of this number, as the period."
    )
    points: int = Field(default=1000, ge=1, le=DAY_S)


class CameraListing(Listing):
    camera: Name | None = None
    limit: int = Field(default=500, ge=1, le=10_000)


class JournalQuery(CameraListing):
    subject: journal.Subject | None = None


class ReelQuery(CameraListing):
    reel: Name | None = None


def _described(item: Any) -> dict[int | str, dict[str, Any]]:
    return {200: {"model": list[item], "content": {"text/csv": {}}}}


def _respond(listing: Listing, columns: Sequence[str], rows: Iterable[Any]) -> Response:
    """Encode a row at a time: one long call into pydantic would keep the GIL from the cameras."""
    if listing.format == "csv":
        return Response(to_csv(columns, map(to_jsonable_python, rows)), media_type="text/csv")
    return Response(
        b"[" + b",".join([to_json(row) for row in rows]) + b"]", media_type="application/json"
    )


def _reports(db: Connection, monitor: Monitor, query: ReelQuery) -> list[reels.ReelReport]:
    """List the reel being wound, so far, and then the closed ones."""
    start_s, end_s = query.span()
    reel, now = monitor.machine.reel, monitor.records.clock.now()
    found = []
    if reel and query.reel in (None, str(reel.number)) and reel.started.unix_s <= end_s:
        for name in [query.camera] if query.camera else monitor.stations:
            run = monitor.reel_run(reel, name, now, closed=False)
            found.append(reels.report_reel(db, run, reel.serial, monitor.config.record_name(name)))
    closed = reels.closed_reels(db, start_s, end_s, query.camera, query.reel, query.limit)
    return [*found, *closed][: query.limit]


@router.get("/cameras/{camera}/history", responses=_described(_POINT))
async def get_trend(
    monitor: Service, station: Camera, query: Annotated[TrendQuery, Query()]
) -> Response:
    """Readings over a period, by default the last hour, or a reel, in about `points` steps."""
    if query.reel and (query.start or query.end or query.last_s):
        raise UsageError("give a reel or a period, not both")
    mark = {"simulated": station.pipeline.camera.simulated}

    def answer(db: Connection) -> Response:
        period = query.span(_HOUR_S)
        if query.reel:
            found = _reports(db, monitor, ReelQuery(camera=station.name, reel=query.reel, limit=1))
            if not found:
                raise NotFoundError(f"no reel {query.reel!r} in the history of {station.name}")
            period = found[0].start.timestamp(), found[0].end.timestamp()
        points = trend(db, monitor.config.record_name(station.name), *period, query.points)
        return _respond(query, list(_POINT_TYPES), (point | mark for point in points))

    return await asyncio.to_thread(monitor.records.history.run, answer)


@router.get("/journal", responses=_described(journal.Entry))
async def get_journal(monitor: Service, query: Annotated[JournalQuery, Query()]) -> Response:
    """Who did what and when, the newest first."""

    def answer(db: Connection) -> Response:
        found = journal.entries(db, *query.span(), query.camera, query.subject, query.limit)
        return _respond(query, [key.name for key in fields(journal.Entry)], found)

    return await asyncio.to_thread(monitor.records.history.run, answer)


@router.get("/reels", responses=_described(reels.ReelReport))
async def get_reels(monitor: Service, query: Annotated[ReelQuery, Query()]) -> Response:
    """A report for each reel and camera, the newest first; the reel being wound is not `closed`."""
    if query.camera:
        monitor.station(query.camera)

    def answer(db: Connection) -> Response:
        columns = [key.name for key in fields(reels.ReelReport)]
        return _respond(query, columns, _reports(db, monitor, query))

    return await asyncio.to_thread(monitor.records.history.run, answer)
