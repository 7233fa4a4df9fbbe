"""How far each part of a picture differs from the paper, as a map of one byte a place.

A grey picture's contrast is the share of the paper's light that is missing. In colour it is the
share missing from the darkest channel, plus half of what the lightest has gained, so that a pale
particle of another hue stands out while a merely lighter fibre does not.
"""

from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.geometry import Mask
from formwatch_drivers.frame import Gamma, Pixels
from formwatch_drivers.images.gamma import light_table
from formwatch_drivers.jit import kernel, read_only, subroutine

Levels = NDArray[np.uint8]
"""Contrast as `PAPER + STEPS * contrast`, from 1 to 255; or `OUTSIDE`."""
Shares = NDArray[np.float32]
"""Light as a share of full scale: rows by columns by channels."""

OUTSIDE = 0
PAPER = 55
STEPS = 200

# Sampling this many rows of a large square gives its mean well enough for a background.
_ROWS_SAMPLED = 4
_CURVE_TOP = 65535


@dataclass(frozen=True, slots=True)
class Picture:
    """A scan or a frame, with what is needed to measure it in light."""

    pixels: Pixels
    full_scale: int
    pixel_size_mm: float
    black_level: float = 0.0
    gamma: Gamma = 1.0
    """How the pixels encode light. Only a linear picture may have a black level."""
    wire_mark: Shares | None = None
    """The periodic factor in the light of each cell, which is divided out of the contrast."""

    @property
    def channels(self) -> int:
        return 3 if self.pixels.ndim == 3 else 1

    def shrink(self, side: int) -> Shares:
        """Estimate the mean light of each square of `side` pixels."""
        height, width = self.pixels.shape[:2]
        means = np.empty((height // side, width // side * self.channels), np.float32)
        _shrink(read_only(self.pixels), side, *self._range(), means)
        if (curve := self._curve()) is not None:
            means = curve.take((means * _CURVE_TOP + 0.5).astype(np.int32), mode="clip")
        return means.reshape(len(means), -1, self.channels)

    def contrast(self, paper: Shares, cell: int, rows: range | None = None) -> Levels:
        """Map the contrast of each square of `cell` pixels. `paper` is stretched to fit.

        If `rows` of cells are given, the others are `OUTSIDE`.
        """
        height, width = (length // cell for length in self.pixels.shape[:2])
        beyond, bands = round(width / paper.shape[1]), len(paper) + 2
        stretched = cv2.resize(1 / extended(paper, 1), (width + 2 * beyond, bands))
        gains = cast(Shares, np.ascontiguousarray(stretched[:, beyond:-beyond]).reshape(bands, -1))
        levels = (np.empty if rows is None else np.zeros)((height, width), np.uint8)
        span = (0, height) if rows is None else (rows.start, min(rows.stop, height))
        pixels, curve = read_only(self.pixels), self._curve()
        _map_cells(pixels, cell, span, *self._range(), curve, gains, self.wire_mark, levels)
        return levels

    def close_up(self, paper: Shares, cells: Levels, top: int, left: int, cell: int) -> Levels:
        """Map the contrast of single pixels, in and beside those `cells` that are not zero.

        `top` and `left` are the first cell's first pixel, and `paper` is one colour.
        """
        height, width = self.pixels.shape[:2]
        shape = (
            min((len(cells) + 1) * cell, height - top),
            min((cells.shape[1] + 1) * cell, width - left),
        )
        levels, mark = np.ones(shape, np.uint8), self._wire_mark_at(top, left, shape)
        pixels, curve = read_only(self.pixels), self._curve()
        _map_pixels(pixels, (top, left), cells, cell, *self._range(), curve, paper, mark, levels)
        return levels

    def mean_light(self, top: int, left: int, mask: Mask) -> list[float]:
        """Return each channel's mean light under a mask, whose first pixel is at `top`, `left`."""
        crop: NDArray[Any] = self.pixels[top : top + len(mask), left : left + mask.shape[1]]
        black, span = self.black_level, self.full_scale - self.black_level
        if self.gamma != 1:
            table = light_table(self.gamma, self.full_scale, 256**crop.itemsize)
            crop, span = cv2.LUT(crop, table), 1.0
        if (mark := self._wire_mark_at(top, left, mask.shape)) is not None:
            span *= cv2.mean(mark, mask.view(np.uint8))[0] or 1.0
        means = cv2.mean(crop, mask.view(np.uint8))[: self.channels]
        return [(mean - black) / span for mean in means]

    def _range(self) -> tuple[float, float]:
        """Return the black level and the span up to white, with 8 bits widened to 16."""
        widening = 257.0 if self.pixels.itemsize == 1 else 1.0
        return self.black_level * widening, (self.full_scale - self.black_level) * widening

    def _curve(self) -> Shares | None:
        """Return the light for each share of full scale, or None if the two are the same."""
        return None if self.gamma == 1 else light_table(self.gamma, _CURVE_TOP, _CURVE_TOP + 1)

    def _wire_mark_at(self, top: int, left: int, shape: tuple[int, ...]) -> Shares | None:
        """Interpolate the wire mark to single pixels."""
        if self.wire_mark is None:
            return None
        cell = len(self.pixels) // len(self.wire_mark)
        to_cells = np.array([[1, 0, left + 0.5 - cell / 2], [0, 1, top + 0.5 - cell / 2]]) / cell
        flags, border = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        mark = cv2.warpAffine(self.wire_mark, to_cells, shape[::-1], None, flags, border)
        return cast(Shares, mark)


def extended(blocks: Shares, by: int) -> Shares:
    """Add blocks on each side that carry the shading on, in proportion, and so stay above zero."""
    last = cv2.copyMakeBorder(blocks, by, by, by, by, cv2.BORDER_REPLICATE)
    mirrored = cv2.copyMakeBorder(blocks, by, by, by, by, cv2.BORDER_REFLECT_101)
    return cast(Shares, (last * last / mirrored).reshape(*last.shape[:2], -1))


@kernel
def _shrink(pixels: Pixels, side: int, black: float, span: float, means: Shares) -> None:
    sums = np.empty(pixels.size // len(pixels), np.int32)
    for y in range(len(means)):
        _average(pixels, y, side, max(side // _ROWS_SAMPLED, 1), black, span, sums, means[y])


@kernel
def _map_cells(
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
def _map_pixels(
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
    index = np.int32(share * np.float32(_CURVE_TOP) + np.float32(0.5))
    return np.uint32(min(index, np.int32(_CURVE_TOP)))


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
def _colour_level(red: np.float32, green: np.float32, blue: np.float32) -> np.uint8:
    gained = max(red, green, blue, np.float32(1)) - np.float32(1)
    return _level(np.float32(1) - min(red, green, blue) + gained * np.float32(0.5))


@subroutine
def _level(contrast: np.float32) -> np.uint8:
    level = np.float32(PAPER + 0.5) + np.float32(STEPS) * contrast
    return np.uint8(np.int32(min(max(level, np.float32(1)), np.float32(255))))
