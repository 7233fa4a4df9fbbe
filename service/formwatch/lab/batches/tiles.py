"""A pyramid of JPEG tiles, from which a browser shows any part of a large scan."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.images import Image, light_table

TILE_PX = 512
_DIM_LIGHT = 0.25


def tile_path(folder: Path, level: int, column: int, row: int) -> Path:
    return folder / f"{level}-{column}-{row}.jpg"


def write_tiles(image: Image, folder: Path) -> dict[str, int]:
    """Write level 0 at full size, and each further level at half the last, down to one tile.

    Strips pass through all levels one by one, so no second copy of the scan is in memory.
    """
    (height, width), table = image.pixels.shape[:2], _display_table(image)
    levels = 1 + ((max(height, width) - 1) // TILE_PX).bit_length()
    strips: Iterator[NDArray[Any]] = (
        cv2.LUT(np.ascontiguousarray(image.pixels[top : top + TILE_PX]), table)
        for top in range(0, height, TILE_PX)
    )
    for level in range(levels):
        strips = _write_level(strips, folder, level)
    list(strips)
    return {"width": width, "height": height, "levels": levels, "tile_px": TILE_PX}


def _write_level(
    strips: Iterator[NDArray[Any]], folder: Path, level: int
) -> Iterator[NDArray[Any]]:
    """Write each strip as a row of tiles, and yield the strips of the next level."""
    halves = []
    for row, strip in enumerate(strips):
        for column, left in enumerate(range(0, strip.shape[1], TILE_PX)):
            tile = strip[:, left : left + TILE_PX]
            tile = cv2.cvtColor(tile, cv2.COLOR_RGB2BGR) if tile.ndim == 3 else tile
            _, jpeg = cv2.imencode(".jpg", tile, [cv2.IMWRITE_JPEG_QUALITY, 88])
            tile_path(folder, level, column, row).write_bytes(jpeg.tobytes())
        halves.append(cv2.pyrDown(strip))
        if len(halves) == 2:
            yield np.concatenate(halves)
            halves.clear()
    yield from halves


def _display_table(image: Image) -> NDArray[np.uint8]:
    """Return the sRGB value for each stored value. A dim image is made brighter."""
    light = image.light_table()
    brightest = float(np.quantile(light[image.pixels[::31, ::31]], 0.99))
    gain = 0.8 / max(brightest, 1e-4) if brightest < _DIM_LIGHT else 1.0
    shown = np.interp(gain * light, light_table("sRGB", 255, 256), np.arange(256))
    return np.asarray(shown.round(), np.uint8)
