"""The snapshot as OPC UA tags: a name, a type, a value and a status code each."""

from collections.abc import Iterator
from dataclasses import dataclass

from asyncua.ua import VariantType
from asyncua.ua.status_codes import StatusCodes

from formwatch.catalog import RULES, SIGNALS
from formwatch.config import Config
from formwatch.core.names import Status
from formwatch.core.signals import Signal
from formwatch.runtime.snapshot import Reading, Snapshot

MACHINE = "machine"
PROCESS = "process"

TYPES = {
    float: VariantType.Double,
    int: VariantType.Int32,
    bool: VariantType.Boolean,
    str: VariantType.String,
}
_MACHINE_SIGNALS = (
    SIGNALS["grade"],
    SIGNALS["reel"],
    SIGNALS["speed_m_min"],
    Signal("sheet_break", "Sheet break", "", "The DCS signals a sheet break.", bool),
    Signal("age_s", "Age", "s", "The time since the DCS last wrote."),
    Signal("link_lost", "Link lost", "", "The DCS has been silent for too long.", bool),
)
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


def declarations(config: Config) -> Iterator[tuple[str, Signal]]:
    """List the name of every tag, with its type, unit, range and description."""
    for rule in RULES.values():
        bit = Signal(rule.kind, rule.label, "", rule.description, bool)
        owners = (
            [""] if rule.scope == "service" else [f"cameras.{name}." for name in config.cameras]
        )
        yield from ((f"{owner}alarms.{rule.kind}", bit) for owner in owners)
    for camera in config.cameras:
        yield from ((f"cameras.{camera}.{name}", signal) for name, signal in SIGNALS.items())
    yield from ((f"{MACHINE}.{signal.name}", signal) for signal in _MACHINE_SIGNALS)
    for name, variable in config.process.items():
        yield f"{PROCESS}.{name}", Signal(name, name, variable.unit, variable.description)


def tags(snapshot: Snapshot) -> Iterator[Tag]:
    """List the same names and types, whatever the state."""
    for camera, view in snapshot.cameras.items():
        for signal in SIGNALS.values():
            yield _of_reading(view.reading, signal)
        for kind in (kind for kind, rule in RULES.items() if rule.scope != "service"):
            active = snapshot.alarm_bit(camera, kind)
            code = _code(view.reading, active, sure=True)
            yield Tag(f"cameras.{camera}.alarms.{kind}", VariantType.Boolean, active, code)
    for signal in _MACHINE_SIGNALS:
        value = getattr(snapshot.machine, signal.name)
        yield _plain(f"{MACHINE}.{signal.name}", value, TYPES[signal.type])
    for name, variable in snapshot.machine.process.items():
        yield _plain(f"{PROCESS}.{name}", variable.value, VariantType.Double)
    for kind in (kind for kind, rule in RULES.items() if rule.scope == "service"):
        yield _plain(f"alarms.{kind}", snapshot.alarm_bit(None, kind), VariantType.Boolean)


def _of_reading(reading: Reading, signal: Signal) -> Tag:
    name, kind = signal.name, TYPES[signal.type]
    path, value = f"cameras.{reading['camera']}.{name}", reading[name]
    if name == "reason" or (name == "diagnosis" and reading["status"].has_verdict):
        value = value or ""  # There is nothing to say, which is not the same as not knowing.
    if signal.requires == "nothing":
        return _plain(path, value, kind)
    # A standing alarm is a fact, however poor the picture has since become.
    sure = reading["quality"] == "good" or name == "alarm"
    return Tag(path, kind, value, _code(reading, value, sure=sure))


def _code(reading: Reading, value: object, *, sure: bool) -> int:
    if value is None:
        return _WHY_UNKNOWN.get(reading["status"], StatusCodes.BadNoData)
    if reading["simulated"]:
        return StatusCodes.GoodLocalOverride if sure else StatusCodes.UncertainSimulatedValue
    return StatusCodes.Good if sure else StatusCodes.Uncertain


def _plain(path: str, value: object, kind: VariantType) -> Tag:
    if value is None:
        return Tag(path, kind, None, StatusCodes.BadNoData)
    return Tag(path, kind, str(value) if kind is VariantType.String else value, StatusCodes.Good)
