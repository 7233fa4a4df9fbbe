"""How far each part of a picture differs from the paper, as a map of one byte a place.

A grey picture's contrast is the share of the paper's light that is missing. In colour it is the
share missing from the darkest channel, plus half of what the lightest has gained, so that a pale
particle of another hue stands out while a merely lighter fibre does not.
"""

from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.contrast_kernels import (
    CURVE_TOP,
    OUTSIDE,
    PAPER,
    STEPS,
    Levels,
    Shares,
    map_cells,
    map_pixels,
    shrink,
)
from formwatch.dirt.geometry import Mask
from formwatch_drivers.frame import Gamma, Pixels
from formwatch_drivers.images.gamma import light_table
from formwatch_drivers.jit import read_only

__all__ = ["OUTSIDE", "PAPER", "STEPS", "Levels", "Picture", "Shares", "extended"]


@dataclass(frozen=True, slots=True)
class Picture:
    """A scan or a frame, with what is needed to measure it in light."""

    pixels: Pixels
    full_scale: int
    pixel_size_mm: float
    black_level: float = 0.0
    gamma: Gamma = 1.0
    """How the pixels encode light. Only a linear picture may have a black level."""
    wire_mark: Shares | None = None
    """The periodic factor in the light of each cell, which is divided out of the contrast."""

    @property
    def channels(self) -> int:
        return 3 if self.pixels.ndim == 3 else 1

    def shrink(self, side: int) -> Shares:
        """Estimate the mean light of each square of `side` pixels."""
        height, width = self.pixels.shape[:2]
        means = np.empty((height // side, width // side * self.channels), np.float32)
        shrink(read_only(self.pixels), side, *self._range(), means)
        if (curve := self._curve()) is not None:
            means = curve.take((means * CURVE_TOP + 0.5).astype(np.int32), mode="clip")
        return means.reshape(len(means), -1, self.channels)

    def contrast(self, paper: Shares, cell: int, rows: range | None = None) -> Levels:
        """Map the contrast of each square of `cell` pixels. `paper` is stretched to fit.

        If `rows` of cells are given, the others are `OUTSIDE`.
        """
        height, width = (length // cell for length in self.pixels.shape[:2])
        beyond, bands = round(width / paper.shape[1]), len(paper) + 2
        stretched = cv2.resize(1 / extended(paper, 1), (width + 2 * beyond, bands))
        gains = cast(Shares, np.ascontiguousarray(stretched[:, beyond:-beyond]).reshape(bands, -1))
        levels = (np.empty if rows is None else np.zeros)((height, width), np.uint8)
        span = (0, height) if rows is None else (rows.start, min(rows.stop, height))
        pixels, curve = read_only(self.pixels), self._curve()
        map_cells(pixels, cell, span, *self._range(), curve, gains, self.wire_mark, levels)
        return levels

    def close_up(self, paper: Shares, cells: Levels, top: int, left: int, cell: int) -> Levels:
        """Map the contrast of single pixels, in and beside those `cells` that are not zero.

        `top` and `left` are the first cell's first pixel, and `paper` is one colour.
        """
        height, width = self.pixels.shape[:2]
        shape = (
            min((len(cells) + 1) * cell, height - top),
            min((cells.shape[1] + 1) * cell, width - left),
        )
        levels, mark = np.ones(shape, np.uint8), self._wire_mark_at(top, left, shape)
        pixels, curve = read_only(self.pixels), self._curve()
        map_pixels(pixels, (top, left), cells, cell, *self._range(), curve, paper, mark, levels)
        return levels

    def mean_light(self, top: int, left: int, mask: Mask) -> list[float]:
        """Return each channel's mean light under a mask, whose first pixel is at `top`, `left`."""
        crop: NDArray[Any] = self.pixels[top : top + len(mask), left : left + mask.shape[1]]
        black, span = self.black_level, self.full_scale - self.black_level
        if self.gamma != 1:
            table = light_table(self.gamma, self.full_scale, 256**crop.itemsize)
            crop, span = cv2.LUT(crop, table), 1.0
        if (mark := self._wire_mark_at(top, left, mask.shape)) is not None:
            span *= cv2.mean(mark, mask.view(np.uint8))[0] or 1.0
        means = cv2.mean(crop, mask.view(np.uint8))[: self.channels]
        return [(mean - black) / span for mean in means]

    def _range(self) -> tuple[float, float]:
        """Return the black level and the span up to white, with 8 bits widened to 16."""
        widening = 257.0 if self.pixels.itemsize == 1 else 1.0
        return self.black_level * widening, (self.full_scale - self.black_level) * widening

    def _curve(self) -> Shares | None:
        """Return the light for each share of full scale, or None if the two are the same."""
        return None if self.gamma == 1 else light_table(self.gamma, CURVE_TOP, CURVE_TOP + 1)

    def _wire_mark_at(self, top: int, left: int, shape: tuple[int, ...]) -> Shares | None:
        """Interpolate the wire mark to single pixels."""
        if self.wire_mark is None:
            return None
        cell = len(self.pixels) // len(self.wire_mark)
        to_cells = np.array([[1, 0, left + 0.5 - cell / 2], [0, 1, top + 0.5 - cell / 2]]) / cell
        flags, border = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
        mark = cv2.warpAffine(self.wire_mark, to_cells, shape[::-1], None, flags, border)
        return cast(Shares, mark)


def extended(blocks: Shares, by: int) -> Shares:
    """Add blocks on each side that carry the shading on, in proportion, and so stay above zero."""
    last = cv2.copyMakeBorder(blocks, by, by, by, by, cv2.BORDER_REPLICATE)
    mirrored = cv2.copyMakeBorder(blocks, by, by, by, by, cv2.BORDER_REFLECT_101)
    return cast(Shares, (last * last / mirrored).reshape(*last.shape[:2], -1))
