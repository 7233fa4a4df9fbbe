"""A pyramid of JPEG tiles, from which a browser shows any part of a large scan."""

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
    """Write level 0 at full size, and each further level at half the last, down to one tile."""
    pixels, table, level = image.pixels, _display_table(image), 0
    while True:
        halves = []
        for row, top in enumerate(range(0, len(pixels), TILE_PX)):
            strip: NDArray[Any] = pixels[top : top + TILE_PX]
            if level == 0:
                strip = cv2.LUT(np.ascontiguousarray(strip), table)
                strip = cv2.cvtColor(strip, cv2.COLOR_RGB2BGR) if strip.ndim == 3 else strip
            for column, left in enumerate(range(0, strip.shape[1], TILE_PX)):
                tile = strip[:, left : left + TILE_PX]
                _, jpeg = cv2.imencode(".jpg", tile, [cv2.IMWRITE_JPEG_QUALITY, 88])
                tile_path(folder, level, column, row).write_bytes(jpeg.tobytes())
            halves.append(cv2.pyrDown(strip))
        level += 1
        if max(pixels.shape[:2]) <= TILE_PX:
            height, width = image.pixels.shape[:2]
            return {"width": width, "height": height, "levels": level, "tile_px": TILE_PX}
        pixels = np.concatenate(halves)


def _display_table(image: Image) -> NDArray[np.uint8]:
    """Return the sRGB value for each stored value. A dim image is made brighter."""
    light = image.light_table()
    brightest = float(np.quantile(light[image.pixels[::31, ::31]], 0.99))
    gain = 0.8 / max(brightest, 1e-4) if brightest < _DIM_LIGHT else 1.0
    shown = np.interp(gain * light, light_table("sRGB", 255, 256), np.arange(256))
    return np.asarray(shown.round(), np.uint8)
