"""Finding and measuring the marks of one frame: regions far lighter or darker than the paper.

This is hysteresis thresholding. A mark starts at a pixel beyond the seed contrast, and grows while
pixels are beyond half of it. Only the cells whose extreme can hold a seed are read again.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from formwatch.texture.illumination import CELL_ROWS
from formwatch.texture.lanes import keep_rolled
from formwatch_drivers.jit import inlined, kernel, read_only

Floats = NDArray[np.float32]
Marks = NDArray[np.float64]
"""One row for each mark, with the columns below. Sizes are in pixels."""

CONTRAST, SURROUND, AREA, COMPACTNESS, X, Y, LEFT, TOP, RIGHT, BOTTOM, LIGHT = range(11)
"""`CONTRAST` is relative to the light, and negative if dark. `SURROUND` is how far the paper
around it is from plain. `COMPACTNESS` is 1 for any ellipse, and far less for a ring.
`RIGHT` and `BOTTOM` are just past the mark. `LIGHT` is the background there, in counts."""
SAMPLES = slice(11, 20)
"""The flat indices of some of the mark's pixels, at which other frames can be compared with it."""
N_COLUMNS = SAMPLES.stop

_FIRST_SAMPLE, _N_SAMPLES = SAMPLES.start, SAMPLES.stop - SAMPLES.start
_SEED_SHARE = 0.8
_STRIPS_PER_LEVEL = 4  # The light changes little over this many rows of cells.
_SMALL_AREAS = 4  # Beyond this many times the smallest area, a mark needs less contrast...
_LARGE_SHARE = 0.6  # ...down to this share.
_PLATEAU_SHARE = 0.75
_EDGE_SOFTNESS = 0.4  # A pixel counts in part if it is within ±20% of half the mark's contrast.
_SURROUND_GAP = 2  # pixels, for the blur of the lens
_N_SURROUNDS = 5


Background = tuple[float, NDArray[np.float64], Floats]
"""The paper without marks: the black level, a quadratic like `Measurement.fit`, and the gains that
multiply it, for each row and then for each column."""
Search = tuple[NDArray[Any], float, float]
"""The cells' extremes, the contrast that the smallest mark needs, and its area. For light marks
those are the maxima and a positive contrast, and for dark marks the minima and a negative one."""


class Workspace(NamedTuple):
    """Memory that is used again for each frame. Only the pages that a flood needs are touched."""

    visited: NDArray[np.bool_]
    places: NDArray[np.int32]
    contrasts: Floats
    levels: NDArray[np.uint16]
    marks: Marks

    @classmethod
    def for_shape(cls, height: int, width: int) -> "Workspace":
        size = height * width
        return cls(
            np.zeros((height, width), np.bool_),
            np.empty((size, 2), np.int32),
            np.empty(size, np.float32),
            np.empty(width, np.uint16),
            np.empty((size // 4 + 1, N_COLUMNS)),  # Every mark has at least four pixels.
        )


def prepare(dtype: DTypeLike) -> None:
    """Compile, or load, the kernel for frames of this type."""
    pixels = np.ones((1, 1), dtype)
    paper, search = (0.0, np.ones(6), np.ones(2, np.float32)), (pixels, 1.0, 1.0)
    find_marks(read_only(pixels), paper, (search, search), *Workspace.for_shape(1, 1))


@kernel
def find_marks(
    pixels: NDArray[Any], paper: Background, searches: tuple[Search, Search], *memory: Any
) -> int:
    """Write the marks to the start of a `Workspace`'s `marks`, and return their number."""
    n_marks: Any
    work, n_marks = Workspace(*memory), np.intp(0)  # A literal 0 would compile the rest twice.
    height, width = pixels.shape
    black, fit, gains = paper
    single = np.float32
    # The fit's squares are taken about their means, which are a third.
    constant, linear = single(fit[0] - (fit[3] + fit[5]) / 3), (single(fit[1]), single(fit[2]))
    squares, steps = (single(fit[3]), single(fit[4]), single(fit[5])), (2 / width, 2 / height)
    light = single(black), constant, linear, squares, (single(steps[0]), single(steps[1])), gains
    for search in searches:
        keep_rolled()
        n_marks = _search(pixels, light, search, work, n_marks)
    return int(n_marks)


@inlined
def _search(pixels: NDArray[Any], paper: Any, search: Search, work: Workspace, n_marks: int) -> int:
    extremes, limit, min_pixels = search
    start: Any
    end: Any
    height, width = pixels.shape
    sign, seed, end = np.float32(1 if limit > 0 else -1), _SEED_SHARE * limit, np.intp(0)
    # Inverting the bits of dark cells lets one comparison serve both kinds.
    flip, levels = np.uint16(0 if limit > 0 else 0xFFFF), work.levels
    for strip in range(len(extremes)):
        top, bottom = strip * CELL_ROWS, min((strip + 1) * CELL_ROWS, height)
        if strip % _STRIPS_PER_LEVEL == 0:
            y = min(top + _STRIPS_PER_LEVEL * CELL_ROWS // 2, height - 1)
            for x in range(width):
                level = paper[0] + np.float32(1 + seed) * _light(paper, height, y, x)
                level = min(max(level, np.float32(0)), np.float32(0xFFFF))
                levels[x] = np.uint16(np.int32(level)) ^ flip
        found = False
        for x in range(width - 1):
            found |= _may_hold_seed(extremes, strip, x, flip, levels)
        for x in range(width - 1 if found else 0):
            if not _may_hold_seed(extremes, strip, x, flip, levels):
                continue
            for y in range(top, bottom):
                if work.visited[y, x] or sign * _contrast(pixels, paper, y, x) < sign * seed:
                    continue
                start, end = end, _grow(pixels, paper, y, x, seed / 2, work, end)
                if end - start >= min_pixels:
                    _measure(pixels, paper, sign, work, start, end, n_marks)
                    n_marks += _stands_out(work.marks, n_marks, abs(limit), min_pixels)
    for i in range(end):
        work.visited[work.places[i, 0], work.places[i, 1]] = False
    return n_marks


@inlined
def _may_hold_seed(extremes: NDArray[Any], strip: int, x: int, flip: Any, levels: Any) -> bool:
    """Return whether a cell and the next one both reach the seed's level."""
    here, beside = np.uint16(extremes[strip, x] ^ flip), np.uint16(extremes[strip, x + 1] ^ flip)
    return bool(min(here, beside) >= levels[x])


@inlined
def _stands_out(marks: Marks, index: int, limit: float, min_pixels: float) -> bool:
    """A floc can pass the seed, but it rises gradually, and a large floc is fainter."""
    area, contrast = marks[index, AREA], abs(marks[index, CONTRAST]) - marks[index, SURROUND]
    share = np.sqrt(np.sqrt(_SMALL_AREAS * min_pixels / area))
    return bool(area >= min_pixels and contrast >= limit * min(max(share, _LARGE_SHARE), 1.0))


@inlined
def _light(paper: Any, height: int, row: int, column: int) -> Any:
    _, constant, (of_x, of_y), (of_xx, of_xy, of_yy), (x_step, y_step), gains = paper
    half, one = np.float32(0.5), np.float32(1)
    x = (np.float32(np.int32(column)) + half) * x_step - one
    y = (np.float32(row) + half) * y_step - one
    quadratic = constant + y * (of_y + y * of_yy) + x * (of_x + y * of_xy + x * of_xx)
    return gains[np.uint64(row)] * gains[np.uint64(height + column)] * quadratic


@inlined
def _contrast(pixels: NDArray[Any], paper: Any, y: int, x: int) -> Any:
    counts = np.float32(pixels[np.uint64(y), np.uint64(x)]) - paper[0]
    return counts / _light(paper, len(pixels), y, x) - np.float32(1)


@inlined
def _grow(
    pixels: NDArray[Any], paper: Any, y: int, x: int, edge: float, work: Workspace, end: int
) -> int:
    """Append the pixels that are connected to one, and beyond `edge`. Return the new end."""
    height, width = pixels.shape
    sign, done = np.float32(1 if edge > 0 else -1), end
    work.places[end, 0], work.places[end, 1], work.visited[y, x] = y, x, True
    work.contrasts[end] = sign * _contrast(pixels, paper, y, x)
    end += 1
    while done < end:
        for down, along in (0, -1), (0, 1), (-1, 0), (1, 0):
            y, x = work.places[done, 0] + down, work.places[done, 1] + along
            if 0 <= y < height and 0 <= x < width and not work.visited[y, x]:
                contrast = sign * _contrast(pixels, paper, y, x)
                if contrast >= sign * edge:
                    work.places[end, 0], work.places[end, 1], work.visited[y, x] = y, x, True
                    work.contrasts[end] = contrast
                    end += 1
        done += 1
    return end


@inlined
def _measure(
    pixels: NDArray[Any],
    paper: Any,
    sign: Any,
    work: Workspace,
    start: int,
    end: int,
    index: int,
) -> None:
    """Measure a mark at half its contrast, where the blur of a lens leaves the true edge."""
    height, width = pixels.shape
    mark, plateau = work.marks[index], 0.0
    for i in range(start, end):
        keep_rolled()  # Marks are few and small: vectorising these loops would only slow a start.
        plateau = max(plateau, work.contrasts[i])
    for _ in range(3):  # The mean of the upper pixels moves down from the peak to the plateau.
        keep_rolled()
        total, n_upper, level = 0.0, 0, _PLATEAU_SHARE * plateau
        for i in range(start, end):
            keep_rolled()
            if work.contrasts[i] >= level:
                total, n_upper = total + work.contrasts[i], n_upper + 1
        plateau = total / n_upper

    top, left, bottom, right, n_seen = height, width, 0, 0, 0
    for i in range(start, end):
        y, x = work.places[i, 0], work.places[i, 1]
        if work.contrasts[i] >= plateau / 2:
            top, left, bottom, right = min(top, y), min(left, x), max(bottom, y), max(right, x)
        if work.contrasts[i] >= level:
            first = n_seen * _N_SAMPLES // n_upper
            n_seen += 1
            for sample in range(first, n_seen * _N_SAMPLES // n_upper):
                keep_rolled()
                mark[_FIRST_SAMPLE + sample] = y * width + x

    # A streak or the seam goes on past two opposite sides of the box, and the light centre of a
    # droplet has a dark rim further out. A defect has plain paper all round.
    size, base, lasting, rim = min(right - left, bottom - top) + 1, 0.0, 0.0, 0.0
    for step in range(_N_SURROUNDS):
        keep_rolled()
        gap = _SURROUND_GAP + step * size // _N_SURROUNDS
        ends = n_ends = sides = n_sides = 0.0
        for y in range(top - gap, bottom + gap + 1, bottom - top + 2 * gap):
            for x in range(left, right + 1 if 0 <= y < height else left):
                keep_rolled()
                ends, n_ends = ends + _contrast(pixels, paper, y, x), n_ends + 1
        for x in range(left - gap, right + gap + 1, right - left + 2 * gap):
            for y in range(top, bottom + 1 if 0 <= x < width else top):
                keep_rolled()
                sides, n_sides = sides + _contrast(pixels, paper, y, x), n_sides + 1
        ends, sides = sign * ends / max(n_ends, 1.0), sign * sides / max(n_sides, 1.0)
        rim = max(rim, -(ends + sides) / 2)
        if step == 0:
            base, lasting = min((ends + sides) / 2, plateau / 2), max(max(ends, sides), 0.0)

    area = sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for i in range(start, end):
        keep_rolled()
        share = ((work.contrasts[i] - base) / (plateau - base) - 0.5) / _EDGE_SOFTNESS + 0.5
        share = min(max(share, 0.0), 1.0)
        v, u = float(work.places[i, 0] - top), float(work.places[i, 1] - left)
        area, sum_x, sum_y = area + share, sum_x + share * u, sum_y + share * v
        sum_xx, sum_yy = sum_xx + share * u * u, sum_yy + share * v * v
        sum_xy += share * u * v
    u, v = sum_x / area, sum_y / area
    # A pixel's own extent adds 1/12 to each variance.
    xx, yy = sum_xx / area - u * u + 1 / 12, sum_yy / area - v * v + 1 / 12
    xy = sum_xy / area - u * v
    mark[CONTRAST], mark[SURROUND] = sign * plateau, max(lasting, rim)
    mark[AREA], mark[COMPACTNESS] = area, area / (4 * np.pi * np.sqrt(xx * yy - xy * xy))
    mark[X], mark[Y] = left + u, top + v
    mark[LIGHT] = _light(paper, height, (top + bottom) // 2, (left + right) // 2)
    mark[LEFT], mark[TOP], mark[RIGHT], mark[BOTTOM] = left, top, right + 1, bottom + 1
