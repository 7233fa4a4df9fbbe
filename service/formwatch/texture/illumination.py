"""The first pass over a frame: its illumination, its row and column means, and its extremes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from formwatch.texture.lanes import LANES
from formwatch_drivers.jit import inlined, kernel

Table = NDArray[np.float32]
Profiles = NDArray[np.float64]

CELL_ROWS = 8
"""A cell is this many rows of one column."""


@kernel
def survey(
    pixels: NDArray[Any], black_level: float, full_scale: int
) -> tuple[tuple[float, ...], int, Table, Table, Profiles, Profiles, NDArray[Any]]:
    """Fit a quadratic to the light above black, by least squares over all pixels.

    Return the coefficients of 1, x, y, x², xy and y², where x and y run from −1 to 1 and the
    squares are taken about their means; the number of saturated pixels; the fit tabulated, as

        light[y, x] = by_row[y, 0] + by_row[y, 1]·by_column[0, x] + by_column[1, x]

    the means of the pixels and of the light, for each row and for each column; and the minimum
    and the maximum of each cell.
    """
    height, width = pixels.shape
    by_row = np.zeros((height, 2), np.float32)
    by_column = np.zeros((2, width + LANES), np.float32)
    rows, columns = np.zeros((2, height)), np.zeros((2, width))
    extremes = np.empty((2, (height + CELL_ROWS - 1) // CELL_ROWS, width), pixels.dtype)
    sums = np.zeros(width, np.int32)
    for column in range(width):
        by_column[0, column], by_column[1, column] = _terms(column, width)

    # On a full grid the six terms are orthogonal, so each is fitted by a projection of its own.
    mean = of_x = of_y = of_xx = of_xy = of_yy = 0.0
    saturated, limit = 0, np.float32(full_scale)
    for row in range(height):
        total = with_x = with_xx = np.float32(0)
        clipped = np.int32(0)
        for column in range(width):
            pixel = np.float32(pixels[row, column])
            total += pixel
            with_x += pixel * by_column[0, column]
            with_xx += pixel * by_column[1, column]
            clipped = np.int32(clipped + (pixel >= limit))
            sums[column] += pixels[row, column]
        low, high = extremes[0, row // CELL_ROWS], extremes[1, row // CELL_ROWS]
        if row % CELL_ROWS == 0:
            for column in range(width):
                low[column] = high[column] = pixels[row, column]
        for column in range(width):
            low[column] = min(low[column], pixels[row, column])
            high[column] = max(high[column], pixels[row, column])
        saturated += int(clipped)
        y, yy = _terms(row, height)
        light = float(total) - black_level * width
        rows[0, row] = light / width
        mean, of_y, of_yy = mean + light, of_y + y * light, of_yy + yy * light
        of_x, of_xy, of_xx = of_x + float(with_x), of_xy + y * float(with_x), of_xx + float(with_xx)

    (per_x, per_xx), (per_y, per_yy) = _inverse_norms(width), _inverse_norms(height)
    mean /= pixels.size
    of_x, of_xx = of_x * per_x / height, of_xx * per_xx / height
    of_y, of_yy = of_y * per_y / width, of_yy * per_yy / width
    of_xy *= per_x * per_y

    for row in range(height):
        y, yy = _terms(row, height)
        rows[1, row] = mean + of_y * y + of_yy * yy
        by_row[row, 0], by_row[row, 1] = rows[1, row], of_x + of_xy * y
    for column in range(width):
        by_column[1, column] *= of_xx
        columns[0, column] = sums[column] / height - black_level
        columns[1, column] = mean + of_x * by_column[0, column] + by_column[1, column]
    fit = mean, of_x, of_y, of_xx, of_xy, of_yy
    return fit, saturated, by_row, by_column, rows, columns, extremes


@inlined
def _terms(index: int, size: int) -> tuple[float, float]:
    """Give a pixel's place from −1 to 1, and its square less the mean of all the squares."""
    place = (2 * index + 1) / size - 1
    return place, place * place - (1 - 1 / (size * size)) / 3


@inlined
def _inverse_norms(size: int) -> tuple[float, float]:
    """Give one over the sum of squares of each of `_terms`; zero if the pixels are too few."""
    linear = (size - 1 / size) / 3
    quadratic = linear * (1 - 4 / (size * size)) * 4 / 15
    return 1 / linear if size > 1 else 0.0, 1 / quadratic if size > 2 else 0.0
