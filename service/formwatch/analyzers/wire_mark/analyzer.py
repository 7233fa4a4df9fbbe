"""The analyzer of the wire mark. It looks at one small patch a second."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from formwatch.analyzers.base import Analyzer, CameraSetup, MeasuredFrame, Result, Window
from formwatch.analyzers.wire_mark.waves import Power, Wave, WaveFinder
from formwatch.core.signals import Detail, Metric, Signal, Value

State = Literal["measured", "none", "unresolved"]

_INTERVAL_S = 1.0
_FIRST_PATCHES, _PATCHES = 4, 8
_MAX_AGE_S, _MAX_AGE_WINDOWS = 5.0, 4
_SIDE_PX, _FINE_SIDE_PX, _MIN_SIDE_PX = 128, 256, 16
_MIN_SIDE_MM = 12.0
_HYSTERESIS = 1.25


@dataclass(frozen=True, slots=True)
class WireMarkSettings:
    enabled: bool = True
    min_pitch_mm: float = 0.5
    """The finest pitch that the wire can have. No pitch is given that may be an alias of it."""

    def __post_init__(self) -> None:
        if not 0.05 <= self.min_pitch_mm <= 10:
            raise ValueError("min_pitch_mm must be from 0.05 to 10")


@dataclass(frozen=True, slots=True)
class WireMark:
    state: State
    note: str | None
    """Why there is no pitch, if there is none."""
    waves: tuple[Wave, ...]
    """The strongest first."""


class WireMarkAnalyzer(Analyzer):
    name = "wire_mark"
    order = 45
    settings_type = WireMarkSettings
    signals = (
        Signal(
            "wire_mark_pitch_mm",
            "Wire mark pitch",
            "mm",
            "The distance between the lines of the strongest wave of the wire mark",
            metric=Metric("wire_mark_pitch_meters", 0.001),
            modbus_register=110,
        ),
        Signal(
            "wire_mark_angle_deg",
            "Wire mark angle",
            "°",
            "The direction of that wave: 0 for lines across the web, 90 for lines along it",
            metric=Metric("wire_mark_angle_radians", math.pi / 180),
            modbus_register=112,
            range=(-70, 110),
        ),
        Signal(
            "wire_mark_percent",
            "Wire mark strength",
            "%",
            "The amplitude of that wave, as a share of the light; 0 if there is no wire mark",
            metric=Metric("wire_mark_amplitude_ratio", 0.01),
            modbus_register=114,
            range=(0, 10),
            paper_property=True,
        ),
        Signal(
            "wire_mark_state",
            "Wire mark",
            "",
            "measured; none; or unresolved, if the pixels are too large to give the pitch",
            type=str,
            aggregation="label",
        ),
    )
    details = (Detail("wire_mark", WireMark, "The waves of the wire mark"),)

    def __init__(self, setup: CameraSetup, settings: WireMarkSettings | None = None) -> None:
        super().__init__(setup)
        self._min_pitch_mm = (settings or WireMarkSettings()).min_pitch_mm
        self._pixel_size_mm = setup.geometry.pixel_size_mm or 1.0
        is_fine = _SIDE_PX * self._pixel_size_mm < _MIN_SIDE_MM
        self._side_px = _FINE_SIDE_PX if is_fine else _SIDE_PX
        self._finder: WaveFinder | None = None
        self._followed: Wave | None = None
        self._powers: list[Power] = []
        self._due_s, self._age_s, self._result = -math.inf, 0.0, Result()

    @classmethod
    def is_enabled(cls, setup: CameraSetup, settings: WireMarkSettings | None) -> bool:
        return setup.geometry.pixel_size_mm is not None and (settings is None or settings.enabled)

    def process(self, frame: MeasuredFrame) -> None:
        time_s = frame.frame.time_s
        if time_s < self._due_s or frame.invalid or frame.has_defect or self.context.suppressed:
            return
        geometry, pixels = self.setup.geometry, frame.frame.pixels
        side = min(self._side_px, min(pixels.shape) // _MIN_SIDE_PX * _MIN_SIDE_PX)
        if not side:
            return
        if self._finder is None or self._finder.side_px != side:
            pitches_mm = self._min_pitch_mm, geometry.wire_mark_below_mm
            self._finder, self._powers = WaveFinder(side, self._pixel_size_mm, *pitches_mm), []
        top, left = ((length - side) // 2 for length in pixels.shape)
        patch = pixels[top : top + side, left : left + side]
        patch = patch if geometry.md_axis == "vertical" else patch.T
        self._powers.append(self._finder.power(patch, geometry.black_level))
        self._age_s = 0.0
        # The first result is taken from consecutive frames, so that it is there at once.
        is_first = not self._result.values and len(self._powers) < _FIRST_PATCHES
        self._due_s = time_s if is_first else time_s + _INTERVAL_S

    def flush(self, window: Window) -> Result:
        is_stale = self._age_s > max(_MAX_AGE_S, _MAX_AGE_WINDOWS * window.duration_s)
        self._age_s += window.duration_s
        if is_stale or window.after_gap or self.context.suppressed:
            self._powers, self._due_s, self._result = [], -math.inf, Result()
        needed = _PATCHES if self._result.values else _FIRST_PATCHES
        if self._finder is not None and len(self._powers) >= needed:
            mean = np.mean(self._powers, axis=0)
            self._powers = []
            self._result = self._describe(self._finder.find(mean), self._finder.can_see)
        return self._result

    def _describe(self, waves: list[Wave], can_see: bool) -> Result:
        wave = max(waves, key=self._preference, default=None)
        self._followed = wave or self._followed
        values: dict[str, Value] = {}
        state: State = "measured"
        note = None
        if wave is not None:
            values["wire_mark_pitch_mm"] = wave.pitch_mm
            values["wire_mark_angle_deg"] = wave.angle_deg
            values["wire_mark_percent"] = wave.amplitude_percent
        if wave is None and can_see and 2 * self._pixel_size_mm < self._min_pitch_mm:
            state, note = "none", "No wire mark stands out from the formation."
            values["wire_mark_percent"] = 0.0
        elif wave is None or wave.pitch_mm is None:
            state = "unresolved"
            note = (
                f"Pixels of {self._pixel_size_mm:g} mm cannot tell this wire's pitch from an "
                f"alias. Use pixels under {self._min_pitch_mm / 2:g} mm, or raise "
                f"wire_mark.min_pitch_mm if the wire is coarser than {self._min_pitch_mm:g} mm."
            )
        values["wire_mark_state"] = state
        return Result(values, {"wire_mark": WireMark(state, note, tuple(waves))})

    def _preference(self, wave: Wave) -> tuple[bool, float]:
        """Prefer a resolved wave, and stay with one wave so that the trend does not jump."""
        last = self._followed
        is_followed = (
            last is not None
            and math.isclose(wave.apparent_pitch_mm, last.apparent_pitch_mm, rel_tol=0.03)
            and abs((wave.angle_deg or 0) - (last.angle_deg or 0)) < 5
        )
        return wave.pitch_mm is not None, wave.amplitude_percent * (
            _HYSTERESIS if is_followed else 1
        )
