"""Every table of the configuration but the cameras'."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from platformdirs import user_data_path
from pydantic import ConfigDict, Field, IPvAnyNetwork, NonNegativeFloat, PositiveFloat, with_config

from formwatch.analyzers.base import Analyzer, CameraSetup
from formwatch.analyzers.registry import ANALYZERS
from formwatch.catalog import RULES
from formwatch.config.cameras import AnyCamera, Source
from formwatch.core.alarm_rules import Priority
from formwatch.core.geometry import MachineElement
from formwatch.core.names import Identifier, Name, Note, Role
from formwatch.texture.indices import resolves_index

ADMIN = "admin"
Port = Annotated[int, Field(ge=0, le=65535)]


@dataclass(frozen=True, kw_only=True)
class Listener:
    host: str = "127.0.0.1"
    port: Port
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("give both certificate and key, or neither")


@dataclass(frozen=True, kw_only=True)
class HttpConfig(Listener):
    port: Port = 8000


@dataclass(frozen=True, kw_only=True)
class OpcUaConfig(Listener):
    port: Port = 4840


@dataclass(frozen=True, kw_only=True)
class ModbusConfig:
    host: str = "127.0.0.1"
    port: Port = 502
    write_from: tuple[IPvAnyNetwork, ...] = ()
    """The addresses or networks that may write. Modbus has no log-in."""


@dataclass(frozen=True, kw_only=True)
class MachineConfig:
    settling_s: NonNegativeFloat = 30
    link_timeout_s: PositiveFloat = 60
    stopped_below_m_min: NonNegativeFloat = 10
    unmonitored_after_s: PositiveFloat = 900
    elements: dict[Name, MachineElement] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class StorageConfig:
    history_gb: Annotated[float, Field(ge=0.001)] = 10
    trials_gb: NonNegativeFloat = 2
    lab_gb: NonNegativeFloat = 20


@dataclass(frozen=True, kw_only=True)
class ScanConfig:
    model: Path | None = None
    max_mb: PositiveFloat = 512


@dataclass(frozen=True, kw_only=True)
class GradeConfig:
    same_model_as: Name | None = None
    max_formation_index: PositiveFloat | None = None


@dataclass(frozen=True, kw_only=True)
class ProcessVariable:
    """A number that the DCS writes: `[process.NAME]`."""

    unit: Note = ""
    description: Note = ""
    max_age_s: PositiveFloat | None = None
    """After this time with no write it is not known. By default, `machine.link_timeout_s`."""
    modbus_register: Annotated[int, Field(ge=100, le=9998, multiple_of=2)] | None = None


@with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
@dataclass(frozen=True, kw_only=True)
class Config:
    cameras: Annotated[dict[Identifier, AnyCamera], Field(min_length=1)]
    data_dir: Path = field(default_factory=lambda: user_data_path("formwatch", appauthor=False))
    http: HttpConfig = HttpConfig()
    opcua: OpcUaConfig | None = None
    modbus: ModbusConfig | None = None
    machine: MachineConfig = MachineConfig()
    storage: StorageConfig = StorageConfig()
    scans: ScanConfig = ScanConfig()
    grades: dict[Name, GradeConfig] = field(default_factory=dict)
    process: Annotated[dict[Identifier, ProcessVariable], Field(max_length=200)] = field(
        default_factory=dict
    )
    tokens: dict[Identifier, Role] = field(default_factory=dict)
    priorities: dict[str, Priority] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if ADMIN in self.tokens:
            raise ValueError(f"tokens.{ADMIN} always exists, as an engineer: choose another name")
        if reserved := self.process.keys() & {"time", "step_s"}:
            raise ValueError(
                f"process.{min(reserved)} is a column of every trend: choose another name"
            )
        if self.modbus and len(self.modbus_units()) < len(self.cameras):
            raise ValueError("two cameras have the same Modbus unit: give each its own modbus_unit")
        if len(set(self.process_registers().values())) < len(self.process):
            raise ValueError("two process variables have the same modbus_register")
        if unknown := self.priorities.keys() - RULES:
            raise ValueError(f"priorities.{min(unknown)}: the alarms are {', '.join(RULES)}")
        for name in self.grades:
            owner = self.model_grade(name)
            if self.model_grade(owner) != owner:
                raise ValueError(
                    f"grade {name!r} shares the model of {owner!r}, which has none of its own: "
                    f"name {self.model_grade(owner)!r} instead"
                )
        for name, camera in self.cameras.items():
            try:
                self.analyzers(name)
            except ValueError as error:
                raise ValueError(f"cameras.{name}: {error}") from error
            if any(map(self.index_limit, self.grades)) and not resolves_index(camera.pixel_size_mm):
                raise ValueError(
                    f"cameras.{name} needs pixel_size_mm for max_formation_index, and pixels of "
                    "at most 0.7 mm: coarser ones give no formation index"
                )

    @property
    def source(self) -> Source:
        """The source of the camera that is nearest to real."""
        sources = {camera.source for camera in self.cameras.values()}
        return "camera" if "camera" in sources else "replay" if "replay" in sources else "simulated"

    def setup(self, camera: str) -> CameraSetup:
        own = self.cameras[camera]
        live = own.source != "replay"
        return CameraSetup(own.geometry, own.pixel_types, self.machine.elements, live)

    def analyzers(self, camera: str) -> list[type[Analyzer]]:
        """List the analyzers that are turned on for a camera."""
        setup, own = self.setup(camera), self.cameras[camera]
        return [each for each in ANALYZERS if each.is_enabled(setup, own.settings_of(each))]

    def record_name(self, camera: str) -> str:
        """Return the key of a camera's records. A simulation never shares a real camera's."""
        source = self.cameras[camera].source
        return camera if source == self.source else f"{camera} ({source})"

    def model_grade(self, grade: str) -> str:
        """Return the grade whose model judges this one."""
        return self.grades.get(grade, GradeConfig()).same_model_as or grade

    def grades_sharing(self, owner: str) -> list[str]:
        """List the other grades that this grade's model judges."""
        return [grade for grade in self.grades if self.model_grade(grade) == owner != grade]

    def modbus_units(self) -> dict[int, str]:
        """Return the camera of each unit id. By default they count from 1, in the file's order."""
        cameras = enumerate(self.cameras.items(), 1)
        return {camera.modbus_unit or number: name for number, (name, camera) in cameras}

    def process_registers(self) -> dict[str, int]:
        """Return each process variable's holding register. By default they follow from 100."""
        variables = enumerate(self.process.items())
        return {name: each.modbus_register or 100 + 2 * n for n, (name, each) in variables}

    def cameras_across_web(self) -> list[str]:
        return sorted(self.cameras, key=lambda name: self.cameras[name].cd_position_mm)

    def index_limit(self, grade: str) -> float | None:
        """Return the grade's absolute limit, or else that of the grade whose model it shares."""
        own, shared = (self.grades.get(g, GradeConfig()) for g in (grade, self.model_grade(grade)))
        return own.max_formation_index or shared.max_formation_index
