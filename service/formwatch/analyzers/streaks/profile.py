"""The mean CD profile of the latest frames."""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.analyzers.base import MeasuredFrame
from formwatch.analyzers.streaks.detection import Band, BandFinder, Floats
from formwatch.core.geometry import CameraGeometry

MIN_WIDTH_MM = 12.0
"""In a narrower picture, a streak cannot be told from the lamp's profile."""
_BIN_MM = 0.4
_MIN_BINS = 32
_AVERAGED_LENGTH_MM = 2000.0
"""Over this length of web, flocs average to about 0.1% of the light."""
_WIDE_PICTURE_MM = 150.0
"""A narrower picture needs a longer average, to tell a wide streak from the lamp's profile."""
_FRAME_RANGE = (12, 120)
_MIN_SHARE_OF_FRAMES = 0.5
_SMOOTHING = 0.4
"""The weight of a new profile in an EWMA that halves the noise of the flocs."""
_THUMBNAILS = 12
_MD_SEGMENTS = 8


class ProfileAverage:
    """Averages frames of one position and size along MD. It keeps no pixels."""

    def __init__(
        self, frame: MeasuredFrame, geometry: CameraGeometry, pixel_size_mm: float
    ) -> None:
        """`frame` gives the position and the size of all frames."""
        (x, y), (height, width) = frame.origin, frame.frame.pixels.shape
        self._turned = geometry.md_axis == "horizontal"
        first, across, along = (y, height, width) if self._turned else (x, width, height)
        self.start_mm = geometry.cd_position_mm + first * pixel_size_mm
        self.width_mm = across * pixel_size_mm
        self.n_bins = min(across, max(_MIN_BINS, round(self.width_mm / _BIN_MM)))
        length_mm = _AVERAGED_LENGTH_MM * max(1.0, _WIDE_PICTURE_MM / self.width_mm)
        wanted = length_mm / (along * pixel_size_mm)
        self._wanted = math.ceil(np.clip(wanted, *_FRAME_RANGE))
        self.smoothed = np.zeros(self.n_bins)
        """The recent profiles' average, which shows the paper's standing CD structure."""
        self._clean: list[Floats] = []
        self._with_defect: list[Floats] = []
        self._sums: deque[tuple[int, Floats]] = deque()
        self._n_frames = 0
        self._has_profile = False
        self._thumbnails: deque[NDArray[np.float32]] = deque(maxlen=_THUMBNAILS)

    def add(self, frame: MeasuredFrame) -> None:
        measured = frame.measurement
        means = measured.row_means if self._turned else measured.column_means
        (self._with_defect if frame.has_defect else self._clean).append(means)
        self._thumbnails.append(measured.thumbnail)

    def end_window(self) -> Floats | None:
        """Return the profile, or None if there are no new frames or too few frames so far."""
        # A hole would look like a streak. In a flood of holes, all frames must be used.
        means = self._clean + self._with_defect * (len(self._with_defect) > len(self._clean))
        self._clean, self._with_defect = [], []
        if not means:
            return None
        self._sums.append((len(means), np.add.reduce(means)))
        self._n_frames += len(means)
        while self._n_frames - self._sums[0][0] >= self._wanted:
            self._n_frames -= self._sums.popleft()[0]
        if self._n_frames < _MIN_SHARE_OF_FRAMES * self._wanted:
            return None
        total = sum(each for _, each in self._sums)
        binned = resample(np.asarray(total), self.n_bins)
        profile = np.log(np.maximum(binned / binned.max(), 0.01))
        weight = _SMOOTHING * min(1, len(means) / self._wanted) if self._has_profile else 1
        self.smoothed += weight * (profile - self.smoothed)
        self._has_profile = True
        return np.asarray(profile)

    def unevenness(self, bands: Sequence[Band], finder: BandFinder) -> list[float]:
        """Return the variance of each band's height along MD, without the part due to flocs.

        A streak is the same all along MD, and a smudge is not. Flocs differ between two sets of
        frames, so they do not add to the covariance of the two sets.
        """
        if not bands:
            return []
        shapes = finder.without_lamp(np.array([band.shape for band in bands]))
        shapes /= (shapes**2).sum(axis=1, keepdims=True)
        thumbnails = [each for each in self._thumbnails if each.shape == self._thumbnails[-1].shape]
        heights = []
        for half in thumbnails[::2], thumbnails[1::2] or thumbnails:
            mean = np.asarray(sum(half)) / len(half)
            mean = mean.T if self._turned else mean
            parts = np.array_split(mean, min(_MD_SEGMENTS, len(mean)))
            segments = np.array([part.mean(axis=0) for part in parts])
            across = cv2.resize(segments, (self.n_bins, len(segments)))
            heights.append((across - across.mean(axis=0)) @ shapes.T)
        return list((heights[0] * heights[1]).mean(axis=0).tolist())


def resample(profile: Floats, n_bins: int) -> Floats:
    """Return the means of a profile over fewer, equal bins."""
    return np.asarray(cv2.resize(profile[None], (n_bins, 1), interpolation=cv2.INTER_AREA)[0])
