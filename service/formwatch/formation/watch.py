"""One camera's formation, from pixels to a verdict, on frame time."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import DTypeLike

from formwatch.formation.assessment import Assessment, Invalid, Observation
from formwatch.formation.assessor import Assessor
from formwatch.formation.feature_spec import DEFAULT_WAVELET, FeatureSpec, Optics, spec_for
from formwatch.formation.lasting import LastingFaults
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import Sampler
from formwatch.formation.sensor import SensorHealth
from formwatch.formation.settings import ChartSettings
from formwatch.formation.validity import why_invalid
from formwatch.formation.window import WINDOW_S, Window
from formwatch.mspc import chart
from formwatch.texture import signature
from formwatch_drivers.frame import Frame

_GAP_S = 5.0
# One late frame must not stand for the whole of a delay.
_LONGEST_WINDOW_S = 1.25
_CLOCK_ROUNDING_S = 1e-6


def prepare(spec: FeatureSpec | None, dtype: DTypeLike) -> None:
    """Compile, or load, all that a watch will need for such frames. None is the default spec."""
    signature.prepare(spec.wavelet if spec else DEFAULT_WAVELET, dtype)
    chart.prepare()


class FormationWatch:
    """Used from one thread."""

    def __init__(self, optics: Optics, settings: ChartSettings) -> None:
        self._optics, self._settings = optics, settings
        self._fingerprint: int | None = None
        self._faults = LastingFaults()
        self.use(None)

    def use(self, model: FormationModel | None, memory: Sequence[float] | None = None) -> None:
        """Judge the next frames by `model`. An assessment's `memory` carries on its alarm."""
        self._model, self._memory = model, memory
        self._kind: tuple[tuple[int, ...], int, bool] | None = None

    def restart(self) -> None:
        """Forget the windows so far. A standing alarm is confirmed or cleared afresh."""
        self._window: Window | None = None
        self._previous: signature.Measurement | None = None
        if self._kind is not None:
            self._assessor.restart()

    def add(self, frame: Frame) -> Observation:
        """Measure a frame. Raise `ImageError` if it is too small for any signature."""
        if (frame.pixels.shape, frame.full_scale, frame.lossy) != self._kind:
            self._adapt_to(frame)
        time_s, window, sampler = frame.time_s, self._window, self._sampler
        if window is not None and not 0 <= time_s - window.start_s <= _GAP_S:
            self.restart()
        window = self._window = self._window or Window(time_s, self._assessor.static.new_pairs())

        measured = sampler.measure(frame)
        invalid: Invalid | None = why_invalid(measured, frame.full_scale, self._suitable)
        if invalid in (None, "no_sheet") and measured.fingerprint == self._fingerprint:
            invalid = "frozen"
        self._fingerprint = measured.fingerprint
        window.brightness_sum += measured.mean / frame.full_scale
        sample = None
        if invalid:
            window.invalid[invalid] += 1
        else:
            sample = sampler.sample(frame, measured)
            sample[sampler.columns.static] = self._assessor.static.shares
            window.samples.append(sample)
            if self._previous is not None:
                window.pairs.append((self._previous, measured))
            self._previous = measured

        closed = time_s - window.start_s >= WINDOW_S - _CLOCK_ROUNDING_S
        return Observation(
            invalid,
            sample,
            sampler.spec,
            sample is not None and self._suitable is not None,
            self._close(window, time_s) if closed else None,
        )

    def _close(self, window: Window, time_s: float) -> Assessment:
        assessment = self._assessor.assess(window, min(time_s - window.start_s, _LONGEST_WINDOW_S))
        self._window = Window(time_s, self._assessor.static.new_pairs())
        self._memory = assessment.memory if self._suitable else self._memory
        return replace(assessment, mismatch=self._mismatch) if self._mismatch else assessment

    def _adapt_to(self, frame: Frame) -> None:
        """Set up for frames like this one, and see whether the model can judge them."""
        model = self._model
        like = model and model.spec
        spec = (
            spec_for(frame, self._optics, like.method, like.wavelet, like.levels)
            if like
            else spec_for(frame, self._optics)
        )
        self._mismatch = model and model.spec.mismatch(spec)
        self._suitable = None if self._mismatch else model
        self._sampler = Sampler(spec)
        health = SensorHealth(spec, self._suitable, self._faults)
        self._assessor = Assessor(spec, self._suitable, health, self._settings, self._memory)
        self._kind = frame.pixels.shape, frame.full_scale, frame.lossy
        self.restart()
