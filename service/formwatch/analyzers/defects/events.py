"""Turning defects into events with pictures, within a quota."""

import numpy as np

from formwatch.analyzers.defects import marks as m
from formwatch.analyzers.defects.declarations import DEFECTS
from formwatch.analyzers.defects.detector import Inspection
from formwatch.analyzers.defects.totals import KINDS
from formwatch.core.events import Event
from formwatch.core.geometry import CameraGeometry
from formwatch_drivers.frame import Frame

# For each kind: a token bucket, and a limit for each frame and each window.
_BURST, _REFILL_PER_S = 500.0, 1.0
_MAX_PER_FRAME, _MAX_PER_WINDOW = 20, 60
_PICTURE_MARGIN_PX = 16
_MAX_PICTURE_PX = 128


class DefectEvents:
    """Collects one camera's events. Each kind has a quota, so spots cannot crowd out holes."""

    def __init__(self, geometry: CameraGeometry, pixel_size_mm: float) -> None:
        self._geometry = geometry
        self._pixel_size_mm = pixel_size_mm
        self._tokens = [_BURST] * len(KINDS)
        self._events: list[list[Event]] = [[] for _ in KINDS]

    def add(self, found: Inspection, kind: int, marks: m.Marks) -> int:
        """List the largest of a frame's defects of one kind. Return how many were left out."""
        events = self._events[kind]
        allowed = min(int(self._tokens[kind]), _MAX_PER_FRAME, _MAX_PER_WINDOW - len(events))
        listed = marks[np.argsort(-marks[:, m.AREA])[:allowed]].tolist() if allowed else []
        events += (self._event(found, KINDS[kind], mark) for mark in listed)
        self._tokens[kind] -= len(listed)
        return len(marks) - len(listed)

    def take(self, duration_s: float) -> list[Event]:
        """Return the events of a window, in the order of their frames."""
        events = [event for of_kind in self._events for event in of_kind]
        self._events = [[] for _ in KINDS]
        self._tokens = [min(tokens + _REFILL_PER_S * duration_s, _BURST) for tokens in self._tokens]
        return sorted(events, key=lambda event: event.frame_time_s)

    def cd_mm(self, found: Inspection, x: float, y: float) -> float:
        """Return the position across the web of a point in the frame."""
        axis = 0 if self._geometry.md_axis == "vertical" else 1
        pixels = found.origin[axis] + (x, y)[axis] + 0.5
        return self._geometry.cd_position_mm + pixels * self._pixel_size_mm

    def _event(self, found: Inspection, kind: str, mark: list[float]) -> Event:
        frame, size_mm = found.frame, self._pixel_size_mm
        height, width = frame.pixels.shape
        left, top, right, bottom = map(int, mark[m.LEFT : m.BOTTOM + 1])
        sizes_mm = (bottom - top) * size_mm, (right - left) * size_mm
        md_size_mm, cd_size_mm = sizes_mm[:: 1 if self._geometry.md_axis == "vertical" else -1]
        values: dict[str, float | str] = {
            "kind": kind,
            "area_mm2": mark[m.AREA] * size_mm**2,
            "cd_mm": self.cd_mm(found, mark[m.X], mark[m.Y]),
            "md_size_mm": md_size_mm,
            "cd_size_mm": cd_size_mm,
            "contrast_percent": 100 * mark[m.CONTRAST],
            "partial": min(left, top, width - right, height - bottom) == 0,
        }
        size = max(right - left, bottom - top)
        margin = _PICTURE_MARGIN_PX + size // 4
        step = -(-(size + 2 * margin) // _MAX_PICTURE_PX)
        crop = frame.pixels[
            max(top - margin, 0) : bottom + margin : step,
            max(left - margin, 0) : right + margin : step,
        ]
        return Event(
            DEFECTS, frame.time_s, values, Frame(crop.copy(), frame.full_scale, frame.time_s)
        )
