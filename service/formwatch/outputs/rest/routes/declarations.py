"""What the service declares: its values, and its kinds of alarm."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

from fastapi import APIRouter

from formwatch.catalog import RULES, SIGNALS
from formwatch.core.alarm_rules import AlarmRule
from formwatch.core.signals import Aggregation, Requirement
from formwatch.outputs.prometheus import metric_of
from formwatch.outputs.rest.context import Running

router = APIRouter(tags=["declarations"])

_TYPE_NAMES = {float: "number", int: "integer", bool: "boolean", str: "string"}


@dataclass(frozen=True, slots=True)
class SignalView:
    name: str
    label: str
    unit: str
    description: str
    type: str
    aggregation: Aggregation
    requires: Requirement
    metric: str | None
    modbus_register: int | None
    range: tuple[float, float] | None
    limit: str | None
    paper_property: bool


@router.get("/signals")
async def list_signals() -> list[SignalView]:
    """Every value of a camera. Those whose `aggregation` is not `none` have a history."""
    views = []
    for signal in SIGNALS.values():
        metric = metric_of(signal)
        shown: dict[str, Any] = asdict(signal) | {"type": _TYPE_NAMES[signal.type]}
        shown["metric"] = f"formwatch_{metric.name}" if metric else None
        views.append(SignalView(*(shown[key.name] for key in fields(SignalView))))
    return views


@router.get("/alarm-kinds")
async def list_alarm_kinds(service: Running) -> list[AlarmRule]:
    """Every kind of alarm, with its configured priority, its advice and its default delays."""
    priorities = service.config.priorities
    return [replace(r, priority=priorities.get(r.kind, r.priority)) for r in RULES.values()]
