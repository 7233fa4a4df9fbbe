"""A window's frames as samples, with their static pattern and their wire mark."""

from collections import Counter, deque
from dataclasses import dataclass, replace

import numpy as np

from formwatch.analyzers.base import MeasuredFrame
from formwatch.formation.assessment import Invalid
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import Sampler, Samples
from formwatch.formation.static import StaticEstimate, StaticPattern
from formwatch.formation.validity import shows_flocs
from formwatch.mspc.pca import Floats
from formwatch_drivers.frame import Frame

# Frames that are closer in time may show the same flocs, and those would seem static.
_MIN_PAIR_INTERVAL_S = 0.014
_MAX_PAIRED_FRAMES = 20
_MARK_INTERVAL_S = 3.0
_MARK_FRAMES = 3
_MARK_AVERAGED = 24
_MARK_OUTDATED_CHANGE = 0.12  # in the logarithm of a fine band
_MARK_UNSTEADY = 0.12  # of a band's variance


@dataclass(frozen=True, slots=True)
class SampledWindow:
    spec: FeatureSpec
    samples: Samples | None
    """Of the valid frames."""
    mean: Floats | None
    invalid: Counter[Invalid]
    n_frames: int
    brightness: float
    static: StaticEstimate
    shape: tuple[int, ...]
    """Of the last frame. It is smaller than the spec's while the edge of the web is in view."""
    mostly_invalid: Invalid | None
    """Why the window as a whole is no picture of paper, if it is not."""


class WindowSampler:
    """Collects frames of one spec. `model` is a reference that matches the spec, if any."""

    def __init__(self, spec: FeatureSpec, model: FormationModel | None) -> None:
        self._sampler, self._model = Sampler(spec), model
        self._static = StaticPattern(self._sampler, model.static_shares if model else None)
        self._paired: deque[MeasuredFrame] = deque(maxlen=_MAX_PAIRED_FRAMES)
        self._mark = _MarkAverage(self._sampler)
        self._start_window()

    def add(self, measured: MeasuredFrame) -> None:
        frame, measurement = measured.frame, measured.measurement
        self._brightness += measurement.mean / frame.full_scale
        self._shape = frame.pixels.shape
        if measured.invalid:
            self._invalid[measured.invalid] += 1
            return
        if measurement.covered_pixels is not None:
            frame = replace(frame, pixels=measurement.covered_pixels)
            measured = replace(measured, frame=frame)
        self._rows.append(self._sampler.sample(frame, measurement, with_mark=False))
        self._times_s.append(frame.time_s)
        if self._paired:
            last = self._paired[-1]
            if last.origin != measured.origin or last.frame.pixels.shape != self._shape:
                self._paired.clear()
            elif (
                abs(frame.time_s - last.frame.time_s) < _MIN_PAIR_INTERVAL_S
                or measurement.fingerprint == last.measurement.fingerprint
            ):
                return
        self._paired.append(measured)

    def close(self, duration_s: float) -> SampledWindow:
        """Return the window, and start the next one."""
        spec, columns = self._sampler.spec, self._sampler.columns
        clean = [each for each in self._paired if not each.has_defect]
        paired = clean if len(clean) > 1 else list(self._paired)
        static = self._static.update([(m.frame, m.measurement) for m in paired], duration_s)
        samples = mean = None
        if self._rows:
            rows = np.array(self._rows)
            rows[:, columns.static] = static.shares
            rows[:, columns.mark] = self._mark.update([m.frame for m in paired], rows, duration_s)
            samples, mean = Samples(spec, rows, np.array(self._times_s)), rows.mean(axis=0)
        n_frames = len(self._rows) + self._invalid.total()
        brightness = max(self._brightness / n_frames, 0.0)
        reason: Invalid | None = None
        if mean is None or 2 * len(self._rows) < n_frames:
            reason = self._invalid.most_common(1)[0][0]
        elif static.n_pairs:
            # In a single frame, a smudge in front of the bare wire looks like flocs.
            moving = np.exp(mean[columns.bands])
            moving[columns.formation] *= np.sqrt(1 - static.shares)
            reason = None if shows_flocs(moving, brightness, self._model) else "no_sheet"
        window = SampledWindow(
            spec, samples, mean, self._invalid, n_frames, brightness, static, self._shape, reason
        )
        self._start_window()
        return window

    def _start_window(self) -> None:
        self._rows: list[Floats] = []
        self._times_s: list[float] = []
        self._invalid: Counter[Invalid] = Counter()
        self._brightness = 0.0
        while len(self._paired) > 1:
            self._paired.popleft()


class _MarkAverage:
    """The `mark` columns. They are slow to measure and slow to change, so few frames are used."""

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler
        self._recent: deque[Floats] = deque(maxlen=_MARK_AVERAGED)
        self._average: Floats = np.empty(0)
        self._bands: Floats = np.empty(0)
        self._due_s = 0.0
        self._is_settled = False

    def update(self, frames: list[Frame], rows: Floats, duration_s: float) -> Floats:
        columns = self._sampler.columns
        bands = rows[:, : columns.mark.stop - columns.mark.start - 1].mean(axis=0)
        fine = bands[: max(columns.wire.stop, 3)]
        self._due_s -= duration_s
        if self._recent and np.abs(fine - self._bands).max() > _MARK_OUTDATED_CHANGE:
            self._recent.clear()
        if self._recent and self._due_s > 0:
            return self._average
        for frame in frames[-1 if self._recent and self._is_settled else -_MARK_FRAMES :]:
            self._recent.append(self._sampler.wire_mark(frame) ** 2)
        # A mesh of nearly two pixels shows more strongly in some frames than in others.
        scatter = np.std(self._recent, axis=0)[:-1] / np.exp(2 * bands)
        self._is_settled = len(self._recent) > _MARK_FRAMES and scatter.max() < _MARK_UNSTEADY
        self._due_s = _MARK_INTERVAL_S if self._is_settled else 0.0
        self._average, self._bands = np.asarray(np.sqrt(np.mean(self._recent, axis=0))), fine
        return self._average
