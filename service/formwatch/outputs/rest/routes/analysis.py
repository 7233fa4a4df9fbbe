"""Why did formation change, and which alarms would other settings have raised?"""

from dataclasses import fields
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import Field, create_model

from formwatch.core.names import Name
from formwatch.formation.settings import ChartSettings
from formwatch.outputs.rest.context import DAY_S, CameraName, Id, Period, Running
from formwatch.storage.backtests import BacktestResult
from formwatch.storage.causes import CauseRanking
from formwatch.storage.series import STORED

router = APIRouter(tags=["analysis"])

_MAX_CAUSES_S = 92 * DAY_S
_MAX_BACKTEST_S = 31 * DAY_S
_Measured: Any = Literal[
    tuple(n for n, s in STORED.items() if s.type is float and s.requires != "nothing")
]
_SETTINGS: dict[str, Any] = {key.name: (float | None, None) for key in fields(ChartSettings)}
_BacktestQuery: Any = create_model(
    "BacktestQuery",
    __base__=Period,
    grade=(Name | None, Field(None, description="By default, the grade being made.")),
    **_SETTINGS,
)


class CauseQuery(Period):
    value: _Measured = "formation_index"


@router.get("/cameras/{camera}/causes")
async def rank_causes(
    service: Running, camera: CameraName, query: Annotated[CauseQuery, Query()]
) -> CauseRanking:
    """The process variables that moved with a value over a period, by default the last 8 hours."""
    return await service.analysis.causes(camera, query.value, query.span(DAY_S / 3, _MAX_CAUSES_S))


@router.get("/alarms/{id}/causes")
async def rank_causes_of_alarm(
    service: Running, id: Id, value: _Measured = "formation_index"
) -> CauseRanking:
    """The same, from an hour before an alarm was raised until five minutes after."""
    return await service.analysis.causes_of_alarm(id, value)


@router.get("/cameras/{camera}/backtest")
async def backtest(
    service: Running, camera: CameraName, query: Annotated[_BacktestQuery, Query()]
) -> BacktestResult:
    """The formation alarms that chart settings would have raised, by default over the last day.

    A setting that is left out has its configured value. Nothing is changed.
    """
    changes = query.model_dump(include=set(_SETTINGS), exclude_none=True)
    period = query.span(DAY_S, _MAX_BACKTEST_S)
    return await service.analysis.backtest(camera, period, query.grade, changes)
