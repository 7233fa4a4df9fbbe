"""Counting the dirt on a posted scan."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from formwatch.dirt.api import scan_record
from formwatch.dirt.model import DirtModel
from formwatch.dirt.settings import CountSettings
from formwatch.errors import UsageError
from formwatch.outputs.rest.access import Anyone
from formwatch.outputs.rest.context import Parameters, Running
from formwatch.outputs.rest.uploads import FILE_BODY, received_file

router = APIRouter(prefix="/dirt", tags=["dirt"])

MAX_AT_ONCE = 4
_DEFAULTS = CountSettings()
_RESULT = {"application/json": {"schema": {"type": "object"}}}


class ScanQuery(Parameters):
    dpi: float | None = Field(default=None, description="By default, what the file states.")
    gamma: Literal["sRGB"] | Annotated[float, Field(ge=0.2, le=5)] | None = Field(
        default=None, description="1 is linear. By default, what the file states or implies."
    )
    bit_depth: int | None = Field(default=None, ge=8, le=16)
    min_area_mm2: float = _DEFAULTS.min_area_mm2
    min_contrast: float = _DEFAULTS.min_contrast
    grammage_g_m2: float | None = None
    class_edges_mm2: list[float] = Field(list(_DEFAULTS.class_edges_mm2), max_length=20)
    exclude: list[Annotated[str, Field(pattern=r"^[0-9]{1,6}(,[0-9]{1,6}){3}$")]] = Field(
        [], max_length=100, description="Regions as left,top,width,height in pixels."
    )

    def settings(self) -> CountSettings:
        boxes = tuple(tuple(map(int, box.split(","))) for box in self.exclude)
        lists: dict[str, Any] = {"exclude": boxes, "class_edges_mm2": tuple(self.class_edges_mm2)}
        try:
            return CountSettings(**self.model_dump(exclude={"gamma", "bit_depth"}) | lists)
        except ValueError as error:
            raise UsageError(str(error)) from error


def _count(path: Path, query: ScanQuery, model: DirtModel | None) -> str:
    record = scan_record(path, query.settings(), model, "the scan", query.gamma, query.bit_depth)
    return json.dumps(record)


@router.post(
    "/count",
    response_class=Response,
    responses={200: {"content": _RESULT}},
    openapi_extra=FILE_BODY,
)
async def count_dirt(
    service: Running, request: Request, query: Annotated[ScanQuery, Query()], _: Anyone
) -> Response:
    """Send the image file itself as the body. The result is that of `formwatch dirt count`."""
    query.settings()  # Wrong settings are refused before the scan is received.
    state = request.app.state
    if state.scan_turns.locked():
        raise HTTPException(429, f"{MAX_AT_ONCE} scans are waiting already", {"Retry-After": "5"})
    async with state.scan_turns, received_file(request, state.uploads) as path:
        result = await service.scanner.run_async(_count, path, query, state.scan_model)
    return Response(result, media_type="application/json")
