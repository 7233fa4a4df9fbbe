"""A web and a camera reduced to MD profiles, so that hours of frames take seconds.

The spectrum analyzer reads only each frame's mean along CD, and this makes just that.
"""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace

import numpy as np
from scipy import ndimage, signal

from formwatch.analyzers.base import WINDOW_S, CameraSetup, Context, Window
from formwatch.analyzers.spectrum import SpectrumAnalyzer
from formwatch.core.geometry import CameraGeometry

RECORD_STEP_MM = 12.8
_N_FORMATIONS = 4096


def sine(percent, wavelength_mm):
    """Return a variation of the web, as a function of the position in millimetres."""
    return lambda at_mm: percent / 100 * np.sin(2 * np.pi * at_mm / wavelength_mm)


def recorded(transmission):
    """Return the variation of a record with a sample every 12.8 mm, interpolated linearly."""
    places_mm = np.arange(len(transmission)) * RECORD_STEP_MM
    return lambda at_mm: np.interp(at_mm % places_mm[-1], places_mm, transmission - 1)


@dataclass
class Machine:
    """A running web under one camera, and its analyzer. Fields may be changed between runs."""

    speed_m_min: float = 800.0
    speed_error: float | None = 0.002
    """Of the DCS's speed. None means that the DCS gives no speed."""
    fps: float = 60.0
    pixel_size_mm: float = 0.2
    length_px: int = 576
    md_axis: str = "vertical"
    direction: int = 1
    jitter_s: float = 0.001
    dropped: float = 0.02
    flicker: float = 0.01
    formation: float = 0.005
    """The rms of the flocs that is left in a mean along CD."""
    wander: float = 0.005
    """The rms of a drift of the light, with a time constant of 10 s."""
    fouling: float = 0.02
    """The rms of the marks on the window that is left in a mean along CD."""
    elements: dict = field(default_factory=dict)
    context: Context = Context()
    seed: int = 0

    def __post_init__(self):
        self._rng = np.random.default_rng(self.seed)
        self.time_s = self._position_mm = 0.0
        self._drift = np.zeros(1)
        self.state = None
        flocs = self._rng.standard_normal(_N_FORMATIONS * self.length_px)
        flocs = ndimage.gaussian_filter1d(flocs, 1.5 / self.pixel_size_mm) + 0.03 * flocs
        self._flocs = np.lib.stride_tricks.sliding_window_view(flocs / flocs.std(), self.length_px)
        places = np.linspace(-1, 1, self.length_px)
        self._lamp = 140 * (1 - 0.2 * places**2 + 0.05 * places + self.fouling * self._flocs[0])
        self.restart()

    def restart(self):
        """Start a new analyzer from the stored state, as the service does."""
        geometry = CameraGeometry(self.pixel_size_mm, self.md_axis)
        self.analyzer = SpectrumAnalyzer(CameraSetup(geometry, elements=self.elements))
        if self.state is not None:
            self.analyzer.restore(self.state)

    def profiles(self, duration_s, *variations):
        """Return the timestamps and the profiles of the next frames."""
        rng, count = self._rng, round(duration_s * self.fps)
        elapsed_s = np.arange(count) / self.fps
        speed_mm_s = self.speed_m_min * 1000 / 60
        rows_mm = self.direction * self.pixel_size_mm * np.arange(self.length_px)
        at_mm = self._position_mm + speed_mm_s * elapsed_s[:, None] + rows_mm + 1000
        flocs = self._flocs[rng.integers(len(self._flocs), size=count)]
        web = 1 + self.formation * rng.choice([-1, 1], (count, 1)) * flocs
        for variation in variations:
            web += variation(at_mm)
        keep = np.exp(-0.1 / self.fps)
        drift, self._drift = signal.lfilter(
            [(1 - keep**2) ** 0.5], [1, -keep], rng.standard_normal(count), zi=self._drift
        )
        web *= (1 + self.wander * drift + self.flicker * rng.standard_normal(count))[:, None]
        web *= self._lamp
        times_s = np.sort(self.time_s + elapsed_s + self.jitter_s * rng.standard_normal(count))
        self.time_s += count / self.fps
        self._position_mm += speed_mm_s * count / self.fps
        kept = rng.random(count) >= self.dropped
        return times_s[kept], web[kept]

    def feed(self, times_s, profiles):
        """Pass frames to the analyzer. Return the time and the result of each window."""
        told = None if self.speed_error is None else self.speed_m_min * (1 + self.speed_error)
        self.analyzer.context = replace(self.context, speed_m_min=told)
        means = "row_means" if self.md_axis == "vertical" else "column_means"
        frame = SimpleNamespace(
            frame=SimpleNamespace(), measurement=SimpleNamespace(), invalid=None, has_defect=False
        )
        results, per_window = [], max(round(WINDOW_S * self.fps), 1)
        for count, (time_s, profile) in enumerate(zip(times_s.tolist(), profiles, strict=True), 1):
            frame.frame.time_s = time_s
            setattr(frame.measurement, means, profile)
            self.analyzer.process(frame)
            if count % per_window == 0:
                result = self.analyzer.flush(Window(per_window / self.fps, per_window))
                self.state = result.state or self.state
                results.append((time_s, result))
        return results

    def run(self, duration_s, *variations):
        """Make frames and analyse them. Return the time and the result of each window."""
        n_parts = max(round(duration_s * self.fps / 1200), 1)
        parts = (self.profiles(duration_s / n_parts, *variations) for _ in range(n_parts))
        return [each for part in parts for each in self.feed(*part)]


def spectrum_of(results):
    return results[-1][1].details["spectrum"]


def alarm_levels(results):
    """Return the highest level of the periodic alarm in each window; 0 where it is not known."""
    causes = (result.alarms.get("periodic", ()) for _, result in results)
    return np.array([max((c.level or 0 for c in each), default=0) for each in causes])
