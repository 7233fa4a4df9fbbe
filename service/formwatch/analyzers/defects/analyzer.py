"""The defect analyzer: events, totals, values and the `hole` alarm."""

from typing import Any

import numpy as np

from formwatch.analyzers.base import Analyzer, CameraSetup, MeasuredFrame, Result, Window
from formwatch.analyzers.defects import marks as m
from formwatch.analyzers.defects.declarations import (
    DEFECTS,
    HOLE_ALARM,
    IN_VIEW,
    LARGEST_HOLE,
    MIN_CONTRAST,
    RATES,
)
from formwatch.analyzers.defects.detector import DefectDetector, Inspection
from formwatch.analyzers.defects.events import DefectEvents
from formwatch.analyzers.defects.masking import DefectMask
from formwatch.analyzers.defects.recent import RecentDefects
from formwatch.analyzers.defects.settings import DefectSettings
from formwatch.analyzers.defects.totals import KINDS, DefectTotals
from formwatch.core.signals import Value
from formwatch.formation.model import FormationModel


class DefectAnalyzer(Analyzer):
    """A frame's defects are counted when the next frame has shown that they moved on."""

    name = "defects"
    order = 5  # Before image quality takes its sample, so that a flood can be covered first.
    signals = (*RATES, LARGEST_HOLE, IN_VIEW, MIN_CONTRAST)
    event_types = (DEFECTS,)
    totals_type = DefectTotals
    rules = (HOLE_ALARM,)
    settings_type = DefectSettings

    def __init__(self, setup: CameraSetup, settings: DefectSettings | None = None) -> None:
        super().__init__(setup, settings)
        self._settings = settings or DefectSettings()
        self._pixel_size_mm = setup.geometry.pixel_size_mm or 1.0
        self._md_vertical = setup.geometry.md_axis == "vertical"
        self._events = DefectEvents(setup.geometry, self._pixel_size_mm)
        self._recent = RecentDefects(self._settings.window_s)
        self._detector: DefectDetector | None = None
        self._view: object = None
        self._last: Inspection | None = None
        self._mask = DefectMask()
        self._start_window()

    @classmethod
    def is_enabled(cls, setup: CameraSetup, settings: Any) -> bool:
        if setup.geometry.pixel_size_mm is not None:
            return settings is None or bool(settings.enabled)
        if settings is not None and settings.enabled:
            raise ValueError("finding defects needs the camera's pixel_size_mm")
        return False

    def prepare(self, reference: FormationModel | None) -> None:
        for dtype in self.setup.pixel_types:
            m.prepare(dtype)

    def process(self, frame: MeasuredFrame) -> None:
        before, found = self._last, None
        shape = frame.frame.pixels.shape
        if frame.invalid is None:
            if self._detector is None or self._view != (shape, frame.origin):
                if before is not None:
                    self._count(before, None)
                before, self._last, self._view = None, None, (shape, frame.origin)
                self._detector = DefectDetector(
                    shape, self._pixel_size_mm, self._md_vertical, self._settings
                )
            found = self._detector.inspect(frame, before)
        if before is not None and (len(before.marks) or before.n_ignored):
            self._count(before, found)
        if found is None:
            return
        self._last = found
        self._n_inspected += 1
        self._contrast_sum += found.min_contrast
        self._length_m += shape[0 if self._md_vertical else 1] * self._pixel_size_mm / 1e3
        self._area_m2 += shape[0] * shape[1] * self._pixel_size_mm**2 / 1e6
        self._mask.apply(frame, found)

    def flush(self, window: Window) -> Result:
        totals = self._totals_of(window)
        events = self._events.take(window.duration_s)
        if window.after_gap:
            self._recent.clear()
        inspected_s = window.duration_s if self._n_inspected else 0.0
        self._recent.add(inspected_s, totals, self._largest_cd_mm)
        values: dict[str, Value] = {}
        alarms = {}
        if self._n_inspected:
            values = self._recent.values()
            values[IN_VIEW.name] = totals.in_view_percent
            values[MIN_CONTRAST.name] = 100 * self._contrast_sum / self._n_inspected
        if self._n_inspected or totals.holes:
            alarms[HOLE_ALARM.kind] = [self._recent.condition(self._settings.alarm_area_mm2)]
        self._start_window()
        return Result(values, alarms=alarms, events=events, totals=totals)

    def _start_window(self) -> None:
        self._counts = [0] * len(KINDS)
        self._n_inspected = self._n_unlisted = self._n_ignored = 0
        self._contrast_sum = self._largest_mm2 = self._largest_cd_mm = 0.0
        self._length_m = self._area_m2 = 0.0

    def _count(self, found: Inspection, after: Inspection | None) -> None:
        """Count a frame's defects. `after` is the next frame, if that was inspected."""
        if after is not None and len(found.marks):
            found.ignore_fixed(after)
            if self._detector and (speed_m_min := self.context.speed_m_min):
                travel_mm = speed_m_min * 1000 / 60 * (after.frame.time_s - found.frame.time_s)
                self._detector.merge_repeats(found, after, travel_mm / self._pixel_size_mm)
        found.keep(~found.is_repeat)
        is_dark = found.marks[:, m.CONTRAST] < 0
        for kind, chosen in enumerate((found.is_hole, ~(found.is_hole | is_dark), is_dark)):
            marks = found.marks[chosen]
            if not len(marks):
                continue
            self._counts[kind] += len(marks)
            self._n_unlisted += self._events.add(found, kind, marks)
            largest = marks[marks[:, m.AREA].argmax()].tolist()
            area_mm2 = largest[m.AREA] * self._pixel_size_mm**2
            if KINDS[kind] == "hole" and area_mm2 > self._largest_mm2:
                self._largest_mm2 = area_mm2
                self._largest_cd_mm = self._events.cd_mm(found, largest[m.X], largest[m.Y])
        self._n_ignored += found.n_ignored
        found.keep(np.zeros(len(found.marks), np.bool_))
        found.n_ignored = 0

    def _totals_of(self, window: Window) -> DefectTotals:
        speed_m_s = (self.context.speed_m_min or 0.0) / 60
        passed_m = speed_m_s * window.duration_s
        seen_m, inspected_m2 = self._length_m, self._area_m2
        if passed_m and seen_m:  # Where frames overlap, the same paper is inspected twice.
            overlap = max(seen_m / self._n_inspected * window.n_frames / passed_m, 1.0)
            seen_m, inspected_m2 = seen_m / overlap, inspected_m2 / overlap
        holes, light_spots, dark_spots = self._counts
        return DefectTotals(
            holes,
            light_spots,
            dark_spots,
            unlisted=self._n_unlisted,
            ignored_marks=self._n_ignored,
            largest_hole_mm2=self._largest_mm2,
            inspected_m2=inspected_m2,
            passed_m=passed_m,
            seen_m=seen_m if passed_m else 0.0,
        )
