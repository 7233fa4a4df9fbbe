"""All that the outputs may know: an immutable picture of the service, ten times a second."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from datetime import datetime
from typing import Self

from formwatch.core.clock import Instant
from formwatch.core.names import AlarmKind, Priority, Quality, Status
from formwatch.dirt.tally import Tally
from formwatch.formation.assessment import Assessment
from formwatch.runtime.alarms import Alarm, AlarmState
from formwatch.runtime.machine import Machine
from formwatch.runtime.pipeline import Counts
from formwatch.storage.models import ModelVersion
from formwatch_drivers.frame import Frame

STALLED = "the pipeline has stopped: see the service's log, and restart it"


@dataclass(frozen=True, slots=True, kw_only=True)
class Condition:
    """The part of a reading that always answers."""

    camera: str
    simulated: bool
    status: Status
    state: str
    """The status as a word."""
    heartbeat: int
    time: datetime
    quality: Quality
    reason: str | None
    grade: str
    reel: int | str | None
    alarm: bool | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading(Condition):
    """One camera now. What is not known is null, never the last good value."""

    speed_m_min: float | None = None
    model_version: int | None = None
    t2: float | None = None
    t2_limit: float | None = None
    q: float | None = None
    q_limit: float | None = None
    diagnosis: str | None = None
    formation_class: str | None = None
    formation_index: float | None = None
    reference_index: float | None = None
    index_limit: float | None = None
    floc_size_mm: float | None = None
    anisotropy: float | None = None
    band_0p25_0p5_mm: float | None = None
    band_0p5_1_mm: float | None = None
    band_1_2_mm: float | None = None
    band_2_4_mm: float | None = None
    band_4_8_mm: float | None = None
    band_8_16_mm: float | None = None
    brightness: float | None = None
    dirt_per_m2: float | None = None
    dirt_ppm: float | None = None

    def stalled(self) -> "Reading":
        kept = {key.name: getattr(self, key.name) for key in fields(Condition)}
        return replace(
            Reading(**kept),
            status=Status.STALLED,
            state="stalled",
            quality="bad",
            reason=STALLED,
            alarm=self.alarm or None,
        )


_TEXTS = {
    "camera",
    "state",
    "time",
    "quality",
    "reason",
    "grade",
    "reel",
    "diagnosis",
    "formation_class",
}
NUMBERS = tuple(key.name for key in fields(Reading) if key.name not in _TEXTS)
"""The tags of a reading that are numbers or booleans."""


@dataclass(frozen=True, slots=True)
class CameraView:
    reading: Reading
    counts: Counts
    delivering: bool = False
    assessment: Assessment = Assessment()
    """With only what may be believed."""
    frame: Frame | None = None
    dirt: Tally | None = None
    """Over the last `window_s` seconds."""
    dirt_total: Tally | None = None
    model: ModelVersion | None = None


@dataclass(frozen=True, slots=True)
class AlarmView:
    id: int
    camera: str | None
    simulated: bool
    kind: AlarmKind
    priority: Priority
    state: AlarmState
    active: bool
    since: datetime
    message: str
    acknowledged_by: str | None
    shelved_by: str | None
    shelved_until: datetime | None

    @classmethod
    def of(cls, alarm: Alarm, simulated: bool, now: Instant) -> Self:
        until = (now + (alarm.shelved_until - now)).utc if alarm.shelved_until else None
        return cls(
            alarm.id,
            alarm.camera,
            simulated,
            alarm.kind,
            alarm.priority,
            alarm.state,
            alarm.active,
            alarm.since.utc,
            alarm.message,
            alarm.acknowledged_by,
            alarm.shelved_by,
            until,
        )


@dataclass(frozen=True, slots=True)
class MachineView:
    grade: str
    reel: int | str | None
    speed_m_min: float | None
    sheet_break: bool | None
    updated: datetime | None
    age_s: float | None
    """Since the DCS last wrote; null if it never has."""
    link_lost: bool

    @classmethod
    def of(cls, machine: Machine, now: Instant) -> Self:
        written = machine.written
        return cls(
            machine.grade,
            machine.reel.number if machine.reel else None,
            machine.speed_m_min,
            machine.sheet_break,
            written.utc if written else None,
            round(now - written, 3) if written else None,
            machine.link_lost,
        )


@dataclass(frozen=True, slots=True)
class Snapshot:
    made: Instant
    cameras: Mapping[str, CameraView]
    alarms: tuple[AlarmView, ...]
    """The most urgent first."""
    machine: MachineView
    history_dropped: int
    alive: bool

    def stalled(self) -> "Snapshot":
        """Keep only what stays true of a snapshot that has grown old."""
        cameras = {
            name: CameraView(view.reading.stalled(), view.counts)
            for name, view in self.cameras.items()
        }
        return replace(self, cameras=cameras, alive=False)
