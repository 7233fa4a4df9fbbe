"""The periodic 2-D lifting transform, keeping only the spread of its detail bands.

A level is worked through in strips of eight rows. The strip is lifted down its columns, eight at a
time, and transposed, so that each column becomes one vector: four low-pass rows, then four
high-pass rows. The same steps along those vectors then give all four bands at once:

    low  = cA cA cA cA cH cH cH cH
    high = cV cV cV cV cD cD cD cD

`steps` is a tuple, so its length is known at compile time: loops over it unroll, and what the
delays hold stays in registers. Its type, float32 or float64, is the precision of the work.
"""

from typing import Any

import numpy as np
from numba.cpython.unsafe.tuple import tuple_setitem as with_item
from numpy.typing import NDArray

from formwatch.jit import inlined, kernel, subroutine
from formwatch.texture.lanes import (
    LANES,
    at_least,
    get,
    get_tile,
    keep_rolled,
    load,
    put,
    spread,
    store,
    transpose,
)

Array = NDArray[Any]
Steps = tuple[Any, ...]
Shape = tuple[int, int]
# What to subtract and then divide by: see `illumination.py`.
FlatField = tuple[Array, Array, Any]

THUMBNAIL_LEVEL = 2

_PAIRS = LANES // 2
_EIGHT = (0,) * LANES
_RUN = 512  # coefficients that may be summed in float32 before rounding shows


@kernel
def decompose(
    steps: Steps,
    scales: tuple[float, float],
    picture: Array,
    width: int,
    levels: int,
    offset: Any,
    flat_field: FlatField | None,
) -> tuple[Array, Array, Array]:
    """Give each band's standard deviation and mean, and the approximation at `THUMBNAIL_LEVEL`.

    `picture` has at least eight columns, of which `width` count. `offset` comes off each pixel.
    """
    low, high = scales
    # Approximations are stored in the picture's own units; PyWavelets' double at each level.
    shrink = low * low / 2
    sums = np.zeros((3 * levels + 1, 2))
    deviations, means = np.empty(len(sums)), np.empty(len(sums))

    shape = len(picture), width
    coarse = _analyse(steps, shrink, picture, shape, offset, flat_field, sums)
    thumbnail = coarse
    for level in range(1, levels + 1):
        shape = (shape[0] + 1) // 2, (shape[1] + 1) // 2
        for band in range(3 * level - 3, 3 * level):
            scale = 2.0 ** (level - 1) * high * (high if band % 3 == 2 else low)
            deviations[band], means[band] = _describe(sums, band, shape, scale)
        if level <= THUMBNAIL_LEVEL:
            thumbnail = coarse[: shape[0], : shape[1]]
        if level < levels:
            coarse = _analyse(
                steps, shrink, coarse, shape, offset - offset, None, sums[3 * level :]
            )

    for y in range(shape[0]):
        for x in range(shape[1]):
            value = np.float64(coarse[y, x]) - coarse[0, 0]
            sums[-1, 0] += value
            sums[-1, 1] += value * value
    deviations[-1], means[-1] = _describe(sums, len(sums) - 1, shape, 2.0**levels)
    means[-1] += 2.0**levels * coarse[0, 0]
    return deviations, means, thumbnail


@inlined
def _describe(sums: Array, band: int, shape: Shape, scale: float) -> tuple[float, float]:
    count = shape[0] * shape[1]
    mean = sums[band, 0] / count
    variance = (sums[band, 1] - count * mean * mean) / (count - 1)
    return abs(scale) * np.sqrt(abs(variance)), scale * mean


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
    delays, real = len(steps) // 2 - 1, type(steps[0])
    coarse = np.empty((_round_up(half_height, _PAIRS), _round_up(half_width, LANES)), real)
    columns = np.zeros((width + 2 * delays + LANES, LANES), real)
    carried = np.zeros((_round_up(width, LANES) // LANES * delays, LANES), real)
    totals = np.empty((4, LANES), real)

    # The strips above the first only fill the delays, with rows from the bottom of the picture.
    for top in range(-_round_up(delays, _PAIRS), half_height, _PAIRS):
        rows = _EIGHT
        for i in range(LANES):
            rows = with_item(rows, i, _wrap(2 * top + delays + i, height))
        _lift_down(steps, picture, rows, width, offset, flat_field, carried, columns)
        if top >= 0:
            _lift_along(steps, columns, width, min(_PAIRS, half_height - top), totals, sums)
            _store_approximation(columns, shrink, coarse, top)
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
def _lift_down(
    steps: Steps,
    picture: Array,
    rows: tuple[int, ...],
    width: int,
    offset: Any,
    flat_field: FlatField | None,
    carried: Array,
    columns: Array,
) -> None:
    """Lift a strip into `columns`, after a margin. `carried` keeps the delays between strips."""
    delays = len(steps) // 2 - 1
    held = spread(steps)
    for block in range(_round_up(width, LANES) // LANES):
        x = min(LANES * block, picture.shape[1] - LANES)  # The last may overlap its neighbour.
        for k in range(delays):
            held = with_item(held, k, get(carried, block * delays + k))
        r0, r1, r2, r3, r4, r5, r6, r7 = (
            _read(picture, rows[0], x, offset, flat_field),
            _read(picture, rows[1], x, offset, flat_field),
            _read(picture, rows[2], x, offset, flat_field),
            _read(picture, rows[3], x, offset, flat_field),
            _read(picture, rows[4], x, offset, flat_field),
            _read(picture, rows[5], x, offset, flat_field),
            _read(picture, rows[6], x, offset, flat_field),
            _read(picture, rows[7], x, offset, flat_field),
        )
        low0, high0, held = _lift(steps, r0, r1, held)
        low1, high1, held = _lift(steps, r2, r3, held)
        low2, high2, held = _lift(steps, r4, r5, held)
        low3, high3, held = _lift(steps, r6, r7, held)
        tile = low0, low1, low2, low3, high0, high1, high2, high3
        for k in range(delays):
            put(carried, block * delays + k, held[k])
        put(columns, delays + x, transpose(tile))


@inlined
def _read(picture: Array, y: int, x: int, offset: Any, flat_field: FlatField | None) -> Any:
    pixels = load(picture, y, x) - offset
    if flat_field is None:
        return pixels
    by_row, by_column, floor = flat_field
    light = load(by_column, 0, x) * by_row[y, 1] + load(by_column, 1, x) + by_row[y, 0]
    return (pixels - light) / at_least(light, floor)


@subroutine
def _lift_along(
    steps: Steps, columns: Array, width: int, n_rows: int, totals: Array, sums: Array
) -> None:
    """Lift the strip along its rows, leaving `low` in the first columns and adding to `sums`."""
    delays, half_width = len(steps) // 2 - 1, (width + 1) // 2
    for i in range(-delays, 0):
        put(columns, delays + i, get(columns, delays + _wrap(i, width)))
    for i in range(width, 2 * half_width + delays):
        put(columns, delays + i, get(columns, delays + _wrap(i, width)))

    held = spread(steps)
    for i in range(delays):
        _, _, held = _lift(steps, get(columns, 2 * i), get(columns, 2 * i + 1), held)
    for start in range(0, half_width, _RUN):
        lows = highs = low_squares = high_squares = spread(steps)[0] * 0
        for x in range(start, min(start + _RUN, half_width)):
            keep_rolled()  # Unrolled, the sums no longer fit in registers.
            i = 2 * (delays + x)
            low, high, held = _lift(steps, get(columns, i), get(columns, i + 1), held)
            put(columns, x, low)
            lows, low_squares = lows + low, low_squares + low * low
            highs, high_squares = highs + high, high_squares + high * high
        put(totals, 0, (lows, low_squares, highs, high_squares))
        for row in range(n_rows):
            for power in range(2):
                sums[0, power] += totals[power, _PAIRS + row]
                sums[1, power] += totals[2 + power, row]
                sums[2, power] += totals[2 + power, _PAIRS + row]


@subroutine
def _store_approximation(columns: Array, shrink: float, coarse: Array, top: int) -> None:
    for x in range(0, coarse.shape[1], LANES):
        tile = transpose(get_tile(columns, x))
        for row in range(_PAIRS):
            store(coarse, top + row, x, tile[row] * shrink)


@inlined
def _wrap(index: int, size: int) -> int:
    """Extend as PyWavelets' periodization does: an odd size first repeats its last sample."""
    return index if 0 <= index < size else min(index % (size + size % 2), size - 1)


@inlined
def _round_up(count: int, step: int) -> int:
    return (count + step - 1) // step * step
