"""The first pass over a frame: its illumination, its row and column means, and its extremes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from formwatch.texture.lanes import LANES
from formwatch.texture.strips import BLOCK, MAX_RUN, add_strip
from formwatch.texture.strips import CELL_ROWS as CELL_ROWS
from formwatch_drivers.jit import inlined, kernel

Floats = NDArray[np.float64]
Table = NDArray[np.float32]


class Survey(NamedTuple):
    """The results, as `Measurement` describes them."""

    fit: Floats
    """The coefficients of 1, x, y, x², xy and y², where x and y run from −1 to 1 and the squares
    are taken about their means."""
    by_row: Table
    by_column: Table
    """`light[y, x] = by_row[y, 0] + by_row[y, 1]·by_column[0, x] + by_column[1, x]`"""
    row_means: Floats
    row_light: Floats
    column_means: Floats
    column_light: Floats
    cell_minima: NDArray[Any]
    cell_maxima: NDArray[Any]


def survey(pixels: NDArray[Any], black_level: float, full_scale: int) -> tuple[Survey, int]:
    """Fit a quadratic to the light above black, by least squares. Count the saturated pixels."""
    height, width = pixels.shape
    cells = -(-height // CELL_ROWS), width
    found = Survey(
        np.empty(6),
        np.empty((height, 2), np.float32),
        np.zeros((2, width + LANES), np.float32),
        np.zeros(height),
        np.empty(height),
        np.empty(width),
        np.empty(width),
        np.empty(cells, pixels.dtype),
        np.empty(cells, pixels.dtype),
    )
    sums = np.zeros(width, np.uint32), np.zeros(width, np.float32)
    return found, _survey(pixels, float(black_level), int(full_scale), *sums, *found)


@kernel
def _survey(
    pixels: NDArray[Any],
    black_level: float,
    full_scale: int,
    column_sums: NDArray[np.uint32],
    moments: Table,
    *results: Any,
) -> int:
    fit, by_row, by_column, rows, row_light, columns, column_light, minima, maxima = results
    height, width = pixels.shape
    outputs, saturated = (minima, maxima, rows, column_sums, moments), 0
    for strip in range(len(minima)):
        top, bottom = strip * CELL_ROWS, min((strip + 1) * CELL_ROWS, height)
        in_blocks, peak = width // BLOCK * BLOCK if bottom - top == CELL_ROWS else 0, 0
        first_y = np.float32(_terms(top, height)[0]), np.float32(2 / height)
        for start in range(0, in_blocks, MAX_RUN):
            place = strip, start, min(in_blocks - start, MAX_RUN) // BLOCK
            peak = max(peak, add_strip(pixels, place, outputs, first_y))
        for x in range(in_blocks, width):  # What the blocks leave, at the right and the bottom.
            low, high = 0xFFFF, 0
            for row in range(top, bottom):
                pixel = int(pixels[row, x])
                low, high = min(low, pixel), max(high, pixel)
                rows[row] += pixel
                column_sums[x] += pixel
                moments[x] += pixel * (first_y[0] + (row - top) * first_y[1])
            minima[strip, x], maxima[strip, x], peak = low, high, max(peak, high)
        for row in range(top, bottom if peak >= full_scale else top):
            clipped = np.int32(0)
            for x in range(width):
                clipped = np.int32(clipped + (np.int32(pixels[row, x]) >= np.int32(full_scale)))
            saturated += int(clipped)

    # On a full grid the six terms are orthogonal, so each is fitted by a projection of its own.
    total = of_x = of_y = of_xx = of_xy = of_yy = 0.0
    for row in range(height):
        y, yy = _terms(row, height)
        total += rows[row]
        rows[row] = rows[row] / width - black_level
        of_y, of_yy = of_y + y * rows[row], of_yy + yy * rows[row]
    for column in range(width):
        place_x, xx = _terms(column, width)
        columns[column] = value = column_sums[column] / height - black_level
        of_x, of_xx = of_x + place_x * value, of_xx + xx * value
        of_xy += place_x * moments[column]
    (per_x, per_xx), (per_y, per_yy) = _inverse_norms(width), _inverse_norms(height)
    mean = total / pixels.size - black_level
    of_x, of_xx, of_y, of_yy = of_x * per_x, of_xx * per_xx, of_y * per_y, of_yy * per_yy
    of_xy *= per_x * per_y
    fit[0], fit[1], fit[2], fit[3], fit[4], fit[5] = mean, of_x, of_y, of_xx, of_xy, of_yy

    for row in range(height):
        y, yy = _terms(row, height)
        by_row[row, 0] = row_light[row] = mean + of_y * y + of_yy * yy
        by_row[row, 1] = of_x + of_xy * y
    for column in range(width):
        place_x, xx = _terms(column, width)
        by_column[0, column], by_column[1, column] = place_x, of_xx * xx
        column_light[column] = mean + of_x * place_x + of_xx * xx
    return saturated


@inlined
def _terms(index: int, size: int) -> tuple[float, float]:
    """Return a pixel's place from −1 to 1, and its square less the mean of all the squares."""
    place = (2 * index + 1) / size - 1
    return place, place * place - (1 - 1 / (size * size)) / 3


@inlined
def _inverse_norms(size: int) -> tuple[float, float]:
    """Return one over the sum of squares of each of `_terms`; zero if the pixels are too few."""
    linear = (size - 1 / size) / 3
    quadratic = linear * (1 - 4 / (size * size)) * 4 / 15
    return 1 / linear if size > 1 else 0.0, 1 / quadratic if size > 2 else 0.0
