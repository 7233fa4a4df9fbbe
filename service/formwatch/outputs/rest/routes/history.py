"""The past: trends, the journal, reel reports and events, as JSON, CSV or xlsx."""

from dataclasses import fields
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field, create_model

from formwatch.catalog import DETAILS, EVENT_TYPES
from formwatch.core.events import EventType
from formwatch.core.names import Name
from formwatch.core.signals import Detail
from formwatch.errors import UsageError
from formwatch.outputs.rest.context import (
    DAY_S,
    JPEG,
    CameraName,
    Id,
    Period,
    Running,
    jpeg_response,
)
from formwatch.outputs.rest.listings import MEDIA_TYPES, Format, encoder
from formwatch.outputs.rest.schemas import fields_of
from formwatch.storage.journal import SUBJECTS, Entry
from formwatch.storage.reels import ReelReport
from formwatch.storage.series import STORED
from formwatch.storage.trends import trend_columns

router = APIRouter(tags=["history"])

_HOUR_S = 3600
_StoredName: Any = Literal[tuple(STORED)]
_Subject: Any = Literal[SUBJECTS]
_POINT_FIELDS: Any = dict.fromkeys(trend_columns(), (float | None, None)) | fields_of(
    STORED.values()
)
_POINT: Any = create_model("Point", time=datetime, step_s=int, simulated=bool, **_POINT_FIELDS)


class Listing(Period):
    format: Format = "json"

    def response(self, content: bytes) -> Response:
        return Response(content, media_type=MEDIA_TYPES[self.format])


class TrendQuery(Listing):
    reel: Name | None = Field(None, description="The latest reel of this number, as the period.")
    points: int = Field(default=1000, ge=1, le=DAY_S)
    value: list[_StoredName] = Field([], description="The values wanted. By default, all.")
    exact: bool = Field(
        False, description="Shorten the first and the last step to the period, as for a reel."
    )


class ProcessQuery(Listing):
    points: int = Field(default=1000, ge=1, le=DAY_S)
    value: list[Name] = Field([], description="The variables wanted. By default, all.")


class CameraListing(Listing):
    camera: Name | None = None
    limit: int = Field(default=500, ge=1, le=10_000)


class JournalQuery(CameraListing):
    subject: _Subject | None = None
    action: Name | None = None


class ReelQuery(CameraListing):
    reel: Name | None = None


class DetailQuery(Period):
    points: int = Field(default=120, ge=1, le=1000)


def _described(item: Any) -> dict[int | str, dict[str, Any]]:
    return {200: {"model": list[item], "content": {kind: {} for kind in MEDIA_TYPES.values()}}}


@router.get("/cameras/{camera}/history", responses=_described(_POINT))
async def get_trend(
    service: Running, camera: CameraName, query: Annotated[TrendQuery, Query()]
) -> Response:
    """Readings over a period, by default the last hour, or a reel, in about `points` steps."""
    if query.reel and (query.start or query.end or query.last_s):
        raise UsageError("give a reel or a period, not both")
    history, period, names = service.history, query.span(_HOUR_S), query.value or list(STORED)
    if query.reel:
        period = await history.period_of_reel(camera, query.reel)
    encode = encoder(query.format, ["time", "step_s", *trend_columns(names), "simulated"])
    exact = query.exact or query.reel is not None
    return query.response(await history.trend(camera, period, query.points, names, encode, exact))


@router.get("/process/history", responses=_described(dict[str, float | datetime | None]))
async def get_process_trend(service: Running, query: Annotated[ProcessQuery, Query()]) -> Response:
    """The process variables over a period, by default the last hour, in about `points` steps."""
    names = query.value or list(service.config.process)
    encode = encoder(query.format, ["time", "step_s", *names])
    period = query.span(_HOUR_S)
    return query.response(await service.history.process_trend(period, query.points, names, encode))


@router.get("/journal", responses=_described(Entry))
async def get_journal(service: Running, query: Annotated[JournalQuery, Query()]) -> Response:
    """Who did what and when, the newest first."""
    encode = encoder(query.format, [key.name for key in fields(Entry)])
    filters = query.camera, query.subject, query.limit, query.action
    return query.response(await service.history.journal(query.open_span(), *filters, encode))


@router.get("/reels", responses=_described(ReelReport))
async def get_reels(service: Running, query: Annotated[ReelQuery, Query()]) -> Response:
    """A report for each reel and camera, the newest first; the reel being wound is not `closed`."""
    encode = encoder(query.format, ReelReport.model_fields)
    filters = query.camera, query.reel, query.limit
    return query.response(await service.history.reels(query.open_span(), *filters, encode))


def _add_event_routes(events: EventType) -> None:
    name = events.name
    place = {"reel": str | None, "reel_m": float | None, "picture": str | None}
    own: Any = place | fields_of(events.fields)
    schema = create_model(name.title(), id=int, time=datetime, camera=str, simulated=bool, **own)

    async def get_events(service: Running, query: Annotated[ReelQuery, Query()]) -> Response:
        encode = encoder(query.format, schema.model_fields)
        filters = query.open_span(), query.camera, query.reel, query.limit
        return query.response(await service.history.events(name, *filters, encode))

    async def get_picture(service: Running, id: Id) -> Response:
        return jpeg_response(await service.history.event_picture(name, id), f"event {id}")

    router.get(
        f"/{name}", name=f"get_{name}", description=events.description, responses=_described(schema)
    )(get_events)
    router.get(
        f"/{name}/{{id}}/picture",
        name=f"get_{name}_picture",
        response_class=Response,
        responses=JPEG,
    )(get_picture)


def _add_detail_history_route(detail: Detail) -> None:
    async def get(
        service: Running, camera: CameraName, query: Annotated[DetailQuery, Query()]
    ) -> Response:
        """The stored results of a period, by default the last hour: the first of each step."""
        asked = camera, query.span(_HOUR_S), query.points, encoder("json")
        return Response(
            await service.history.details(detail.name, *asked), 200, None, MEDIA_TYPES["json"]
        )

    value: Any = detail.type
    schema: Any = create_model(f"Stored{detail.name.title()}", time=datetime, value=value)
    path, name = f"/cameras/{{camera}}/{detail.name}/history", f"get_{detail.name}_history"
    router.get(path, name=name, response_model=list[schema])(get)


for _events in EVENT_TYPES.values():
    _add_event_routes(_events)
for _detail in DETAILS.values():
    if _detail.history_interval_s:
        _add_detail_history_route(_detail)
