"""Lines that dust on a scanner's sensor draws along the whole scan.

Such a line follows a column exactly, or a row if the scan was turned, from one end of the sheet
to the other. It is interpolated from both sides, so a speck that it crosses is still counted whole.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from formwatch.dirt.contrast import OUTSIDE, STEPS, Levels
from formwatch.dirt.particle import Particle

_SAMPLES = 48
_MAX_WIDTH_MM = 2.5
_MIN_LENGTH_MM = 15.0
# A line this faint, as a share of the contrast limit, can still lift the grain over that limit.
_SHARE_OF_LIMIT = 0.4
# The share of the length, at each end, in which a line must still show. A shive stops short.
_END_SHARE = 0.03


@dataclass(frozen=True, slots=True)
class Line:
    """The columns, or the rows, that a line covers. They are in the image's pixels."""

    vertical: bool
    start: int
    stop: int
    contrast: float

    def bridge(self, levels: Levels, top: int = 0, left: int = 0, cell: int = 1) -> None:
        """Interpolate across the line, in a map of `cell` pixels a place from `top` and `left`."""
        plane, offset = (levels, left) if self.vertical else (levels.T, top)
        first, last = (self.start - offset) // cell, (self.stop - offset) // cell
        first, last = max(first, 1), min(last, plane.shape[1] - 1)
        if first < last:
            across = np.linspace(plane[:, first - 1], plane[:, last], last - first + 2, axis=1)
            part = plane[:, first:last]
            part[:] = np.where(part == OUTSIDE, OUTSIDE, across[:, 1:-1].round().clip(1))

    def record(self, pixel_size_mm: float) -> dict[str, Any]:
        """Return the line's place and size, ready for JSON."""
        middle = (self.start + self.stop - 1) / 2
        return {
            "x": middle if self.vertical else None,
            "y": None if self.vertical else middle,
            "width_mm": (self.stop - self.start) * pixel_size_mm,
            "contrast": self.contrast,
        }


def find_lines(
    levels: Levels, box: tuple[slice, slice], cell: int, pixel_size_mm: float, min_contrast: float
) -> list[Line]:
    """Find the lines in the `box` of a contrast map that holds one sheet."""
    cell_mm, lines = cell * pixel_size_mm, []
    for vertical, plane, offset in (True, levels[box], box[1]), (False, levels[box].T, box[0]):
        profile = _profile(plane)
        if not profile.any():
            continue
        excess = profile - np.median(profile[profile > OUTSIDE])
        noise = 1.48 * np.median(abs(excess[profile > OUTSIDE]))
        limit = max(_SHARE_OF_LIMIT * STEPS * min_contrast, 5 * noise)
        runs = np.flatnonzero(np.diff(excess > limit / 2, prepend=False, append=False))
        for first, last in runs.reshape(-1, 2).tolist():
            height = float(excess[first:last].max())
            if height <= limit or (last - first) * cell_mm > _MAX_WIDTH_MM:
                continue
            spare = int(cell > 1)  # The next cell may hold one dark pixel, which its mean hides.
            if _runs_from_end_to_end(plane, first - 1, last + 1, cell_mm):
                start = (offset.start + first - spare) * cell
                stop = (offset.start + last + spare) * cell
                lines.append(Line(vertical, start, stop, height / STEPS))
    return lines


def slanted_line(mark: Particle, shape: tuple[int, ...]) -> Line | None:
    """Return the line that a mark is, if it is straight and crosses a scan that was deskewed."""
    for axis, middle in enumerate((mark.x, mark.y)):
        length, size_mm = mark.mask.shape[axis], mark.pixel_size_mm
        if length >= shape[axis] and length * size_mm > 2 * _MIN_LENGTH_MM:
            _, sides, _ = cv2.minAreaRect(cv2.findNonZero(mark.mask.view(np.uint8)))
            if min(sides) * size_mm < _MAX_WIDTH_MM:
                width = max(round(mark.area_mm2 / size_mm**2 / length), 1)
                start = round(middle - (width - 1) / 2)
                return Line(axis == 0, start, start + width, mark.contrast)
    return None


def _profile(plane: Levels) -> Levels:
    """Return each column's median over the inspected places of a sample of rows."""
    sample = np.sort(plane[:: max(len(plane) // _SAMPLES, 1)].T.astype(np.int16, order="C"))
    middle = (np.count_nonzero(sample == OUTSIDE, axis=1) + sample.shape[1] - 1) // 2
    return np.asarray(sample[np.arange(len(sample)), middle], np.uint8)


def _runs_from_end_to_end(plane: Levels, first: int, last: int, cell_mm: float) -> bool:
    if first < 1 or last >= plane.shape[1]:
        return False
    strip = plane[:, first - 1 : last + 1]
    strip = strip[strip.all(axis=1)].astype(np.float32)
    if len(strip) * cell_mm < _MIN_LENGTH_MM:
        return False
    darkest = strip[:, strip.mean(axis=0).argmax()]
    depths = darkest - (strip[:, 0] + strip[:, -1]) / 2
    end = max(round(_END_SHARE * len(depths)), 8)
    return bool(min(depths[:end].mean(), depths[-end:].mean()) > np.median(depths) / 3 > 0)
