"""The state of the paper machine, as the DCS writes it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
)

from formwatch.config.service import MachineConfig
from formwatch.core.clock import Instant
from formwatch.core.names import DEFAULT_GRADE, Name
from formwatch.runtime.snapshot import MachineView, ProcessValue

Halt = Literal["sheet_break", "stopped"]

_MIN_SPEED_M_MIN, _MAX_SPEED_M_MIN = -5, 5000
_FORGOTTEN_WHEN_OLD = ("speed_m_min", "sheet_break")


def _unpadded(value: object) -> object:
    """A PLC's text has a fixed length: it ends at the first NUL, or is filled with spaces."""
    return value.partition("\0")[0].strip() if isinstance(value, str) else value


def _as_code(value: object) -> object:
    value = _unpadded(value)
    if value == "":
        raise ValueError("it is empty; leave it out to keep the present one")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_reel(value: object) -> object:
    """A PLC that has only floats writes reel 1742 as 1742.0, also in text."""
    text = _unpadded(value)
    return float(text) if isinstance(text, str) and re.fullmatch(r"[0-9]+\.0+", text) else value


def _as_number(value: object) -> object:
    """Accept a number that is written as text."""
    if isinstance(value := _unpadded(value), str):
        with suppress(ValueError):
            return float(value)
    return value


def _as_speed(value: object) -> object:
    """A drive that stands still reports a little above or below zero."""
    value = _as_number(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    if not _MIN_SPEED_M_MIN <= value <= _MAX_SPEED_M_MIN:
        raise ValueError(
            f"it must be a number from {_MIN_SPEED_M_MIN} to {_MAX_SPEED_M_MIN}; "
            "leave it out while it is not known"
        )
    return max(value, 0.0)


def _as_process_value(value: object) -> object:
    return float(value) if isinstance(value, bool) else _as_number(value)


def _as_flag(value: object) -> object:
    value = _as_number(value)
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.lower(), value)
    return bool(value) if value in (0, 1) else value


Code = Annotated[Name | Annotated[StrictInt, Field(ge=0, lt=10**15)], BeforeValidator(_as_code)]
Speed = Annotated[
    float, Field(ge=_MIN_SPEED_M_MIN, le=_MAX_SPEED_M_MIN, strict=True), BeforeValidator(_as_speed)
]


class MachineUpdate(BaseModel):
    """What the DCS writes. A field that is left out or null stays as it was."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        json_schema_extra={
            "examples": [{"grade": "K80", "reel": 1742, "speed_m_min": 812.5, "sheet_break": False}]
        },
    )

    grade: Code | None = None
    reel: Annotated[Code, BeforeValidator(_as_reel)] | None = None
    speed_m_min: Speed | None = None
    sheet_break: Annotated[StrictBool | Literal[0, 1], BeforeValidator(_as_flag)] | None = None
    process: dict[str, Annotated[StrictFloat, BeforeValidator(_as_process_value)] | None] = Field(
        default_factory=dict, description="Process variables that the configuration declares."
    )


@dataclass(frozen=True, slots=True)
class Reel:
    serial: int
    """Our own number, because mills reuse theirs."""
    number: int | str
    started: Instant


@dataclass(frozen=True, slots=True)
class Machine:
    grade: str = DEFAULT_GRADE
    reel: Reel | None = None
    speed_m_min: float | None = None
    sheet_break: bool | None = None
    written: Instant | None = None
    field_written: dict[str, Instant] = field(default_factory=dict)
    link_lost: bool = False
    speed_is_wrong: bool = False
    """The DCS says stopped, but the cameras have long seen running paper."""
    disturbed: Instant | None = None
    """The last moment of a signalled break, stop or grade change."""

    @property
    def trusted_speed_m_min(self) -> float | None:
        return None if self.speed_is_wrong else self.speed_m_min

    def says_stopped(self, config: MachineConfig) -> bool:
        return self.speed_m_min is not None and self.speed_m_min < config.stopped_below_m_min

    def halt(self, config: MachineConfig) -> Halt | None:
        """Return why no paper is being made, if the DCS says that none is."""
        if self.sheet_break:
            return "sheet_break"
        return "stopped" if self.says_stopped(config) and not self.speed_is_wrong else None

    def updated(self, update: MachineUpdate, config: MachineConfig, now: Instant) -> Self:
        given: dict[str, Any] = update.model_dump(exclude={"process"}, exclude_none=True)
        field_written = self.field_written | dict.fromkeys(given, now)
        grade, reel = str(given.pop("grade", self.grade)), self.reel
        number = given.pop("reel", None)
        if number is not None and (reel is None or str(reel.number) != str(number)):
            reel = Reel(reel.serial + 1 if reel else 1, number, now)
        return replace(
            self,
            **given,
            grade=grade,
            reel=reel,
            written=now,
            field_written=field_written,
            link_lost=False,
            disturbed=now if grade != self.grade or self.halt(config) else self.disturbed,
        )

    def aged(self, config: MachineConfig, listening_s: float, now: Instant) -> Self:
        """Forget old fields, so that a break which the DCS never ended cannot hide alarms.

        A field of unknown age is old. The DCS is blamed only for silence within `listening_s`,
        the time since the service started or resumed, unless the link was lost before that.
        """
        old: dict[str, Any] = {
            name: None
            for name in _FORGOTTEN_WHEN_OLD
            if name not in self.field_written
            or now - self.field_written[name] >= config.link_timeout_s
        }
        silent = self.written is not None and now - self.written >= config.link_timeout_s
        lost = silent and (self.link_lost or listening_s >= config.link_timeout_s)
        disturbed = now if self.halt(config) else self.disturbed
        return replace(self, **old, link_lost=lost, disturbed=disturbed)

    def unlinked(self) -> Self:
        """Expect nothing more from the DCS until it writes again."""
        return replace(self, speed_m_min=None, sheet_break=None, written=None, field_written={})

    def view(self, process: dict[str, ProcessValue], now: Instant) -> MachineView:
        return MachineView(
            self.grade,
            self.reel.number if self.reel else None,
            self.speed_m_min,
            self.sheet_break,
            self.written.utc if self.written else None,
            round(now - self.written, 3) if self.written else None,
            self.link_lost,
            {name: round(now - written, 3) for name, written in self.field_written.items()},
            process,
        )
