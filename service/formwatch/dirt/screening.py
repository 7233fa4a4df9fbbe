"""A quick test of whether a live frame can hold a speck. It reads only the darkest cells again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.contrast import PAPER, STEPS
from formwatch.dirt.threshold import Thresholds
from formwatch.texture.illumination import CELL_ROWS
from formwatch.texture.signature import Measurement
from formwatch_drivers.frame import Pixels
from formwatch_drivers.jit import inlined, kernel, read_only

# Shares of the count's own thresholds. They allow for a rougher background: first the light of the
# whole frame, then the mean of a grid of pixels around the place.
_CANDIDATE_SHARE, _CLOSE_SHARE = 0.8, 0.9
_GRID_REACH = 4
_DARKEST_PAPER_SHARE = 0.95
_MIN_FINE_PIXELS = 3


def may_hold_speck(
    pixels: Pixels, measured: Measurement, black: float, thresholds: Thresholds, block_px: int
) -> bool:
    """Return False only if no place comes near the seed thresholds of the full count."""
    broad, fine = thresholds.contrast, (thresholds.fine_seed - PAPER) / STEPS
    # Behind a light streak, the paper is brighter than the fitted light.
    columns = np.maximum(measured.column_means, measured.column_light).astype(np.float32)
    rows = measured.row_light / measured.mean
    limits = float(black), broad, fine
    return _screen(read_only(pixels), measured.cell_minima, rows, columns, limits, block_px // 2)


@kernel
def _screen(
    pixels: Pixels,
    minima: NDArray[Any],
    rows: NDArray[np.float64],
    columns: NDArray[np.float32],
    limits: tuple[float, float, float],
    step: int,
) -> bool:
    black, broad, fine = limits
    height, width = pixels.shape
    for strip in range(len(minima)):
        top = strip * CELL_ROWS
        share, zero = np.float32(rows[top] * (1 - _CANDIDATE_SHARE * broad)), np.float32(black)
        for start in range(0, width, 128):
            stop, found = min(start + 128, width), False
            for i in range(np.uint64(start), np.uint64(stop)):
                found |= np.float32(minima[strip, i]) <= zero + share * columns[i]
            for x in range(start, stop if found else start):
                level = zero + share * columns[x]
                for y in range(
                    top, min(top + CELL_ROWS, height) if minima[strip, x] <= level else 0
                ):
                    if pixels[y, x] > level:
                        continue
                    light = rows[top] * columns[x]
                    if _is_seed(pixels, y, x, black, light, _CANDIDATE_SHARE, broad, fine):
                        around = _mean_around(pixels, y, x, _GRID_REACH, step) - black
                        light = max(around, _DARKEST_PAPER_SHARE * light)  # A blot is not paper.
                        if _is_seed(pixels, y, x, black, light, _CLOSE_SHARE, broad, fine):
                            return True
    return False


@inlined
def _is_seed(
    pixels: Pixels,
    y: int,
    x: int,
    black: float,
    light: float,
    share: float,
    broad: float,
    fine: float,
) -> bool:
    """Test three by three pixels: their mean, and how many are dark by themselves."""
    total, n_dark, level = 0.0, 0, black + light * (1 - share * fine)
    for down in range(-1, 2):
        for along in range(-1, 2):
            pixel = _at(pixels, y + down, x + along)
            total, n_dark = total + pixel, n_dark + (pixel <= level)
    return n_dark >= _MIN_FINE_PIXELS or total / 9 <= black + light * (1 - share * broad)


@inlined
def _mean_around(pixels: Pixels, y: int, x: int, reach: int, step: int) -> float:
    total = 0.0
    for down in range(-reach, reach + 1):
        for along in range(-reach, reach + 1):
            total += _at(pixels, y + step * down, x + step * along)
    return total / (2 * reach + 1) ** 2


@inlined
def _at(pixels: Pixels, y: int, x: int) -> float:
    height, width = pixels.shape
    return float(pixels[min(max(y, 0), height - 1), min(max(x, 0), width - 1)])
