"""What the outputs know of the present: an immutable snapshot, made ten times a second."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from formwatch.alarms.alarm_list import AlarmState
from formwatch.catalog import RULES, SIGNALS
from formwatch.core.alarm_rules import Priority
from formwatch.core.clock import Instant
from formwatch.core.events import Totals
from formwatch.core.names import Status
from formwatch.errors import NotFoundError
from formwatch.storage.models import ModelVersion
from formwatch_drivers.camera import Losses
from formwatch_drivers.frame import Frame

STALLED = "the pipeline has stopped: see the service's log, and restart it"
LATENCY_BUCKETS_S = (0.0005, 0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1.0)

Reading = Mapping[str, Any]
"""`camera`, `time`, and every declared value. What is not known is None."""


@dataclass(frozen=True, slots=True)
class FrameCounts:
    acquired: int
    scored: int
    unscored: int
    invalid: int
    dropped: int
    losses: Losses
    latencies: tuple[int, ...]
    """The number of frames in each of LATENCY_BUCKETS_S, and then beyond the last."""
    latency_sum_s: float

    @property
    def in_flight(self) -> int:
        return self.acquired - self.scored - self.unscored - self.invalid - self.dropped


@dataclass(frozen=True, slots=True)
class CameraView:
    reading: Reading
    counts: FrameCounts
    delivering: bool = False
    details: Mapping[str, object] = field(default_factory=dict)
    totals: Mapping[str, Totals] = field(default_factory=dict)
    """Each analyzer's totals since the service started."""
    frame: Frame | None = None
    model: ModelVersion | None = None

    def stalled(self) -> "CameraView":
        reading = {
            name: None if name in SIGNALS and SIGNALS[name].requires != "nothing" else value
            for name, value in self.reading.items()
        }
        reading.update(status=Status.STALLED, state="stalled", quality="bad", reason=STALLED)
        reading.update(alarm=self.reading["alarm"] or None, speed_m_min=None)
        return CameraView(reading, self.counts)


@dataclass(frozen=True, slots=True)
class AlarmView:
    id: int
    camera: str | None
    simulated: bool
    kind: str
    cause: str
    """Separates several faults of one kind."""
    priority: Priority
    state: AlarmState
    active: bool
    since: datetime
    message: str
    """The condition at its worst."""
    first_message: str | None
    """The condition when the alarm was raised."""
    acknowledged_by: str | None
    shelved_by: str | None
    shelved_until: datetime | None
    shelved_note: str | None


@dataclass(frozen=True, slots=True)
class ProcessValue:
    value: float | None
    """Null if it was never written, or is too old."""
    unit: str
    age_s: float | None
    description: str


@dataclass(frozen=True, slots=True)
class MachineView:
    grade: str
    reel: int | str | None
    speed_m_min: float | None
    sheet_break: bool | None
    updated: datetime | None
    age_s: float | None
    """The time since the DCS last wrote anything; null if it never has."""
    link_lost: bool
    ages_s: Mapping[str, float] = field(default_factory=dict)
    """The time since it last wrote each field."""
    process: Mapping[str, ProcessValue] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Snapshot:
    made: Instant
    cameras: Mapping[str, CameraView]
    alarms: tuple[AlarmView, ...]
    """The most urgent first."""
    machine: MachineView
    history_dropped: int
    alive: bool

    def camera(self, name: str) -> CameraView:
        if name not in self.cameras:
            raise NotFoundError(f"no camera {name!r}; there is {', '.join(self.cameras)}")
        return self.cameras[name]

    def alarm_bit(self, camera: str | None, kind: str) -> bool | None:
        """Return whether an alarm of this kind is active, or None if that is not known."""
        rule = RULES[kind]
        owner = None if rule.scope == "service" else camera
        if any(a.active and a.kind == kind and a.camera == owner for a in self.alarms):
            return True
        if owner and rule.judged_by and self.cameras[owner].reading[rule.judged_by] is None:
            return None
        return False if self.alive else None

    def plain_values(self, camera: str) -> dict[str, Any]:
        """Return a camera's declared values, and `alarm_KIND` for each kind of alarm."""
        reading = self.camera(camera).reading
        bits = {f"alarm_{kind}": self.alarm_bit(camera, kind) for kind in RULES}
        return {name: reading[name] for name in SIGNALS} | bits

    def stalled(self) -> "Snapshot":
        """Keep only what is still true of a snapshot that has grown old."""
        cameras = {name: view.stalled() for name, view in self.cameras.items()}
        process = {name: replace(old, value=None) for name, old in self.machine.process.items()}
        machine = replace(self.machine, speed_m_min=None, sheet_break=None, process=process)
        return replace(self, cameras=cameras, machine=machine, alive=False)
