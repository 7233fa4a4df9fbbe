"""The raw measurements of a mask, in pixels: hull, diameters, perimeter and moments."""

import math

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.jit import kernel, subroutine

Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

_FAR = 1e9


@kernel
def measure(mask: Mask) -> tuple[float, float, float, float, float, float, float]:
    """Return area, box area, convex area, perimeter, both Feret diameters and eccentricity."""
    height, width = mask.shape
    # The first and last column of each row. The last is negated, so that both are minima.
    ends = np.empty((2, height))
    area = sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
    top, bottom, left, right = height, 0, width, 0
    for y in range(height):
        ends[0, y] = ends[1, y] = _FAR
        for x in range(width):
            if mask[y, x]:
                ends[0, y], ends[1, y] = min(ends[0, y], x), -x
                top, bottom, left, right = min(top, y), y, min(left, x), max(right, x)
                area += 1
                sum_x += x
                sum_y += y
                sum_xx += x * x
                sum_yy += y * y
                sum_xy += x * y
    xx, yy = sum_xx - sum_x * sum_x / area, sum_yy - sum_y * sum_y / area
    spread = math.hypot(xx - yy, 2 * (sum_xy - sum_x * sum_y / area))
    eccentricity = math.sqrt(min(2 * spread / (xx + yy + spread), 1.0)) if spread > 0 else 0.0

    corners = np.empty((6 * height, 2))
    _fill_hull(ends, corners)
    convex_area = 0.0
    for y in range(top, bottom + 1):
        convex_area += 1 - ends[0, y] - ends[1, y]
    longest, narrowest = _diameters(corners, _fill_hull(ends, corners))
    box_area = float((bottom - top + 1) * (right - left + 1))
    return area, box_area, convex_area, _perimeter(mask), longest, narrowest, eccentricity


@subroutine
def _fill_hull(ends: Floats, corners: Floats) -> int:
    """Write the hull's corners (y, x) in order and count them; widen `ends` to the hull.

    This is Andrew's monotone chain, down the left side and then, turned half round, up the right.
    """
    height, count = ends.shape[1], 0
    for side in range(2):
        first, turn = count, 1 - 2 * side
        for step in range(height):
            row = height - 1 - step if side else step
            if ends[side, row] == _FAR:
                continue
            for half in range(-1, 2):
                y, x = turn * row + half / 2, ends[side, row] - (0.0 if half else 0.5)
                while count - first >= 2:
                    y0, x0 = corners[count - 2, 0], corners[count - 2, 1]
                    y1, x1 = corners[count - 1, 0], corners[count - 1, 1]
                    if (x1 - x0) * (y - y0) < (x - x0) * (y1 - y0):
                        break
                    count -= 1
                corners[count, 0], corners[count, 1] = y, x
                count += 1
        for i in range(first, count):
            y0, x0 = corners[i, 0], corners[i, 1]
            if i + 1 < count:
                y1, x1 = corners[i + 1, 0], corners[i + 1, 1]
                for row in range(math.floor(y0) + 1, math.floor(y1) + 1):
                    crossing = x0 + (x1 - x0) * (row - y0) / (y1 - y0)
                    ends[side, turn * row] = math.ceil(crossing - 1e-9)
            corners[i, 0], corners[i, 1] = turn * y0, turn * x0
    return count


@subroutine
def _diameters(corners: Floats, count: int) -> tuple[float, float]:
    """Return the largest and smallest Feret diameter. The smallest is normal to a side."""
    longest_squared, narrowest = 0.0, _FAR
    for i in range(count):
        y, x = corners[i, 0], corners[i, 1]
        side_y, side_x = corners[(i + 1) % count, 0] - y, corners[(i + 1) % count, 1] - x
        depth = 0.0
        for j in range(count):
            dy, dx = corners[j, 0] - y, corners[j, 1] - x
            longest_squared = max(longest_squared, dy * dy + dx * dx)
            depth = max(depth, abs(dy * side_x - dx * side_y))
        if depth > 0:
            narrowest = min(narrowest, depth / math.hypot(side_y, side_x))
    return math.sqrt(longest_squared), narrowest


@subroutine
def _perimeter(mask: Mask) -> float:
    """Weigh each border pixel by how the border runs through it: straight, aslant or turning."""
    height, width = mask.shape
    border = np.empty((height + 2, width + 2), np.uint8)
    border[:] = 0
    for y in range(height):
        for x in range(width):
            inner = 0 < y < height - 1 and 0 < x < width - 1
            inner = inner and mask[y - 1, x] & mask[y + 1, x] & mask[y, x - 1] & mask[y, x + 1]
            border[y + 1, x + 1] = mask[y, x] and not inner
    length = 0.0
    for y in range(1, height + 1):
        for x in range(1, width + 1):
            if border[y, x]:
                beside = border[y - 1, x] + border[y + 1, x] + border[y, x - 1] + border[y, x + 1]
                aslant = border[y - 1, x - 1] + border[y - 1, x + 1]
                aslant += border[y + 1, x - 1] + border[y + 1, x + 1]
                if 2 <= beside <= 3 and aslant <= 2:
                    length += 1
                elif (beside == 0 and aslant == 2) or (beside == 1 and aslant == 3):
                    length += math.sqrt(2)
                elif beside == 1 and 1 <= aslant <= 2:
                    length += (1 + math.sqrt(2)) / 2
    return length
