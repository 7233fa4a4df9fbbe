"""The snapshot as OPC UA tags: a name, a type, a value and a status code each."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import get_args

from asyncua.ua import VariantType
from asyncua.ua.status_codes import StatusCodes

from formwatch.core.names import AlarmKind, Status
from formwatch.runtime.snapshot import Condition, MachineView, Reading, Snapshot

MACHINE = "machine"

_SERVICE_ALARMS: tuple[AlarmKind, ...] = ("link", "storage")
_CAMERA_ALARMS = tuple(kind for kind in get_args(AlarmKind) if kind not in _SERVICE_ALARMS)
# While this part of a reading is not known, nor is it known that all is well.
_JUDGED_BY = {"formation": "t2", "index_limit": "formation_index", "dirt": "dirt_ppm"}

_TYPES = {
    **dict.fromkeys(("simulated", "alarm", "sheet_break", "link_lost"), VariantType.Boolean),
    **dict.fromkeys(("status", "heartbeat", "model_version"), VariantType.Int32),
    **dict.fromkeys(
        ("state", "quality", "reason", "grade", "reel", "diagnosis", "formation_class"),
        VariantType.String,
    ),
}
_OF_A_READING = [key.name for key in fields(Reading) if key.name not in ("camera", "time")]
_OF_THE_MACHINE = [key.name for key in fields(MachineView) if key.name != "updated"]
_NOT_MEASURED = {key.name for key in fields(Condition)} - {"alarm"} | {
    "speed_m_min",
    "model_version",
    "reference_index",
    "index_limit",
}
_WHY_UNKNOWN = {
    Status.STARTING: StatusCodes.BadWaitingForInitialData,
    Status.NO_MODEL: StatusCodes.BadConfigurationError,
    Status.LEARNING: StatusCodes.BadWaitingForInitialData,
    Status.MODEL_MISMATCH: StatusCodes.BadConfigurationError,
    Status.SHEET_BREAK: StatusCodes.BadOutOfService,
    Status.STOPPED: StatusCodes.BadOutOfService,
    Status.SETTLING: StatusCodes.BadOutOfService,
    Status.SENSOR_FAULT: StatusCodes.BadSensorFailure,
    Status.CAMERA_DOWN: StatusCodes.BadNoCommunication,
    Status.STALLED: StatusCodes.BadDeviceFailure,
}


@dataclass(frozen=True, slots=True)
class Tag:
    name: str
    """Its node id, and with the dots its place in the tree."""
    type: VariantType
    value: object
    code: int


def tags(snapshot: Snapshot) -> Iterator[Tag]:
    """List the same names and types, whatever the state."""
    for camera, view in snapshot.cameras.items():
        for name in _OF_A_READING:
            yield _of_reading(view.reading, name)
        for kind in _CAMERA_ALARMS:
            active = _is_active(snapshot, camera, kind)
            if not active and getattr(view.reading, _JUDGED_BY.get(kind, "status")) is None:
                active = None
            code = _code(view.reading, active, sure=True)
            yield Tag(f"cameras.{camera}.alarms.{kind}", VariantType.Boolean, active, code)
    for name in _OF_THE_MACHINE:
        yield _plain(f"{MACHINE}.{name}", getattr(snapshot.machine, name), _type(name))
    for kind in _SERVICE_ALARMS:
        yield _plain(f"alarms.{kind}", _is_active(snapshot, None, kind), VariantType.Boolean)


def _of_reading(reading: Reading, name: str) -> Tag:
    path, value = f"cameras.{reading.camera}.{name}", getattr(reading, name)
    if name == "reason" or (name == "diagnosis" and reading.status.has_verdict):
        value = value or ""  # There is nothing to say, which is not the same as not knowing.
    if name in _NOT_MEASURED:
        return _plain(path, value, _type(name))
    # A standing alarm is a fact, however poor the picture has since become.
    sure = reading.quality == "good" or name == "alarm"
    return Tag(path, _type(name), value, _code(reading, value, sure=sure))


def _code(reading: Reading, value: object, *, sure: bool) -> int:
    if value is None:
        return _WHY_UNKNOWN.get(reading.status, StatusCodes.BadNoData)
    if reading.simulated:
        return StatusCodes.GoodLocalOverride if sure else StatusCodes.UncertainSimulatedValue
    return StatusCodes.Good if sure else StatusCodes.Uncertain


def _is_active(snapshot: Snapshot, camera: str | None, kind: AlarmKind) -> bool | None:
    if any(
        alarm.active for alarm in snapshot.alarms if (alarm.camera, alarm.kind) == (camera, kind)
    ):
        return True
    return False if snapshot.alive else None


def _type(name: str) -> VariantType:
    return _TYPES.get(name, VariantType.Double)


def _plain(path: str, value: object, kind: VariantType) -> Tag:
    if value is None:
        return Tag(path, kind, None, StatusCodes.BadNoData)
    return Tag(path, kind, str(value) if kind is VariantType.String else value, StatusCodes.Good)
