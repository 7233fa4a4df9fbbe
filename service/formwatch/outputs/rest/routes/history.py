"""The past: trends, the journal and reel reports, as JSON or CSV."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from functools import partial
from sqlite3 import Connection
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import Field, create_model

from formwatch.core.names import Name
from formwatch.errors import NotFoundError, UsageError
from formwatch.outputs.rest.context import DAY_S, Camera, Period, Service
from formwatch.outputs.rest.listings import MEDIA_TYPES, Format, encode, encoded_trend
from formwatch.runtime.monitor import Monitor
from formwatch.storage import journal, reels
from formwatch.storage.trends import POINT_COLUMNS

router = APIRouter(tags=["history"])

_HOUR_S = 3600
# More would compete with the cameras for the GIL, and swell the service's memory.
_MAX_POINTS_IN_PROCESS = 4000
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
    format: Format = "json"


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
    return Response(encode(listing.format, columns, rows), media_type=MEDIA_TYPES[listing.format])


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
    history, period = monitor.records.history, query.span(_HOUR_S)
    if query.reel:
        wanted = ReelQuery(camera=station.name, reel=query.reel, limit=1)
        found = await asyncio.to_thread(history.run, _reports, monitor, wanted)
        if not found:
            raise NotFoundError(f"no reel {query.reel!r} in the history of {station.name}")
        period = found[0].start.timestamp(), found[0].end.timestamp()
    camera, simulated = monitor.config.record_name(station.name), station.pipeline.camera.simulated
    work = partial(
        encoded_trend, query.format, history.path, camera, period, query.points, simulated
    )
    if min(query.points, period[1] - period[0]) <= _MAX_POINTS_IN_PROCESS:
        content = await asyncio.to_thread(work)
    else:
        content = await monitor.exporter.run_async(work)
    return Response(content, media_type=MEDIA_TYPES[query.format])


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
