"""The analyzer that keeps everything but paper out of the other analyzers' pictures."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

from formwatch.analyzers.base import (
    Analyzer,
    CameraSetup,
    MeasuredFrame,
    Result,
    StatusReport,
    Window,
)
from formwatch.analyzers.edge.paper_area import CellPicture, PaperArea, find_paper, reduce_to_cells
from formwatch.core.geometry import Region
from formwatch.core.signals import Metric, Signal, Value
from formwatch_drivers.frame import Frame

_SEARCH_FRAMES = 4
_SEARCH_INTERVAL_S = 10.0
_TRACKING_INTERVAL_S = 1.0
_WIDEN_AFTER_S = 10.0
_SUSPECT_INTERVAL_S = 2.0
_SUSPECT_RATIO = 5.0
"""On paper, the approximation band is about twice the coarsest diagonal band. An edge raises it."""
_ASSUMED_PIXEL_MM = 0.2
_STEP_PX = 16


@dataclass(frozen=True, slots=True)
class EdgeSettings:
    """The table `[cameras.NAME.edge]`."""

    enabled: bool = True
    max_left_out_percent: float = 60.0
    """If more of the picture is not paper, the camera's quality is uncertain."""

    def __post_init__(self) -> None:
        if not 0 <= self.max_left_out_percent <= 100:
            raise ValueError("max_left_out_percent must be from 0 to 100")


class EdgeAnalyzer(Analyzer):
    """Searches a few consecutive frames for paper now and then, and selects that region."""

    name = "edge"
    order = 15
    essential = True
    settings_type = EdgeSettings
    signals = (
        Signal(
            "edge_cd_mm",
            "Edge of the web",
            "mm",
            "The CD position of the web's edge, if it is in view. Of two edges, the lower.",
            aggregation="range",
            metric=Metric("edge_cd_meters", 0.001),
            modbus_register=116,
        ),
        Signal(
            "web_width_mm",
            "Width of the web",
            "mm",
            "The distance between the web's edges, if both are in view.",
            metric=Metric("web_width_meters", 0.001),
            modbus_register=118,
        ),
        Signal(
            "left_out_percent",
            "Picture left out",
            "%",
            "The share of the picture that is not judged, because it is not paper or is close to "
            "something that is not paper.",
            aggregation="peak",
            requires="frames",
            metric=Metric("left_out_ratio", 0.01),
            modbus_register=120,
            range=(0, 100),
        ),
    )

    def __init__(self, setup: CameraSetup, settings: EdgeSettings | None = None) -> None:
        super().__init__(setup)
        self._settings = settings or EdgeSettings()
        self._shape: tuple[int, ...] = ()
        self._reported_crop = False
        self._interval_s = _SEARCH_INTERVAL_S
        self._reset()

    @classmethod
    def is_enabled(cls, setup: CameraSetup, settings: Any) -> bool:
        return settings is None or bool(settings.enabled)

    def select_region(self, frame: Frame) -> Region | None:
        if frame.pixels.shape != self._shape or frame.time_s < self._searched_s:
            self._shape = frame.pixels.shape
            self._reset()
        if frame.time_s >= self._searched_s + self._interval_s:
            self._search(frame)
        return self._region

    def process(self, frame: MeasuredFrame) -> None:
        deviations = frame.measurement.deviations
        if deviations.item(-1) <= _SUSPECT_RATIO * deviations.item(-2):
            self._is_checked = False
        elif self._is_checked:
            self._interval_s = min(self._interval_s, _SUSPECT_INTERVAL_S)
        elif frame.frame.time_s >= self._searched_s + _TRACKING_INTERVAL_S:
            # Search at once. Until the result is known, these frames must not count as formation.
            self._interval_s, frame.has_defect = 0.0, True

    def flush(self, window: Window) -> Result:
        *_, width, height = self._configured_region()
        left_out = 1 - math.prod(self._region[2:]) / (width * height) if self._region else 0.0
        values: dict[str, Value] = {"left_out_percent": 100 * left_out} if self._recent else {}
        if edges_mm := self._edges_mm():
            values["edge_cd_mm"] = edges_mm[0]
            values["web_width_mm"] = edges_mm[1] - edges_mm[0] if edges_mm[1:] else None
        what = "the web's edge is" if self._edges_px else "something that is not paper is"
        message = f"{what} in view, and {left_out:.0%} of the picture is left out"
        journal = []
        if self._reported_crop != bool(self._region):
            self._reported_crop = bool(self._region)
            journal.append(
                ("view", message if self._region else "the whole picture is judged again")
            )
        too_much = 100 * left_out > self._settings.max_left_out_percent
        status = StatusReport(None, "uncertain", message) if too_much else None
        return Result(values, journal=journal, status=status)

    def _reset(self) -> None:
        self._pictures: list[CellPicture] = []
        self._recent: deque[tuple[float, PaperArea]] = deque()
        self._insets = [0, 0, 0, 0]
        self._region: Region | None = None
        self._edges_px: tuple[float, ...] = ()
        self._searched_s = -math.inf
        self._is_checked = False

    def _configured_region(self) -> Region:
        return self.setup.geometry.region or (0, 0, self._shape[1], self._shape[0])

    def _search(self, frame: Frame) -> None:
        geometry, (x, y, width, height) = self.setup.geometry, self._configured_region()
        pixels, turned = frame.pixels[y : y + height, x : x + width], self._is_turned()
        if min(pixels.shape) < _STEP_PX:
            return
        size_mm = geometry.pixel_size_mm or _ASSUMED_PIXEL_MM
        self._pictures.append(
            reduce_to_cells(pixels, frame.full_scale, geometry.black_level, size_mm, turned)
        )
        if len(self._pictures) < _SEARCH_FRAMES:
            return
        found = find_paper(self._pictures)
        self._edges_px = found.edges_px if found else ()
        if found:
            self._follow(found, self._pictures[0], frame.time_s)
        self._pictures, self._searched_s, self._is_checked = [], frame.time_s, True
        self._interval_s = _TRACKING_INTERVAL_S if self._region else _SEARCH_INTERVAL_S

    def _follow(self, found: PaperArea, picture: CellPicture, time_s: float) -> None:
        """Shrink the region at once, and widen it late. Each change disturbs other analyzers."""
        self._recent.append((time_s, found))
        while self._recent[0][0] < time_s - _WIDEN_AFTER_S:
            self._recent.popleft()
        rows, columns = picture.shape
        areas = [area for _, area in self._recent]
        insets = (
            max(area.top for area in areas),
            max(area.left for area in areas),
            rows - min(area.bottom for area in areas),
            columns - min(area.right for area in areas),
        )
        spare = max(2 * picture.cell_px, 2 * _STEP_PX)
        self._insets = top, left, bottom, right = [
            old if new and 0 <= old - new <= spare else _STEP_PX * math.ceil(new / _STEP_PX)
            for old, new in zip(self._insets, insets, strict=True)
        ]
        across, along = max(1, columns - left - right), max(1, rows - top - bottom)
        left, top = min(left, columns - 1), min(top, rows - 1)
        x, y, _, _ = self._configured_region()
        if not any(insets):
            self._region = None
        elif self._is_turned():
            self._region = x + top, y + left, along, across
        else:
            self._region = x + left, y + top, across, along

    def _edges_mm(self) -> list[float]:
        geometry = self.setup.geometry
        if geometry.pixel_size_mm is None:
            return []
        first = self._configured_region()[self._is_turned()]
        size_mm = geometry.pixel_size_mm
        return [geometry.cd_position_mm + (first + edge) * size_mm for edge in self._edges_px]

    def _is_turned(self) -> bool:
        return self.setup.geometry.md_axis == "horizontal"
