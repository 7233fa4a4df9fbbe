"""The compiled loops of `contrast.py`: the only ones that read every pixel of a scan."""

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.frame import Pixels
from formwatch_drivers.jit import kernel, subroutine

Levels = NDArray[np.uint8]
"""Contrast as `PAPER + STEPS * contrast`, from 1 to 255; or `OUTSIDE`."""
Shares = NDArray[np.float32]
"""Light as a share of full scale: rows by columns by channels."""

OUTSIDE = 0
PAPER = 55
STEPS = 200

# Sampling this many rows of a large square gives its mean well enough for a background.
_ROWS_SAMPLED = 4
CURVE_TOP = 65535
"""The last index of a table from the share of full scale to light."""


@kernel
def shrink(pixels: Pixels, side: int, black: float, span: float, means: Shares) -> None:
    sums = np.empty(pixels.size // len(pixels), np.int32)
    for y in range(len(means)):
        _average(pixels, y, side, max(side // _ROWS_SAMPLED, 1), black, span, sums, means[y])


@kernel
def map_cells(
    pixels: Pixels,
    cell: int,
    rows: tuple[int, int],
    black: float,
    span: float,
    curve: Shares | None,
    gains: Shares,
    mark: Shares | None,
    levels: Levels,
) -> None:
    """Fill `levels`. Numba compiles only the branches that `curve` and `mark` need."""
    sums = np.empty(pixels.size // len(pixels), np.int32)
    ratios = np.empty(gains.shape[1], np.float32)
    widening = np.float32(257 if pixels.itemsize == 1 else 1)
    scale, zero = np.float32(1 / span), np.float32(black / span)
    for y in range(rows[0], rows[1]):
        place = (y + 0.5) * (len(gains) - 2) / len(levels) + 0.5
        above, below = gains[int(place)], gains[int(place) + 1]
        weight, row = np.float32(place - int(place)), levels[y]
        if curve is None and mark is None and pixels.ndim == 2 and cell == 1:
            for x in range(len(row)):  # A live frame has no time for several passes.
                light = np.float32(pixels[y, x]) * widening * scale - zero
                row[x] = _level(np.float32(1) - light * (above[x] + weight * (below[x] - above[x])))
            continue
        if curve is not None and cell == 4:
            _average_fours(pixels, y, widening * scale, sums, ratios)
        else:
            _average(pixels, y, cell, 1, black, span, sums, ratios)
        if curve is not None:
            for i in range(len(ratios)):
                ratios[i] = curve[_curve_index(ratios[i])]
        for i in range(len(ratios)):
            ratios[i] *= above[i] + weight * (below[i] - above[i])
        if mark is not None:
            for i in range(len(ratios)):
                ratios[i] /= mark[y, i if pixels.ndim == 2 else i // 3]
        for x in range(len(row)):
            if pixels.ndim == 2:
                row[x] = _level(np.float32(1) - ratios[x])
            else:
                row[x] = _colour_level(ratios[3 * x], ratios[3 * x + 1], ratios[3 * x + 2])


@kernel
def map_pixels(
    pixels: Pixels,
    corner: tuple[int, int],
    cells: Levels,
    cell: int,
    black: float,
    span: float,
    curve: Shares | None,
    paper: Shares,
    mark: Shares | None,
    levels: Levels,
) -> None:
    top, left = corner
    channels = 1 if pixels.ndim == 2 else 3
    scale, zero = np.float32(1 / span), np.float32(black)
    widening = np.float32(257 if pixels.itemsize == 1 else 1)
    # A grey picture has one channel, which all three colours then read.
    second, third = channels // 2, channels - 1
    flat = pixels.reshape(-1)
    for row in range(len(cells) + 1):
        for column in range(cells.shape[1] + 1):
            near = False
            for i in range(max(row - 1, 0), min(row + 2, len(cells))):
                for j in range(max(column - 1, 0), min(column + 2, cells.shape[1])):
                    near |= cells[i, j] > 0
            if not near:
                continue
            for y in range(row * cell, min((row + 1) * cell, len(levels))):
                for x in range(column * cell, min((column + 1) * cell, levels.shape[1])):
                    at = ((top + y) * pixels.shape[1] + left + x) * channels
                    red = (np.float32(flat[np.uint64(at)]) * widening - zero) * scale
                    green = (np.float32(flat[np.uint64(at + second)]) * widening - zero) * scale
                    blue = (np.float32(flat[np.uint64(at + third)]) * widening - zero) * scale
                    if curve is not None:
                        red, green = curve[_curve_index(red)], curve[_curve_index(green)]
                        blue = curve[_curve_index(blue)]
                    if mark is not None:
                        red, green, blue = red / mark[y, x], green / mark[y, x], blue / mark[y, x]
                    if pixels.ndim == 2:
                        levels[y, x] = _level(np.float32(1) - red / paper[0])
                    else:
                        red, green, blue = red / paper[0], green / paper[1], blue / paper[2]
                        levels[y, x] = _colour_level(red, green, blue)


@subroutine
def _curve_index(share: np.float32) -> np.uint32:
    index = np.int32(share * np.float32(CURVE_TOP) + np.float32(0.5))
    return np.uint32(min(index, np.int32(CURVE_TOP)))


@subroutine
def _average(
    pixels: Pixels,
    y: int,
    side: int,
    step: int,
    black: float,
    span: float,
    sums: NDArray[np.int32],
    means: Shares,
) -> None:
    """Average row `y` of squares, reading every `step`th row of pixels."""
    channels = 1 if pixels.ndim == 2 else 3
    rows = range(y * side + step // 2, (y + 1) * side, step)
    for i in range(len(sums)):
        sums[i] = 0
    for row in range(rows.start, rows.stop - step, 2 * step):  # Two at a time halve the stores.
        upper, lower = pixels[row].reshape(-1), pixels[row + step].reshape(-1)
        for i in range(len(sums)):
            sums[i] += np.int32(upper[i]) + np.int32(lower[i])
    if len(rows) % 2:
        values = pixels[rows.start + (len(rows) - 1) * step].reshape(-1)
        for i in range(len(sums)):
            sums[i] += values[i]
    # Widening in whole numbers makes eight bits and sixteen agree to the last digit.
    widening = np.int32(257 if pixels.itemsize == 1 else 1)
    scale, zero = np.float32(1 / (span * side * len(rows))), np.float32(black / span)
    if side == 1:
        for i in range(len(means)):
            means[i] = np.float32(np.int32(sums[i] * widening)) * scale - zero
        return
    for x in range(len(means) // channels):
        red = green = blue = 0  # A grey picture has one channel, which all three then read.
        for i in range(x * side * channels, (x + 1) * side * channels, channels):
            red += sums[np.uint64(i)]
            green += sums[np.uint64(i + channels // 2)]
            blue += sums[np.uint64(i + channels - 1)]
        first = x * channels
        means[np.uint64(first)] = np.float32(red * widening) * scale - zero
        means[np.uint64(first + channels // 2)] = np.float32(green * widening) * scale - zero
        means[np.uint64(first + channels - 1)] = np.float32(blue * widening) * scale - zero


@subroutine
def _average_fours(
    pixels: Pixels, y: int, scale: np.float32, sums: NDArray[np.int32], means: Shares
) -> None:
    """Do as `_average` in half the time, for the cells of 4×4 that scans near 1200 dpi have."""
    channels = 1 if pixels.ndim == 2 else 3
    first, second = pixels[4 * y].reshape(-1), pixels[4 * y + 1].reshape(-1)
    third, fourth = pixels[4 * y + 2].reshape(-1), pixels[4 * y + 3].reshape(-1)
    for i in range(len(sums)):
        sums[i] = (
            np.int32(first[i]) + np.int32(second[i]) + np.int32(third[i]) + np.int32(fourth[i])
        )
    step, sixteenth = np.uint64(channels), scale / np.float32(16)
    for x in range(len(means) // channels):
        for channel in range(channels):
            at = np.uint64(4 * channels * x + channel)
            total = (
                sums[at] + sums[at + step] + sums[at + step + step] + sums[at + step + step + step]
            )
            means[np.uint64(channels * x + channel)] = np.float32(np.int32(total)) * sixteenth


@subroutine
def _colour_level(red: np.float32, green: np.float32, blue: np.float32) -> np.uint8:
    gained = max(red, green, blue, np.float32(1)) - np.float32(1)
    return _level(np.float32(1) - min(red, green, blue) + gained * np.float32(0.5))


@subroutine
def _level(contrast: np.float32) -> np.uint8:
    level = np.float32(PAPER + 0.5) + np.float32(STEPS) * contrast
    return np.uint8(np.int32(min(max(level, np.float32(1)), np.float32(255))))
