"""What the DCS has told us of the paper machine, and what follows from it."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt

from formwatch.config.service import MachineConfig
from formwatch.core.clock import Instant
from formwatch.core.names import DEFAULT_GRADE, Name

Halt = Literal["sheet_break", "stopped"]
Code = Annotated[StrictInt, Field(ge=0, lt=10**15)] | Name


class MachineUpdate(BaseModel):
    """What the DCS writes. Anything left out or null stays as it was."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    grade: Code | None = None
    reel: Code | None = None
    speed_m_min: Annotated[float, Field(ge=0, le=5000, strict=True)] | None = None
    sheet_break: StrictBool | Literal[0, 1] | None = None


@dataclass(frozen=True, slots=True)
class Reel:
    serial: int
    """Ours, because mills reuse their reel numbers."""
    number: int | str
    started: Instant


@dataclass(frozen=True, slots=True)
class Machine:
    grade: str = DEFAULT_GRADE
    reel: Reel | None = None
    speed_m_min: float | None = None
    sheet_break: bool | None = None
    written: Instant | None = None
    link_lost: bool = False
    disturbed: Instant | None = None
    """The last moment of a signalled break, stop or grade change."""

    def halt(self, config: MachineConfig) -> Halt | None:
        """Tell why no paper is being made, if the DCS says that none is."""
        if self.sheet_break:
            return "sheet_break"
        if self.speed_m_min is not None and self.speed_m_min < config.stopped_below_m_min:
            return "stopped"
        return None

    def updated(self, update: MachineUpdate, config: MachineConfig, now: Instant) -> Self:
        grade = self.grade if update.grade is None else str(update.grade)
        reel = self.reel
        if update.reel is not None and (reel is None or str(reel.number) != str(update.reel)):
            reel = Reel(reel.serial + 1 if reel else 1, update.reel, now)
        return type(self)(
            grade=grade,
            reel=reel,
            speed_m_min=self.speed_m_min if update.speed_m_min is None else update.speed_m_min,
            sheet_break=self.sheet_break
            if update.sheet_break is None
            else bool(update.sheet_break),
            written=now,
            disturbed=now if grade != self.grade or self.halt(config) else self.disturbed,
        )

    def aged(self, config: MachineConfig, now: Instant) -> Self:
        """Stop believing a silent DCS, so that a break which it never ended cannot hide alarms."""
        if self.link_lost or self.written is None or now - self.written < config.link_timeout_s:
            return self
        return replace(self, speed_m_min=None, sheet_break=None, link_lost=True)

    def unlinked(self) -> Self:
        """Expect nothing more from the DCS until it writes again."""
        return replace(self, speed_m_min=None, sheet_break=None, written=None, link_lost=False)
