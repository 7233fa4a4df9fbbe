"""The spectrum across frames as curves over wavelength, for display and for the baseline."""

import math

import numpy as np

from formwatch.analyzers.spectrum.aliases import Sampling
from formwatch.analyzers.spectrum.detection import FIRST_BIN, LineDetector
from formwatch.analyzers.spectrum.estimate import MAX_WAVELENGTH_MM, Floats
from formwatch.analyzers.spectrum.in_frame import MIN_CYCLES
from formwatch.analyzers.spectrum.line_statistics import LOW_BINS
from formwatch.analyzers.spectrum.segments import PADDING, Segment, channel_responses

_POINTS_PER_DECADE = 40


def background_curves(
    detector: LineDetector, segment: Segment, sampling: Sampling | None, positions: list[float]
) -> tuple[Floats, Floats, Floats]:
    """Return wavelengths, the amplitude there without the lines, and the detection limit."""
    if sampling is None:
        limit = math.sqrt(detector.detection_ratio() * float(np.median(detector.noise[0])))
        return np.empty(0), np.empty(0), np.array([limit])
    size = PADDING * segment.n_frames
    shortest_mm = sampling.frame_mm / MIN_CYCLES
    if not segment.clock.is_regular:
        shortest_mm = max(shortest_mm, 2 * sampling.step_mm)
    longest_mm = max(min(MAX_WAVELENGTH_MM, sampling.step_mm * size / FIRST_BIN), shortest_mm)
    count = math.ceil(_POINTS_PER_DECADE * math.log10(longest_mm / shortest_mm)) + 1
    wavelength_mm = np.geomspace(shortest_mm, longest_mm, count)
    folded = np.abs((sampling.step_mm / wavelength_mm + 0.5) % 1 - 0.5)
    bins = np.clip(np.rint(folded * size).astype(np.intp), FIRST_BIN, size // 2 - 1)
    noise, power = detector.noise[:, bins], detector.power[:, bins]
    # A line would show at each of its aliases, so it is drawn later, at its own wavelength only.
    is_line = (np.abs(bins[:, None] - np.array(positions)) < 4 * PADDING).any(axis=1)
    weights = np.abs(channel_responses(sampling.frame_mm / wavelength_mm).T) ** 2 / noise
    gains = weights.sum(axis=0)
    ratios = np.where(is_line, 1, (weights * power / noise).sum(axis=0) / gains)
    # Towards 0 Hz the noise rises steeply, and there are few neighbours to measure it from.
    penalties = np.where(bins < 2 * LOW_BINS, np.maximum(ratios, 1), 1) * (1 + LOW_BINS / 2 / bins)
    limits = np.sqrt(detector.detection_ratio() * penalties / gains)
    return wavelength_mm, np.sqrt(ratios / gains), limits
