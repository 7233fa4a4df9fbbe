"""Trials of machine settings, and the laboratory's results for reels."""

import re
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field

from formwatch.core.names import Name
from formwatch.outputs.rest.access import Anyone, Operator
from formwatch.outputs.rest.context import Body, CameraName, Id, Parameters, Running
from formwatch.outputs.trial_report import REPORT_POLICY, render_html, render_json
from formwatch.runtime.machine import Code
from formwatch.storage.comparison import QUANTITIES
from formwatch.storage.lab_values import LabComparison, LabValue
from formwatch.storage.trial_results import TrialResult
from formwatch.storage.trial_runs import TrialRun

router = APIRouter(tags=["trials"])

_NUMBER = re.compile(r"(?<![\w.,])[-+]?(?:[0-9]+(?:[.,][0-9]+)?|\.[0-9]+)")
_Property: Any = Literal[tuple(QUANTITIES)]
Number = Annotated[float, Field(gt=-1e12, lt=1e12)]


class RunRequest(Body):
    trial: Name = Field(examples=["headbox"])
    label: Name = Field(examples=["J/W 1.000"])
    value: Number | None = Field(
        None, description="By default, the label's only number, if it has one."
    )
    settling_s: float | None = Field(None, ge=0, le=7200, description="By default, the machine's.")


class ReportQuery(Parameters):
    trial: Name
    format: Literal["json", "html"] = "json"


class LabValueRequest(Body):
    reel: Code = Field(examples=[1742])
    value: Number = Field(examples=[0.62])
    name: Name = Field("formation", description="What the laboratory measured.")


@router.get("/trials/runs")
async def list_runs(service: Running, trial: Name | None = None) -> list[TrialRun]:
    return await service.runs.all(trial)


@router.post("/trials/runs", status_code=201)
async def start_run(service: Running, body: RunRequest, user: Operator) -> TrialRun:
    """Record that a setting is in force from now. A label may be run more than once."""
    value, numbers = body.value, _NUMBER.findall(body.label.replace("−", "-"))
    if value is None and len(numbers) == 1:
        value = float(numbers[0].replace(",", "."))
    return await service.runs.start(body.trial, body.label, value, body.settling_s, user.name)


@router.post("/trials/runs/stop")
async def stop_run(service: Running, user: Operator) -> TrialRun:
    """End the running setting, and keep a picture from each camera. Do this before changing it."""
    return await service.runs.stop(user.name)


@router.delete("/trials/runs/{id:int}")
async def delete_run(service: Running, id: Id, user: Operator) -> TrialRun:
    return await service.runs.delete(id, user.name)


@router.get(
    "/cameras/{camera}/trial-report",
    responses={200: {"model": TrialResult, "content": {"text/html": {}}}},
)
async def get_trial_report(
    service: Running, camera: CameraName, query: Annotated[ReportQuery, Query()]
) -> Response:
    """Which setting gave the best formation. As HTML, it is a printable report with pictures."""
    if query.format == "json":
        content = await service.runs.report(query.trial, camera, render_json)
        return Response(content, media_type="application/json")
    units = {name: variable.unit for name, variable in service.config.process.items()}
    render = partial(render_html, camera, service.config.cameras[camera].source != "camera", units)
    content = await service.runs.report(query.trial, camera, render)
    return Response(content, 200, {"Content-Security-Policy": REPORT_POLICY}, "text/html")


@router.get("/lab-values")
async def list_lab_values(service: Running) -> list[LabValue]:
    """The latest 2,000, the newest first."""
    return await service.lab_values.all()


@router.post("/lab-values", status_code=201)
async def add_lab_value(service: Running, body: LabValueRequest, user: Anyone) -> LabValue:
    """Enter a result for the latest reel of this number. It replaces one of that name."""
    return await service.lab_values.add(str(body.reel), body.name, body.value, user.name)


@router.delete("/lab-values/{id}")
async def delete_lab_value(service: Running, id: Id, user: Operator) -> LabValue:
    return await service.lab_values.delete(id, user.name)


@router.get("/cameras/{camera}/lab-comparison")
async def compare_with_lab(
    service: Running,
    camera: CameraName,
    name: Name = "formation",
    value: _Property = "formation_index",
) -> LabComparison:
    """The laboratory's results against each reel's mean of one of our values, for each grade."""
    return await service.lab_values.compare(camera, name, value)
