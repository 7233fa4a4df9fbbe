"""The light behind one frame: a quadratic fitted to all its pixels by least squares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from formwatch.jit import inlined, kernel
from formwatch.texture.lanes import LANES


@kernel
def survey(
    pixels: NDArray[Any], black_level: float, full_scale: int
) -> tuple[NDArray[np.float64], int, NDArray[np.float32], NDArray[np.float32]]:
    """Fit the light above black, and count the saturated pixels.

    Return the coefficients of 1, x, y, x², xy and y², where x and y run from −1 to 1 and the
    squares are taken about their means; the count; and the fit tabulated, as

        light[y, x] = by_row[y, 0] + by_row[y, 1]·by_column[0, x] + by_column[1, x]
    """
    height, width = pixels.shape
    by_row = np.zeros((height, 2), np.float32)
    by_column = np.zeros((2, max(width, LANES)), np.float32)
    # On a full grid these terms are orthogonal, so that each is fitted by a projection of its own.
    projections, norms = np.zeros(6), np.zeros(6)
    x_norm = xx_norm = 0.0
    for column in range(width):
        x, xx = _terms(column, width)
        by_column[0, column], by_column[1, column] = x, xx
        x_norm, xx_norm = x_norm + x * x, xx_norm + xx * xx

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
        saturated += clipped
        y, yy = _terms(row, height)
        light = total - black_level * width
        found = light, np.float64(with_x), y * light, np.float64(with_xx), y * with_x, yy * light
        norm = 1.0 * width, x_norm, y * y * width, xx_norm, y * y * x_norm, yy * yy * width
        for term in range(6):
            projections[term] += found[term]
            norms[term] += norm[term]

    fit = projections
    for term in range(6):
        fit[term] = fit[term] / norms[term] if norms[term] > 1e-12 else 0
    for row in range(height):
        y, yy = _terms(row, height)
        by_row[row, 0], by_row[row, 1] = fit[0] + fit[2] * y + fit[5] * yy, fit[1] + fit[4] * y
    for column in range(width):
        by_column[1, column] *= fit[3]
    return fit, saturated, by_row, by_column


@inlined
def _terms(index: int, size: int) -> tuple[float, float]:
    """Give a pixel's place from −1 to 1, and its square less the mean of all the squares."""
    place = (2 * index + 1) / size - 1
    return place, place * place - (1 - 1 / (size * size)) / 3
