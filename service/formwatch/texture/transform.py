"""The periodic 2-D lifting transform, keeping only the standard deviations of its detail bands.

A level is worked through in strips as high as a vector is long. The strip is lifted down its
columns, a square tile at a time, and transposed, so that each column becomes one vector: the
low-pass rows, then the high-pass rows. The same steps along those vectors then give all four bands
at once. With eight lanes:

    low  = cA cA cA cA cH cH cH cH
    high = cV cV cV cV cD cD cD cD

`steps` is a tuple, so its length is known at compile time: loops over it unroll, and what the
delays hold stays in registers. Its type, float32 or float64, is the precision of the work.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from formwatch.texture import lanes
from formwatch.texture.lanes import LANES, get, put, with_item
from formwatch_drivers.jit import inlined, kernel, subroutine

Array = NDArray[Any]
Steps = tuple[Any, ...]
Shape = tuple[int, int]
FlatField = tuple[Array, Array, Any]
"""The light by row and by column, as `illumination.Survey` has it, and the minimum divisor."""
Place = tuple[Array, Array, int, Any, Array]
"""Where a tile is read: the picture, its rows, its first column, the offset of each pixel, and two
vectors for each row with its light."""

THUMBNAIL_LEVEL = 2

_PAIRS = LANES // 2
_TILE, _HALVED_TILE = LANES**2, _PAIRS**2  # pixels in a tile, and in its approximation
_RUN = 512  # coefficients that may be summed in float32 before its rounding shows
_FAINT = 2e-3  # of the bands computed with it: below this, a band may lose its fifth digit
_UNDERFLOW = 1e-30  # a variance near the end of float32's range


@kernel
def decompose(
    steps: Steps,
    scales: tuple[float, float],
    picture: Array,
    width: int,
    offset: Any,
    flat_field: FlatField | None,
    moments: Array,
) -> tuple[Array, bool]:
    """Return the approximation at `THUMBNAIL_LEVEL`, and whether float32 is precise enough.

    `moments` has a row of two zeros for each band, and receives the band's mean and variance.
    `picture` has at least `LANES` columns, of which `width` count. `offset` comes off each pixel.
    """
    low, high = scales
    # Approximations are stored in the picture's own units; PyWavelets' double at each level.
    shrink = low * low / 2
    levels = len(moments) // 3

    shape = len(picture), width
    thumbnail = coarse = _analyse(steps, shrink, picture, shape, offset, flat_field, moments)
    for level in range(1, levels + 1):
        shape = (shape[0] + 1) // 2, (shape[1] + 1) // 2
        for band in range(3 * level - 3, 3 * level):
            scale = (1 << level) / 2 * high * (high if band % 3 == 2 else low)
            _finish(moments, band, shape, scale)
        if level <= THUMBNAIL_LEVEL:
            thumbnail = coarse[: shape[0], : shape[1]]
        if level < levels:
            zero = type(steps[0])(0)
            coarse = _analyse(steps, shrink, coarse, shape, zero, None, moments[3 * level :])

    # The last approximation is summed about its first value, since its mean may be large.
    first, total, squares = np.float64(coarse[0, 0]), 0.0, 0.0
    for y in range(shape[0]):
        for x in range(shape[1]):
            lanes.keep_rolled()  # Vectorising so short a loop would only cost time to compile.
            value = coarse[y, x] - first
            total, squares = total + value, squares + value * value
    moments[-1, 0], moments[-1, 1] = total, squares
    _finish(moments, len(moments) - 1, shape, 1.0 * (1 << levels))
    moments[-1, 0] += first * (1 << levels)

    return thumbnail, _clear_of_rounding(moments)


@inlined
def _finish(moments: Array, band: int, shape: Shape, scale: float) -> None:
    count = shape[0] * shape[1]
    mean = moments[band, 0] / count
    variance = abs(moments[band, 1] - count * mean * mean) / (count - 1)
    moments[band, 0], moments[band, 1] = scale * mean, scale * scale * variance


@subroutine
def _clear_of_rounding(moments: Array) -> bool:
    """Return whether every band stands clear of float32's rounding."""
    last = len(moments) - 1
    for band in range(last + 1):
        # A band is rounded along with everything coarser, whose variance quarters per level.
        company = 0.0
        for other in range(last + 1):
            lanes.keep_rolled()
            coarser_by = max(min(other, last - 1) // 3 - band // 3, 0)
            company += (moments[other, 0] ** 2 + moments[other, 1]) / (1 << 2 * coarser_by)
        # A detail's variance is the difference of two sums, which cancel if its mean is large.
        cancelled = moments[band, 0] ** 2 / 10 if band < last else 0.0
        if not _FAINT**2 * company + cancelled + _UNDERFLOW < moments[band, 1] < np.inf:
            return False
    return True


@subroutine
def _analyse(
    steps: Steps,
    shrink: float,
    picture: Array,
    shape: Shape,
    offset: Any,
    flat_field: FlatField | None,
    sums: Array,
) -> Array:
    """Do one level: add to the sums of cH, cV and cD, and return cA padded to whole tiles."""
    height, width = shape
    half_height, half_width = (height + 1) // 2, (width + 1) // 2
    delays = len(steps) // 2 - 1
    coarse = _aligned(_round_up(half_height, _PAIRS), _round_up(half_width, LANES), steps)
    n_columns, n_carried = width + 2 * delays + LANES, _round_up(width, LANES) // LANES * delays
    buffer = _aligned(n_columns + n_carried + 3 * LANES + 4, _round_up(1, LANES), steps)
    for row in range(len(buffer)):
        lanes.keep_rolled()
        put(buffer, row, lanes.spread(steps)[0] * 0)
    columns, carried, totals = buffer[:n_columns], buffer[n_columns:], buffer[-4:]
    lights, upcoming = buffer[n_columns + n_carried :], buffer[-4 - LANES :]
    rows = np.empty(LANES, np.intp)

    # The strips above the first only fill the delays, with rows from the bottom of the picture.
    for top in range(-_round_up(delays, _PAIRS), half_height, _PAIRS):
        for i in range(LANES):
            lanes.keep_rolled()
            rows[i] = y = _wrap(2 * top + delays + i, height)
            if flat_field is not None:
                put(lights, 2 * i, lanes.spread((flat_field[0][y, 0], flat_field[0][y, 1])))
        # Each tile is read while the one before is lifted, so that no step waits for a division.
        n_blocks, last_x = _round_up(width, LANES) // LANES, picture.shape[1] - LANES
        _read_tile(steps, (picture, rows, min(last_x, 0), offset, lights), flat_field, upcoming)
        for block in range(n_blocks):
            # Ask memory early for this block's share of the next strip, and of the output.
            lanes.prefetch(picture, rows[-1] + 1, _TILE * block, _TILE)
            lanes.prefetch(coarse, top, _HALVED_TILE * block, _HALVED_TILE)
            tile = _lift_down(steps, lanes.get_tile(upcoming, 0), carried, block)
            x = min(LANES * block, last_x)  # The last may overlap its neighbour.
            put(columns, delays + x, lanes.transpose(tile))
            place = picture, rows, min(x + LANES, last_x), offset, lights
            _read_tile(steps, place, flat_field, upcoming)
        if top >= 0:
            _lift_along(steps, columns, width, min(_PAIRS, half_height - top), totals, sums)
            for x in range(0, half_width, LANES):
                upright = lanes.transpose(lanes.get_tile(columns, x))
                for row in range(_PAIRS):
                    lanes.store(coarse, top + row, x, upright[row] * shrink)
    return coarse


@inlined
def _lift(steps: Steps, older: Any, newer: Any, held: Any) -> tuple[Any, Any, Any]:
    """Take the next pair of samples through the steps of `lifting.py`. `held` is the delays'."""
    low, high = older + newer * steps[0], newer
    for k in range(len(steps) // 2 - 1):
        delayed = held[k]
        held = with_item(held, k, high + low * steps[2 * k + 1])
        low, high = delayed + low * steps[2 * k + 2], low
    return low, high + low * steps[-1], held


@inlined
def _lift_down(steps: Steps, tile: Any, carried: Array, block: int) -> Any:
    """Lift a tile down its columns. `carried` keeps each block's delays for the next strip."""
    delays, held = len(steps) // 2 - 1, lanes.spread(steps)
    for k in range(delays):
        held = with_item(held, k, get(carried, block * delays + k))
    lows, highs, held = _lift_eight(steps, tile[:8], held)
    if LANES == 16:
        more_lows, more_highs, held = _lift_eight(steps, tile[8:], held)
        lifted = lows + more_lows + highs + more_highs
    else:
        lifted = lows + highs
    for k in range(delays):
        put(carried, block * delays + k, held[k])
    return lifted


@inlined
def _lift_eight(steps: Steps, rows: Any, held: Any) -> Any:
    """Lift the first eight of these rows. LLVM would not unroll a loop here."""
    low0, high0, held = _lift(steps, rows[0], rows[1], held)
    low1, high1, held = _lift(steps, rows[2], rows[3], held)
    low2, high2, held = _lift(steps, rows[4], rows[5], held)
    low3, high3, held = _lift(steps, rows[6], rows[7], held)
    return (low0, low1, low2, low3), (high0, high1, high2, high3), held


@subroutine
def _lift_along(
    steps: Steps, columns: Array, width: int, n_rows: int, totals: Array, sums: Array
) -> None:
    """Lift a strip along its rows, leaving `low` in the first columns and adding to `sums`."""
    delays, half_width = len(steps) // 2 - 1, (width + 1) // 2
    for x in range(-delays, 0):
        put(columns, delays + x, get(columns, delays + _wrap(x, width)))
    for x in range(width, 2 * half_width + delays):
        put(columns, delays + x, get(columns, delays + _wrap(x, width)))

    held = lanes.spread(steps)
    for pair in range(delays):
        _, _, held = _lift(steps, get(columns, 2 * pair), get(columns, 2 * pair + 1), held)
    for start in range(0, half_width, _RUN):
        lows = highs = low_squares = high_squares = lanes.spread(steps)[0] * 0
        for x in range(start, min(start + _RUN, half_width)):
            lanes.keep_rolled()  # Unrolled, the sums no longer fit in registers.
            older = 2 * (delays + x)
            low, high, held = _lift(steps, get(columns, older), get(columns, older + 1), held)
            put(columns, x, low)
            lows, low_squares = lows + low, low_squares + low * low
            highs, high_squares = highs + high, high_squares + high * high
        put(totals, 0, (lows, low_squares, highs, high_squares))
        for row in range(n_rows):
            lanes.keep_rolled()
            for power in range(2):
                sums[0, power] += totals[power, _PAIRS + row]
                sums[1, power] += totals[2 + power, row]
                sums[2, power] += totals[2 + power, _PAIRS + row]


@inlined
def _read_tile(steps: Steps, place: Place, flat_field: FlatField | None, tile: Array) -> None:
    picture, rows, x, offset, lights = place
    if flat_field is not None:
        _, by_column, floor = flat_field
        places, bends = lanes.load(by_column, 0, x), lanes.load(by_column, 1, x)
    for row in range(LANES):
        pixels = lanes.convert(lanes.load(picture, rows[row], x) - offset, steps[0])
        if flat_field is not None:
            light = places * get(lights, 2 * row + 1) + (bends + get(lights, 2 * row))
            pixels = (pixels - light) / lanes.at_least(light, floor)
        put(tile, row, pixels)


@subroutine
def _aligned(height: int, width: int, steps: Steps) -> Array:
    """Make an empty array in which no vector straddles two cache lines."""
    spare = np.empty(height * width + LANES, type(steps[0]))
    start = -(np.intp(spare.ctypes.data) // spare.itemsize) % LANES
    return spare[start : start + height * width].reshape(height, width)


@inlined
def _wrap(index: int, size: int) -> int:
    """Extend as PyWavelets' periodization does: an odd size first repeats its last sample."""
    return index if 0 <= index < size else min(index % (size + size % 2), size - 1)


@inlined
def _round_up(count: int, step: int) -> int:
    return (count + step - 1) // step * step
