"""The `[cameras.NAME]` tables: what all drivers share, and each one's own keys."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from formwatch.analyzers.base import Analyzer
from formwatch.analyzers.registry import ANALYZERS
from formwatch.core.geometry import WIRE_MARK_BELOW_MM, CameraGeometry, MdAxis
from formwatch.formation.settings import ChartSettings
from formwatch_drivers.camera import Camera
from formwatch_drivers.genicam.settings import GenicamSettings

Source = Literal["camera", "simulated", "replay"]
Side = Annotated[int, Field(ge=128, le=4096)]


def _table_of(analyzer: type[Analyzer]) -> str:
    return analyzer.settings_table or analyzer.name


if TYPE_CHECKING:

    class _AnalyzerTables:
        """An optional field for each analyzer's table."""

else:
    _AnalyzerTables = make_dataclass(
        "_AnalyzerTables",
        [(_table_of(a), a.settings_type | None, None) for a in ANALYZERS if a.settings_type],
        frozen=True,
        kw_only=True,
    )


@dataclass(frozen=True, kw_only=True)
class CameraConfig(_AnalyzerTables, ABC):
    """The keys that every driver has, and an optional table for each analyzer."""

    pixel_size_mm: Annotated[float, Field(ge=0.001, le=100)] | None = None
    md_axis: MdAxis = "vertical"
    black_level: Annotated[float, Field(ge=0, lt=65535)] = 0
    cd_position_mm: Annotated[float, Field(ge=-20_000, le=20_000)] = 0
    region: tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None = None
    wire_mark_below_mm: Annotated[float, Field(ge=0, le=4)] = WIRE_MARK_BELOW_MM
    modbus_unit: Annotated[int, Field(ge=1, le=255)] | None = None
    model: Path | None = None
    chart: ChartSettings = field(default_factory=ChartSettings)

    @property
    def geometry(self) -> CameraGeometry:
        return CameraGeometry(*(getattr(self, key.name) for key in fields(CameraGeometry)))

    def settings_of(self, analyzer: type[Analyzer]) -> Any:
        """Return an analyzer's table, or None if the file has none."""
        return getattr(self, _table_of(analyzer)) if analyzer.settings_type else None

    @property
    def pixel_types(self) -> tuple[str, ...]:
        """The types that its pixels may have, for which code is compiled before it starts."""
        return "uint8", "uint16"

    @property
    @abstractmethod
    def source(self) -> Source:
        """Return where the frames come from."""

    @property
    @abstractmethod
    def timeout_s(self) -> float:
        """Return how long the last result stays current when no other follows."""

    @abstractmethod
    def make_camera(self) -> Camera:
        """Make the driver, not yet opened."""


def _timeout_s(fps: float) -> float:
    return max(1.5, 3 / fps) if fps else 1.5


@dataclass(frozen=True, kw_only=True)
class SimulatedConfig(CameraConfig):
    driver: Literal["simulated"] = "simulated"
    pixel_size_mm: Annotated[float, Field(ge=0.02, le=2)] = 0.2
    seed: NonNegativeInt = 0
    bit_depth: Literal[8, 10] = 8
    fps: Annotated[float, Field(ge=0.1, le=1000)] = 60
    width: Side = 768
    height: Side = 576

    def __post_init__(self) -> None:
        if self.black_level >= 2**self.bit_depth / 2:
            raise ValueError(f"black_level must be under half of the {self.bit_depth}-bit range")

    @property
    def pixel_types(self) -> tuple[str, ...]:
        return ("uint8" if self.bit_depth == 8 else "uint16",)

    @property
    def source(self) -> Source:
        return "simulated"

    @property
    def timeout_s(self) -> float:
        return _timeout_s(self.fps)

    def make_camera(self) -> Camera:
        from formwatch_drivers.simulated import SimulatedCamera

        return SimulatedCamera(
            seed=self.seed,
            bit_depth=self.bit_depth,
            fps=self.fps,
            width=self.width,
            height=self.height,
            pixel_size_mm=self.pixel_size_mm,
            md_axis=self.md_axis,
            black_level=self.black_level,
        )


@dataclass(frozen=True, kw_only=True)
class ReplayConfig(CameraConfig):
    driver: Literal["replay"]
    path: Path
    fps: NonNegativeFloat = 60
    loop: bool = True
    gamma: Literal["sRGB"] | Annotated[float, Field(ge=0.2, le=5)] | None = None
    bit_depth: Annotated[int, Field(ge=8, le=16)] | None = None

    @property
    def source(self) -> Source:
        return "replay"

    @property
    def timeout_s(self) -> float:
        return _timeout_s(self.fps)

    def make_camera(self) -> Camera:
        from formwatch_drivers.replay import ReplayCamera

        return ReplayCamera(self.path, self.fps, self.loop, self.gamma, self.bit_depth)


@dataclass(frozen=True, kw_only=True)
class GenicamConfig(GenicamSettings, CameraConfig):
    driver: Literal["genicam"]
    md_axis: MdAxis = field()  # No default: a wrong guess would swap MD and CD unnoticed.

    @property
    def settings(self) -> GenicamSettings:
        own = {key.name: getattr(self, key.name) for key in fields(GenicamSettings)}
        return GenicamSettings(**own)

    @property
    def source(self) -> Source:
        return "camera"

    @property
    def timeout_s(self) -> float:
        return self.frame_timeout_s + 0.5

    def make_camera(self) -> Camera:
        from formwatch_drivers.genicam import GenicamCamera

        return GenicamCamera(self.settings)


AnyCamera = Annotated[SimulatedConfig | ReplayConfig | GenicamConfig, Field(discriminator="driver")]
