"""What a frame would show without its defects, and how much the paper itself varies about that."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formwatch.analyzers.defects.marks import Background
from formwatch.texture.signature import Measurement
from formwatch_drivers.frame import Pixels

_GRID = 36
_MAX_DEVIATION_RISE = 1.15
_SMOOTHING = 0.2
_GAIN_STEP, _FRAMES_PER_GAIN_STEP = 0.015, 8
_MIN_GAIN = 0.05
_OUTLIER_DEVIATIONS = 3.0
_MAD_TO_DEVIATION = 1.4826
_RIDGE = 1e-6 * np.eye(6)


class BackgroundEstimator:
    """Follows one camera's frames of one size."""

    def __init__(self, height: int, width: int) -> None:
        self._height = height
        self._gains = np.ones(height + width, np.float32)
        self._usual_deviation = 0.0
        self._n_frames = 0
        rows, columns = (np.linspace(0, size - 1, _GRID).astype(int) for size in (height, width))
        self._rows, self._columns = np.repeat(rows, _GRID), np.tile(columns, _GRID)
        self._places = self._rows * width + self._columns
        x, y = (2 * self._columns + 1) / width - 1, (2 * self._rows + 1) / height - 1
        self._grid_terms = np.stack([x**0, x, y, x * x - 1 / 3, x * y, y * y - 1 / 3], axis=1)

    def estimate(
        self, pixels: Pixels, measured: Measurement, black: float
    ) -> tuple[Background, float]:
        """Return the background, and the paper's standard deviation as a share of it."""
        self._n_frames += 1
        if self._n_frames % _FRAMES_PER_GAIN_STEP == 0:
            self._follow_profiles(measured)
        deviation = measured.variation
        if deviation <= _MAX_DEVIATION_RISE * self._usual_deviation:
            fit = measured.fit
        else:  # Either the paper has changed, or a large mark has bent the least-squares fit.
            fit, deviation = self._fit_robustly(pixels, black)
        weight = max(_SMOOTHING, 1 / self._n_frames)
        self._usual_deviation += weight * (deviation - self._usual_deviation)
        return (black, fit, self._gains), deviation

    def adopt_profile(self, measured: Measurement, axis: int) -> None:
        """Take a frame's profile along x (0) or y (1) at once, for a streak that has just begun."""
        part = slice(None, self._height) if axis else slice(self._height, None)
        self._gains[part] = _profiles(measured)[part]

    def gain_range(self, axis: int, places: NDArray[np.intp]) -> NDArray[Any]:
        """Return the highest gain over the lowest, for each row of `places` on x (0) or y (1)."""
        gains = self._gains[: self._height] if axis else self._gains[self._height :]
        nearby = gains.take(places, mode="clip")
        return np.asarray(nearby.max(axis=1) / nearby.min(axis=1))

    def _follow_profiles(self, measured: Measurement) -> None:
        """Take streaks into the background. Limited steps follow the median over time."""
        step = _profiles(measured) - self._gains
        self._gains += np.minimum(np.maximum(step, -_GAIN_STEP), _GAIN_STEP)

    def _fit_robustly(self, pixels: Pixels, black: float) -> tuple[NDArray[Any], float]:
        """Fit the quadratic to a grid of pixels by trimmed least squares, from their median."""
        gains = self._gains[self._rows] * self._gains[self._height + self._columns]
        counts = (pixels.take(self._places) - black) / gains
        light: Any = median(counts)
        # The first rounds trim more, because the light's own slope still widens the spread.
        for limit in 2.0, 3.0, _OUTLIER_DEVIATIONS * _MAD_TO_DEVIATION:
            errors = abs(counts - light)
            weighted = self._grid_terms.T * (errors <= limit * median(errors))
            fit = np.linalg.solve(weighted @ self._grid_terms + _RIDGE, weighted @ counts)
            light = self._grid_terms @ fit
        errors = abs(counts / np.maximum(light, 1e-3) - 1)
        inliers = errors[errors <= 4 * _MAD_TO_DEVIATION * median(errors)]
        return fit, math.sqrt(inliers @ inliers / len(inliers))


def _profiles(measured: Measurement) -> NDArray[np.float64]:
    means = np.concatenate((measured.row_means, measured.column_means))
    light = np.concatenate((measured.row_light, measured.column_light))
    return np.maximum(means / np.maximum(light, 1e-3), _MIN_GAIN)


def median(values: NDArray[Any]) -> float:
    """A quarter of the time of `np.median`, which also averages and looks for NaN."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
