"""What a report keeps of a sheet's pixels: two small pictures, and the sampling error."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.formation.paper_area import PaperArea
from formwatch_drivers.images import Image, encode_image

DETAIL_MM, DETAIL_PIXEL_MM = 60, 0.25
"""The side of the detail and the size of its pixels, which are the same for every sheet."""
BLOCKS = 5
"""The sampling error is estimated from this many blocks each way."""

_OVERVIEW_PX = 200
_OUTLINE_COLOUR = (213, 94, 0)
# Blurs whose difference passes about 1–8 mm, and one that leaves only the illumination.
_FINE_MM, _COARSE_MM, _LIGHT_MM = 0.2, 1.5, 15.0


@dataclass(frozen=True, slots=True, eq=False)
class SheetPictures:
    overview: bytes
    """The whole image with the outline that was used, as JPEG."""
    detail: NDArray[np.float16]
    """The middle of the sheet: each pixel's relative deviation from the local light."""
    relative_error: float
    """The standard error of the formation index, as a share of it, from this sheet alone."""


def sheet_pictures(image: Image, area: PaperArea, pixel_size_mm: float) -> SheetPictures:
    paper = _resampled(area.frame.pixels, pixel_size_mm / DETAIL_PIXEL_MM).astype(np.float32)
    light = _resampled(paper, 1 / 8)
    light = cv2.GaussianBlur(light, (0, 0), _LIGHT_MM / DETAIL_PIXEL_MM / 8)
    relative = paper / np.maximum(cv2.resize(light, paper.shape[::-1]), 1) - 1
    side = round(DETAIL_MM / DETAIL_PIXEL_MM)
    top, left = (max(0, length - side) // 2 for length in relative.shape)
    detail = relative[top : top + side, left : left + side].astype(np.float16)
    return SheetPictures(_overview(image, area), detail, _relative_error(relative, area))


def _relative_error(relative: NDArray[Any], area: PaperArea) -> float:
    """Compare the variance of blocks of the sheet, as for a ratio estimator (Cochran 1977)."""
    fine, coarse = (
        cv2.GaussianBlur(relative, (0, 0), mm / DETAIL_PIXEL_MM) for mm in (_FINE_MM, _COARSE_MM)
    )
    mask = np.ones((BLOCKS, BLOCKS)) if area.mask is None else area.mask.astype(float)
    energy, paper = (
        cv2.resize(each, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA).ravel()
        for each in ((fine - coarse) ** 2, mask)
    )
    if not energy.any():
        return 0.0
    residuals = energy / energy.sum() - paper / paper.sum()
    count = max(int(np.count_nonzero(paper > 0.1)), 2)
    # The index is the root of a variance, which halves its relative error.
    return math.sqrt(count / (count - 1) * float(residuals @ residuals)) / 2


def _overview(image: Image, area: PaperArea) -> bytes:
    scale = _OVERVIEW_PX / max(image.pixels.shape)
    light = image.light_table()[_resampled(image.pixels, scale)]
    shown = (255 * (light / max(light.max(), 1e-6)) ** (1 / 2.2)).astype(np.uint8)
    shown = shown if shown.ndim == 3 else cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB)
    if area.outline is not None:
        outline = (area.outline * scale).round().astype(np.int32)
        cv2.polylines(shown, [outline], True, _OUTLINE_COLOUR, 2, cv2.LINE_AA)
    return encode_image(shown, ".jpg")


def _resampled(pixels: NDArray[Any], scale: float) -> NDArray[Any]:
    size = [max(1, round(length * scale)) for length in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
