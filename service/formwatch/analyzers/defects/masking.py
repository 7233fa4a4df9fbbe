"""Keeping defects out of the judgement of formation."""

from dataclasses import replace

import numpy as np

from formwatch.analyzers.base import MeasuredFrame
from formwatch.analyzers.defects import marks as m
from formwatch.analyzers.defects.detector import Inspection
from formwatch.texture.signature import measure
from formwatch_drivers.frame import Pixels

_FLOOD_SHARE, _SMOOTHING = 0.3, 0.1
_MAX_COVERED = 500
_MARGIN_PX = 2


class DefectMask:
    """Flags a frame that has a defect, so that formation leaves it out.

    If many frames have one, that could hide bad paper. Their defects are then covered with the
    paper of the frame before, and they are measured again.
    """

    def __init__(self) -> None:
        self._share_with_defects = 0.0
        self._clean: Pixels | None = None

    def apply(self, measured: MeasuredFrame, found: Inspection) -> None:
        marks = found.marks
        self._share_with_defects += _SMOOTHING * ((len(marks) > 0) - self._share_with_defects)
        if not len(marks):
            self._clean = measured.frame.pixels
        elif self._share_with_defects < _FLOOD_SHARE or len(marks) > _MAX_COVERED:
            measured.has_defect = True
        else:
            # In a flood, some defects fall on those of the frame before and look fixed. Covering a
            # mark that really is fixed changes nothing.
            self._cover(measured, found.all_marks)

    def _cover(self, measured: MeasuredFrame, marks: m.Marks) -> None:
        frame, spec, original = measured.frame, measured.spec, measured.measurement
        pixels, clean = frame.pixels.copy(), self._clean
        black = spec.black_share * frame.full_scale
        if clean is None or clean.shape != pixels.shape:
            clean, measured.has_defect = np.full_like(pixels, black + original.mean), True
        boxes = marks[:, m.LEFT : m.BOTTOM + 1] + _MARGIN_PX * np.array([-1, -1, 1, 1])
        for left, top, right, bottom in np.maximum(boxes, 0).astype(np.intp).tolist():
            pixels[top:bottom, left:right] = clean[top:bottom, left:right]
        self._clean = pixels
        covered = measure(pixels, frame.full_scale, black, spec.wavelet, spec.levels)
        # The cells must still describe the camera's own pixels, in which dirt is counted.
        measured.measurement = replace(
            covered,
            cell_minima=original.cell_minima,
            cell_maxima=original.cell_maxima,
            covered_pixels=pixels,
        )
