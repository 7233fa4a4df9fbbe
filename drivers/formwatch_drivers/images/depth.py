"""How many of a 16-bit file's bits the camera really used.

Camera software saves 8, 10, 12 or 14 bits in 16-bit files, shifted up or as they are, and the
file does not say which. The pixels have to.
"""

from dataclasses import dataclass

import numpy as np

from formwatch_drivers.frame import Pixels

_SENSOR_SCALES = (255, 1023, 4095, 16383)
_STEPS = ((257, 255), (256, 255), (64, 1023), (16, 4095), (4, 16383))
_SAMPLED_ROWS = 16
_MIN_CORRELATION = 0.2


@dataclass(frozen=True, slots=True)
class Depth:
    full_scale: int
    """The sensor's highest count."""
    step: int = 1
    """What one count is worth in the file."""


def find_depth(pixels: Pixels) -> Depth:
    """Tell the sensor's range from the values in the file."""
    if pixels.dtype == np.uint8:
        return Depth(255)
    # A few rows rule out most answers, which saves a pass over a large scan.
    rows = pixels[:: max(1, len(pixels) // _SAMPLED_ROWS)]
    used_bits = int(np.bitwise_or.reduce(rows, axis=None))
    for step, full_scale in _STEPS:
        possible = not (rows[0] % 257).any() if step == 257 else used_bits % step == 0
        if possible and _all_multiples(pixels, step) and not _is_flat(rows):
            return Depth(full_scale, step)
    if used_bits > _SENSOR_SCALES[-1]:
        return Depth(65535)
    highest = int(pixels.max())
    if highest in _SENSOR_SCALES:  # clipped by the sensor
        return Depth(highest)
    if highest > _SENSOR_SCALES[-1] or _is_only_noise(rows):
        return Depth(65535)
    # Under half of the 8-bit range, a dark frame is likelier than an 8-bit picture.
    scales = _SENSOR_SCALES if highest > 127 else _SENSOR_SCALES[1:]
    return Depth(next(scale for scale in scales if scale >= highest))


def strips(pixels: Pixels) -> list[Pixels]:
    """Cut a picture into views, so that work on a large scan needs no large temporary array."""
    return [pixels[top : top + 256] for top in range(0, len(pixels), 256)]


def _all_multiples(pixels: Pixels, step: int) -> bool:
    if step != 257:
        return int(np.bitwise_or.reduce(pixels, axis=None)) % step == 0
    # A multiple of 257 has two equal bytes.
    return all(np.array_equal(strip, strip.byteswap()) for strip in strips(pixels))


def _is_flat(rows: Pixels) -> bool:
    """One level is a multiple of something by chance, unless it is the sensor's ceiling."""
    return bool(rows.min() == rows.max() < 65280)


def _is_only_noise(rows: Pixels) -> bool:
    """Neighbours are alike in a picture of anything, and unrelated in a frame without light."""
    deviations = rows - rows.mean(axis=1, keepdims=True, dtype=np.float32)
    shared = np.vdot(deviations[:, 1:], deviations[:, :-1])
    return bool(shared <= _MIN_CORRELATION * np.vdot(deviations, deviations))
