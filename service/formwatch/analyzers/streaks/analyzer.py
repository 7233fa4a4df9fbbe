"""The analyzer that finds streaks, and tells them from marks on the window."""

import math
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from formwatch.analyzers.base import Analyzer, CameraSetup, MeasuredFrame, Result, Window
from formwatch.analyzers.streaks import declarations
from formwatch.analyzers.streaks.declarations import CdProfile, Streak, StreakSettings
from formwatch.analyzers.streaks.detection import Band, BandFinder, structure_height
from formwatch.analyzers.streaks.profile import MIN_WIDTH_MM, ProfileAverage, resample
from formwatch.analyzers.streaks.search import BandSearch, modelled
from formwatch.analyzers.streaks.tracking import Sighting, Track, Tracker
from formwatch.analyzers.streaks.window_lines import WindowLines
from formwatch.core.alarm_rules import AlarmRule, Condition, NotJudged
from formwatch.core.signals import Value

_TOLERANCE = 0.88
"""A streak at the limit must alarm although its contrast is measured a little low."""
_LISTED_SHARE = 0.5
_MAX_UNEVENNESS = 0.35
"""The standard deviation of a streak's height along MD, as a share of that height."""
_PROFILE_POINTS = 128


class StreakAnalyzer(Analyzer):
    name = "streaks"
    order = 30
    signals = declarations.SIGNALS
    details = declarations.DETAILS
    rules: tuple[AlarmRule, ...] = (declarations.STREAK_RULE, declarations.WINDOW_LINE_RULE)
    settings_type = StreakSettings

    def __init__(self, setup: CameraSetup, settings: StreakSettings | None = None) -> None:
        super().__init__(setup)
        settings = settings or StreakSettings()
        self.rules = tuple(
            replace(rule, on_delay_s=settings.on_delay_s, off_delay_s=settings.off_delay_s)
            for rule in self.rules
        )
        self._limit_percent = settings.max_contrast_percent
        self._min_height = math.log1p(_LISTED_SHARE * self._limit_percent / 100)
        self._average: ProfileAverage | None = None
        self._key: object = None
        self._has_sheet = True
        self._tracker = Tracker()
        self._window_lines = WindowLines()
        self._profile: CdProfile | None = None

    @classmethod
    def is_enabled(cls, setup: CameraSetup, settings: Any) -> bool:
        return settings is None or bool(settings.enabled)

    def restore(self, state: Any) -> None:
        self._window_lines.restore(state)

    def process(self, frame: MeasuredFrame) -> None:
        geometry = self.setup.geometry
        if geometry.pixel_size_mm is None or frame.invalid not in (None, "no_sheet"):
            return
        paper = frame.invalid, self.context.grade, self.context.suppressed
        key = frame.origin, frame.frame.pixels.shape, paper
        if self._average is None or key != self._key:
            self._average = ProfileAverage(frame, geometry, geometry.pixel_size_mm)
            self._key, self._has_sheet = key, frame.invalid is None
            n_bins = self._average.n_bins
            self._search = BandSearch(n_bins, self._average.width_mm / n_bins, self._min_height)
        self._average.add(frame)

    def flush(self, window: Window) -> Result:
        if self.setup.geometry.pixel_size_mm is None:
            return self._not_judged("streaks cannot be measured without pixel_size_mm")
        if window.after_gap:
            self._average, self._tracker = None, Tracker()
        average = self._average
        if average and average.width_mm < MIN_WIDTH_MM:
            return self._not_judged(f"streaks need a picture at least {MIN_WIDTH_MM:g} mm wide")
        if average is None or (profile := average.end_window()) is None:
            return Result()
        bands = self._search.update(profile, average.smoothed, window.duration_s)
        finder = self._search.finder
        sightings = _sightings(average, finder, bands or [])
        if not self._has_sheet:
            # A strip of paper that is too narrow to measure also counts as no sheet.
            if "edge_cd_mm" not in window.results.get("edge", Result()).values:
                self._window_lines.see_without_sheet(sightings, window.duration_s)
            return Result(state=self._window_lines.take_state())
        if bands is not None:
            self._profile = _cd_profile(average, finder, bands)
        return self._result(sightings, window)

    def _result(self, sightings: list[Sighting], window: Window) -> Result:
        tracks = self._tracker.update(sightings, window.duration_s)
        in_paper, on_window = self._window_lines.split(tracks, window.duration_s)
        fouled = bool(in_paper) and _is_window_fouled(window)
        judged = [self._judge(track, fouled) for track in in_paper]
        warnings = [
            f"the paper had a streak at {track.first_cd_mm:.0f} mm, which is not normal operation"
            for track, (level, _) in zip(in_paper, judged, strict=True)
            if level > 1
        ]
        judged = [(level, streak) for level, streak in judged if level >= _LISTED_SHARE]
        streaks = tuple(streak for _, streak in judged)
        structure_percent = 100 * float(structure_height(self._search.roughness))
        values: dict[str, Value] = {
            "streak_count": len(streaks),
            "streak_contrast_percent": streaks[0].contrast_percent if streaks else 0.0,
            "streak_cd_mm": streaks[0].cd_mm if streaks else None,
            "streak_width_mm": streaks[0].width_mm if streaks else None,
            "streak_limit_percent": max(self._limit_percent, structure_percent),
        }
        level, worst = max(judged, key=lambda pair: pair[0], default=(0.0, None))
        others = f" (and {len(streaks) - 1} more)" if streaks[1:] else ""
        streak = Condition(level, worst.describe() + others if worst else "")
        line = Condition(0.0)
        if on_window:
            line_level, found = self._judge(on_window[0], False)
            where = f"the line at {found.cd_mm:.0f} mm was still there with no sheet"
            line = Condition(line_level, f"{where}: clean the window")
        return Result(
            values,
            {"streaks": streaks, "cd_profile": self._profile},
            {"streak": [streak], "window_line": [line]},
            state=self._window_lines.take_state(),
            reference_warnings=warnings,
        )

    def _judge(self, track: Track, fouled: bool) -> tuple[float, Streak]:
        """Return a track's alarm level, and the track as a streak."""
        cd_mm, width_mm, height, variance = astuple(track.latest)
        contrast_percent = 100 * math.expm1(height)
        unevenness = math.sqrt(max(variance, 0.0)) / abs(height)
        is_uneven = unevenness > _MAX_UNEVENNESS
        # Smudges leave bands in the profile too. Only what runs evenly along MD is a streak.
        even_share = min(1.0, max(0.0, 1 - 2 * (unevenness - _MAX_UNEVENNESS)))
        level = even_share * abs(contrast_percent) / (_TOLERANCE * self._limit_percent)
        wandering = track.is_wandering
        either = (fouled or is_uneven) and not wandering
        figures = round(cd_mm, 1), round(width_mm, 1), round(contrast_percent, 2)
        return level, Streak(*figures, track.since, wandering, either)

    def _not_judged(self, reason: str) -> Result:
        return Result(alarms={rule.kind: NotJudged(reason) for rule in self.rules})


def _cd_profile(average: ProfileAverage, finder: BandFinder, bands: list[Band]) -> CdProfile:
    # The lamp's polynomial is fitted without the bands, which would bend it.
    streaks = modelled(bands)
    flat = finder.without_lamp(average.smoothed - streaks) + streaks
    percent = 100 * np.expm1(resample(flat, min(_PROFILE_POINTS, len(flat))))
    step_mm = average.width_mm / len(percent)
    return CdProfile(average.start_mm + step_mm / 2, step_mm, tuple(percent.round(2).tolist()))


def _sightings(average: ProfileAverage, finder: BandFinder, bands: list[Band]) -> list[Sighting]:
    return [
        Sighting(average.start_mm + band.centre_mm, band.width_mm, band.height, variance)
        for band, variance in zip(bands, average.unevenness(bands, finder), strict=True)
    ]


def _is_window_fouled(window: Window) -> bool:
    image_quality = window.results.get("image_quality")
    faults: Any = image_quality.details.get("sensor", ()) if image_quality else ()
    return any(fault.kind == "fouling" for fault in faults)
