"""The analyzer of periodic variation along MD."""

import logging
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from formwatch.analyzers.base import Analyzer, CameraSetup, MeasuredFrame, Result, Window
from formwatch.analyzers.spectrum import declarations
from formwatch.analyzers.spectrum.across_frames import AcrossFramesEstimator
from formwatch.analyzers.spectrum.baseline import LEARNING_S, Baseline
from formwatch.analyzers.spectrum.declarations import Peak, PeakKind, SpectrumSettings
from formwatch.analyzers.spectrum.estimate import Estimate, Floats
from formwatch.analyzers.spectrum.in_frame import InFrameEstimator
from formwatch.analyzers.spectrum.limits import condition, judge
from formwatch.analyzers.spectrum.presentation import build_spectrum, build_values
from formwatch.analyzers.spectrum.segments import N_BLOCKS

_log = logging.getLogger(__name__)

_BATCH_S = 0.65
_MIN_BATCH_FRAMES, _MAX_BATCH_FRAMES, _MAX_BATCH_ROWS = 8, 64, 50_000
_MAX_BLIND_S, _MAX_BLIND_WINDOWS = 5.0, 4
_MIN_SPEED_M_MIN = 1.0
_STATE_FORMAT = 1
_MAX_BASELINES = 100
_SAVE_INTERVAL_S = 30.0
_WARNING_PERCENT = 1.0
# Paper that has moved further is older, so the position on the web falls in that direction.
_DIRECTIONS = {None: (1, -1), "down": (-1,), "right": (-1,), "up": (1,), "left": (1,)}


class SpectrumAnalyzer(Analyzer):
    """Collects each frame's MD profile, and passes batches of them to the two estimators."""

    name = "spectrum"
    order = 40
    signals = declarations.SIGNALS
    details = (declarations.DETAIL,)
    rules = (declarations.RULE,)
    settings_type = SpectrumSettings
    _inputs: tuple[object, ...]
    """What the last result was made from."""
    _last_s: float

    def __init__(self, setup: CameraSetup, settings: SpectrumSettings | None = None) -> None:
        super().__init__(setup)
        self._settings = settings = settings or SpectrumSettings()
        on_s, off_s = settings.on_delay_s, settings.off_delay_s
        self.rules = (replace(declarations.RULE, on_delay_s=on_s, off_delay_s=off_s),)
        self._is_md_vertical = setup.geometry.md_axis == "vertical"
        self._baselines: dict[str, Baseline] = {}
        self._grade: str | None = None
        self._speed_m_min: float | None = None
        self._blind_s = 0.0
        self._has_paper = self._has_new_state = False
        self._restart(N_BLOCKS)

    @classmethod
    def is_enabled(cls, setup: CameraSetup, settings: SpectrumSettings | None) -> bool:
        web_runs, md_axis = settings and settings.web_runs, setup.geometry.md_axis
        if web_runs and (web_runs in ("down", "up")) != (md_axis == "vertical"):
            raise ValueError(f'web_runs = "{web_runs}" does not agree with md_axis = "{md_axis}"')
        return setup.geometry.pixel_size_mm is not None and (settings is None or settings.enabled)

    def restore(self, state: Any) -> None:
        try:
            if state["format"] != _STATE_FORMAT:
                raise ValueError(f"unknown format {state['format']}")
            stored = state["baselines"].items()
            self._baselines = {key: Baseline.from_json(each) for key, each in stored}
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            _log.warning("The stored normal peaks cannot be read, and are learnt again: %r", error)

    def process(self, frame: MeasuredFrame) -> None:
        self._long.step()
        if frame.invalid or self.context.suppressed:
            return
        self._has_paper = True
        measured = frame.measurement
        profile = measured.row_means if self._is_md_vertical else measured.column_means
        if frame.has_defect or len(profile) < N_BLOCKS:
            return
        if len(profile) != self._length_px or self.context is not self._context:
            self._follow_context(len(profile))
        time_s = frame.frame.time_s
        if time_s <= self._last_s:
            return
        self._last_s = time_s
        self._times_s.append(time_s)
        self._profiles.append(profile)
        count = len(self._times_s)
        if count >= self._batch_frames or (
            count >= _MIN_BATCH_FRAMES and time_s - self._times_s[0] >= _BATCH_S
        ):
            self._add_batch()

    def flush(self, window: Window) -> Result:
        self._blind_s = 0.0 if self._has_paper else self._blind_s + window.duration_s
        self._has_paper = False
        is_blind = self._blind_s > max(_MAX_BLIND_S, _MAX_BLIND_WINDOWS * window.duration_s)
        is_other_paper = self.context.suppressed or self.context.grade != self._grade
        if (window.after_gap or is_blind or is_other_paper) and self._context is not None:
            self._restart(self._length_px)
        inputs = self._short.estimate, self._long.estimate, self.context.reference_id
        if inputs != self._inputs:
            self._result, self._inputs = self._evaluate(), inputs
        if not self._has_new_state:
            return self._result
        self._has_new_state = False
        baselines = {key: each.to_json() for key, each in self._baselines.items()}
        return replace(self._result, state={"format": _STATE_FORMAT, "baselines": baselines})

    def _restart(self, length_px: int) -> None:
        """Forget the averages, because the next frames do not continue the last ones."""
        geometry = self.setup.geometry
        pixel_size_mm = geometry.pixel_size_mm or 1.0
        self._short = InFrameEstimator(length_px, pixel_size_mm, geometry.wire_mark_below_mm)
        self._long = AcrossFramesEstimator(
            length_px, pixel_size_mm, self.setup.elements, _DIRECTIONS[self._settings.web_runs]
        )
        self._length_px = length_px
        self._batch_frames = int(
            np.clip(_MAX_BATCH_ROWS // length_px, _MIN_BATCH_FRAMES, _MAX_BATCH_FRAMES)
        )
        self._last_s = -np.inf
        self._times_s: list[float] = []
        self._profiles: list[Floats] = []
        self._context: object = None
        self._inputs = (None, None, None)
        self._result = Result()

    def _follow_context(self, length_px: int) -> None:
        speed_m_min = self.context.speed_m_min
        if speed_m_min is not None and not speed_m_min >= _MIN_SPEED_M_MIN:
            speed_m_min = None
        if length_px != self._length_px or self.context.grade != self._grade:
            self._restart(length_px)
        self._context, self._grade = self.context, self.context.grade
        self._speed_m_min = speed_m_min

    def _add_batch(self) -> None:
        times_s, profiles = np.array(self._times_s), np.array(self._profiles, np.float32)
        self._times_s, self._profiles = [], []
        self._short.add(profiles, float(times_s[-1] - times_s[0]), self._speed_m_min)
        bars = self._short.estimate.lines if self._short.estimate else ()
        self._long.add(times_s, profiles, self._speed_m_min, bars)

    def _evaluate(self) -> Result:
        short, long = self._short.estimate, self._long.estimate
        if short is None and long is None:
            return Result()
        settings = self._settings
        judged: list[tuple[float, Peak]] = []
        can_judge = long is not None
        for name, estimate in ("in_frame", short), ("across_frames", long):
            if estimate is not None:
                baseline = self._baseline_for(name, estimate)
                can_judge &= baseline.can_judge(estimate, settings.growth, settings.min_percent)
                judged += [
                    judge(line, baseline, settings, self.setup.elements) for line in estimate.lines
                ]
        judged.sort(key=lambda each: -each[0])
        conditions = [
            condition(kind, [each for each in judged if each[1].kind == kind], can_judge)
            for kind in get_args(PeakKind)
        ]
        peaks = sorted((peak for _, peak in judged), key=lambda peak: -peak.amplitude_percent)
        return Result(
            values=build_values(peaks, short is not None, long is not None),
            details={"spectrum": build_spectrum(short, long, peaks, self._speed_m_min)},
            alarms={"periodic": conditions},
            reference_warnings=[
                f"The reference has {peak.kind}. It will count as normal up to "
                f"{settings.max_percent:g}%: see the spectrum."
                for peak in peaks[:1]
                if peak.amplitude_percent >= _WARNING_PERCENT
            ],
        )

    def _baseline_for(self, estimator: str, estimate: Estimate) -> Baseline:
        """Return the baseline of the reference in force, after it has learnt from the estimate."""
        key = f"{estimator}/{self.context.reference_id}/{self.context.grade}"
        baseline = self._baselines.pop(key, None)
        if baseline is None:
            baseline, self._has_new_state = Baseline.start(estimate), True
        elif baseline.learnt_s < LEARNING_S and estimate not in self._inputs:
            saves = baseline.learnt_s // _SAVE_INTERVAL_S
            baseline.learn(estimate)
            self._has_new_state |= baseline.learnt_s // _SAVE_INTERVAL_S > saves
        # The dictionary is in order of use, so the baseline that is dropped is the longest unused.
        self._baselines[key] = baseline
        if len(self._baselines) > _MAX_BASELINES:
            del self._baselines[next(iter(self._baselines))]
        return baseline
