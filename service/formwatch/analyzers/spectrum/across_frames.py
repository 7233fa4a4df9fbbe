"""Wavelengths longer than a part of a frame: Welch's spectrum from frame to frame.

It works in time, not in distance. An error of the speed therefore only scales the wavelengths.
"""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from formwatch.analyzers.spectrum.aliases import (
    MIN_COVERAGE,
    Sampling,
    alias_probabilities,
    plausible_wavelengths,
)
from formwatch.analyzers.spectrum.curves import background_curves
from formwatch.analyzers.spectrum.detection import Detection, LineDetector
from formwatch.analyzers.spectrum.elements import ElementTable
from formwatch.analyzers.spectrum.estimate import (
    MAX_WAVELENGTH_MM,
    SPEED_STEP,
    Estimate,
    Floats,
    Line,
    is_close,
    mm_per_s,
)
from formwatch.analyzers.spectrum.frame_clock import recover_clock
from formwatch.analyzers.spectrum.in_frame import MIN_CYCLES
from formwatch.analyzers.spectrum.segments import (
    N_BLOCKS,
    PADDING,
    Segment,
    SegmentAverage,
)
from formwatch.core.geometry import MachineElement

_MIN_SEGMENT_S, _MAX_SEGMENT_S = 30.0, 60.0
_SEGMENT_MM = 2.7 * MAX_WAVELENGTH_MM
_FIRST_SEGMENT_S = 4.0
_MIN_LENGTH, _LENGTH_STEP, _MAX_LENGTH = 64, 256, 8192
_MAX_CYCLES_REPORTED = MIN_CYCLES + 0.5
_MAX_DIRECT_ERROR = 0.01
_SAME_LINE = 0.005
_MERGED_BINS = 1.5 * PADDING
_MAX_FAILURES = 8
"""The search ends when this many bins have proved to be noise."""


@dataclass(frozen=True, slots=True, eq=False)
class _Batch:
    times_s: Floats
    blocks: NDArray[np.float32]
    speed_m_min: float | None
    bars: tuple[Line, ...]
    """The lines that were found within the frames."""


class AcrossFramesEstimator:
    """The first segments are short and double in length, so that a strong line shows early."""

    def __init__(
        self,
        length_px: int,
        pixel_size_mm: float,
        elements: Mapping[str, MachineElement],
        directions: tuple[int, ...],
    ) -> None:
        self._frame_mm = length_px * pixel_size_mm
        self._block_starts = np.rint(np.arange(N_BLOCKS) * length_px / N_BLOCKS).astype(np.intp)
        self._elements, self._directions = elements, directions
        self._restart()

    def _restart(self) -> None:
        self._batches: deque[_Batch] = deque()
        self._average = SegmentAverage()
        self._full_length = 0
        self._analysed_s = self._due_s = -math.inf
        self._steps: Iterator[None] | None = None
        self.estimate: Estimate | None = None

    def add(
        self,
        times_s: Floats,
        profiles: NDArray[np.float32],
        speed_m_min: float | None,
        bars: tuple[Line, ...],
    ) -> None:
        """Take a batch of profiles, one in each row, and start an analysis if one is due."""
        first_m_min = next((each.speed_m_min for each in self._batches if each.speed_m_min), None)
        if speed_m_min and first_m_min and not is_close(speed_m_min, first_m_min, SPEED_STEP):
            self._restart()
        if not self._batches:
            self._analysed_s = float(times_s[0])
            self._due_s = times_s[0] + _FIRST_SEGMENT_S
        blocks = np.add.reduceat(profiles, self._block_starts, axis=1)
        self._batches.append(_Batch(times_s, blocks, speed_m_min, bars))
        is_due = self._steps is None and times_s[-1] >= self._due_s
        if is_due and sum(len(batch.times_s) for batch in self._batches) >= _MIN_LENGTH:
            self._steps = self._analyse()

    def step(self) -> None:
        """Do a small part of the running analysis, so that no frame waits long."""
        if self._steps is not None and next(self._steps, False) is False:
            self._steps = None

    def _analyse(self) -> Iterator[None]:
        times_s = np.concatenate([batch.times_s for batch in self._batches])
        blocks = np.concatenate([batch.blocks for batch in self._batches])
        speeds = [batch.speed_m_min for batch in self._batches if batch.speed_m_min]
        speed_m_min = sum(speeds) / len(speeds) if self._batches[-1].speed_m_min else None
        bars = [bar for batch in self._batches for bar in batch.bars[:2]]
        clock = recover_clock(times_s)
        step_mm = mm_per_s(speed_m_min) * clock.period_s if speed_m_min else math.inf
        full = self._full_length = _full_length(self._full_length, clock.period_s, step_mm)
        available = 1.1 * (clock.ticks[-1] + 1)
        length = full if available >= full else max(2 ** int(math.log2(available)), _MIN_LENGTH)

        end_s = float(times_s[-1])
        duration_s, self._analysed_s = end_s - self._analysed_s, end_s
        next_length = min(2 * length, full)
        wait = length / 2 if length == full else max(next_length - clock.ticks[-1], length / 4)
        # A batch ends later than it is due, on average by half its length.
        late_s = (end_s - self._batches[-1].times_s[0]) / 2
        self._due_s = end_s + wait * clock.period_s - late_s
        while self._batches[0].times_s[-1] < self._due_s - next_length * clock.period_s:
            self._batches.popleft()
        yield
        yield from self._average.add(blocks, clock, length, speed_m_min)
        yield
        sampling = None
        if self._frame_mm >= MIN_COVERAGE * step_mm:
            elements = ElementTable(self._elements, speed_m_min)
            sampling = Sampling(self._frame_mm, step_mm, elements, self._directions)
        detector = LineDetector(self._average, sampling)
        yield
        segment = self._average.segments[0]
        bins_per_hz = PADDING * length * clock.period_s
        previous = self.estimate.lines if self.estimate else ()
        known = [bins_per_hz * (line.apparent_hz or 0) for line in previous]
        detections, failures = [], 0
        for index in detector.screen():
            yield
            if detection := detector.test(index, known):
                detections.append(detection)
            elif (failures := failures + 1) == _MAX_FAILURES:
                break
        yield
        kept = _without_leakage(detections, self._average)
        kept = [each for each in kept if not self._is_from_bars(each, bars)]
        yield
        lines = self._resolve(kept, segment, sampling)
        yield
        curves = background_curves(
            detector, segment, sampling, [each.position for each in detections]
        )
        is_full = self._average.is_full
        resolution_hz = PADDING / bins_per_hz
        self.estimate = Estimate(lines, *curves, duration_s, is_full, resolution_hz, segment)

    def _is_from_bars(self, line: Detection, bars: list[Line]) -> bool:
        """Return whether a line is a short wave, or what such a wave leaks into the channels."""
        return line.cycles_in_frame > _MAX_CYCLES_REPORTED or any(
            abs(self._frame_mm / bar.wavelength_mm - line.cycles_in_frame) < 0.5
            or (not line.is_one_wave and line.amplitude_percent < bar.amplitude_percent)
            for bar in bars
            if bar.wavelength_mm is not None
        )

    def _resolve(
        self, detections: list[Detection], segment: Segment, sampling: Sampling | None
    ) -> tuple[Line, ...]:
        """Give each line its wavelength, if one of its aliases is nearly certain."""
        aliased = [each for each in detections if each.orders is not None]
        posteriors = [each.log_posterior.reshape(len(self._directions), -1) for each in aliased]
        probabilities = dict(zip(aliased, alias_probabilities(posteriors), strict=True))
        known_mm = [line.wavelength_mm for line in self.estimate.lines] if self.estimate else []
        lines: list[Line] = []
        for each in detections:
            cycles_per_step = each.position / (PADDING * segment.n_frames)
            found: tuple[float, ...] = ()
            if sampling is not None and each.orders is not None:
                aliases_mm = sampling.step_mm / np.abs(each.orders + cycles_per_step)
                found = plausible_wavelengths(aliases_mm, probabilities[each], known_mm)
                # Beyond half the frame rate, a wavelength rests on the exact frame period.
                if not segment.clock.is_regular and min(found, default=0) < 2 * sampling.step_mm:
                    found = ()
            # A strong wave that is hardly longer than a frame shows its wavelength directly.
            is_precise = each.cycles_error < _MAX_DIRECT_ERROR * each.cycles_in_frame
            is_short = each.cycles_in_frame >= (1 if sampling is None else 0.5)
            if len(found) != 1 and each.is_one_wave and is_precise and is_short:
                found = (self._frame_mm / each.cycles_in_frame,)
            measured = each.amplitude_percent, each.error_percent, segment.speed_m_min
            apparent_hz = cycles_per_step / segment.clock.period_s
            wavelength_mm, candidates_mm = (found[0], ()) if len(found) == 1 else (None, found)
            # A varying speed can split a line. Its strongest part has come first.
            if not any(is_close(wavelength_mm, old.wavelength_mm, _SAME_LINE) for old in lines):
                line = Line(wavelength_mm, *measured, apparent_hz, candidates_mm)
                # Two close waves merge in a short segment, into a line between them.
                merged = _MERGED_BINS * apparent_hz / (line.frequency_hz or math.inf)
                tolerance = max(line.tolerance, max(1.5, merged) / each.position)
                cycles = each.cycles_in_frame
                lines.append(replace(line, tolerance=tolerance, cycles_in_frame=cycles))
        return tuple(lines)


def _full_length(present: int, period_s: float, step_mm: float) -> int:
    """Return the frames in a segment: enough for the longest wave, unless that delays the alarm."""
    wanted = min(max(_SEGMENT_MM / step_mm, _MIN_SEGMENT_S / period_s), _MAX_SEGMENT_S / period_s)
    wanted = min(max(wanted, _LENGTH_STEP), _MAX_LENGTH)
    if 0.6 * present <= wanted <= 1.05 * present:
        return present
    return _LENGTH_STEP * int(fft.next_fast_len(math.ceil(wanted / _LENGTH_STEP), real=True))


def _without_leakage(detections: list[Detection], average: SegmentAverage) -> list[Detection]:
    """Remove the side lines that a strong line gets from its own start, or from missing frames."""
    kept: list[Detection] = []
    size = PADDING * average.segments[0].n_frames

    def leakage(position: float) -> float:
        index = round(abs((position + size / 2) % size - size / 2))
        near = slice(max(index - 1, 0), index + 2)
        return math.sqrt(max(segment.leakage[near].max() for segment in average.segments))

    def is_side_line(weak: Detection, strong: Detection) -> bool:
        distance = abs(weak.position - strong.position)
        share = weak.amplitude_percent / strong.amplitude_percent
        return share * distance < 1.5 * PADDING or share < 2 * (
            leakage(distance) + leakage(weak.position + strong.position)
        )

    for each in sorted(detections, key=lambda each: -each.amplitude_percent):
        if not any(is_side_line(each, strong) for strong in kept):
            kept.append(each)
    return kept
