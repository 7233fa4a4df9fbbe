"""Labels and other marks on a sheet, which are not its formation."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from formwatch.dirt.settings import Box
from formwatch.errors import UsageError
from formwatch.formation.paper_area import PaperArea
from formwatch_drivers.images import Image

_CELL_MM, _CELL_SAMPLES = 2.0, 4
# The paper's own light is the median of 5 × 5 blocks of this many cells each way.
_BLOCK_CELLS = 6
_MIN_DEVIATIONS, _MIN_LOG_CONTRAST, _MIN_CELLS = 6.0, 0.15, 3


def without_regions(image: Image, boxes: Sequence[Box]) -> Image:
    """Return the image with these regions made transparent, so that they are not measured."""
    if not boxes:
        return image
    opaque = np.ones(image.pixels.shape[:2], bool) if image.opaque is None else image.opaque.copy()
    for left, top, width, height in boxes:
        if min(left, top) < 0 or min(width, height) < 1:
            raise UsageError("a region needs X and Y of 0 or more, and a width and height above 0")
        opaque[top : top + height, left : left + width] = False
    return replace(image, opaque=opaque)


def has_label(area: PaperArea, pixel_size_mm: float) -> bool:
    """Return whether some patch of the paper is far darker or lighter than flocs could make it."""
    step = max(1, round(_CELL_MM / _CELL_SAMPLES / pixel_size_mm))
    samples = area.frame.pixels[::step, ::step].astype(np.float32)
    rows, columns = (length // _CELL_SAMPLES for length in samples.shape)
    if min(rows, columns) < 3 * _BLOCK_CELLS:
        return False
    cells = np.log1p(cv2.resize(samples, (columns, rows), interpolation=cv2.INTER_AREA))
    size = columns // _BLOCK_CELLS, rows // _BLOCK_CELLS
    paper = cv2.medianBlur(cv2.resize(cells, size, interpolation=cv2.INTER_AREA), 5)
    contrast = abs(cells - cv2.resize(paper, (columns, rows)))
    if area.mask is not None:
        contrast = contrast[cv2.resize(area.mask.astype(np.uint8), (columns, rows)) > 0]
    if not contrast.size:
        return False
    limit = max(_MIN_DEVIATIONS * 1.48 * float(np.median(contrast)), _MIN_LOG_CONTRAST)
    return bool(np.count_nonzero(contrast > limit) >= _MIN_CELLS)
