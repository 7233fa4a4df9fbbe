"""Connected patches of a contrast map. Only what surrounds a seed is ever looked at twice."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.contrast import OUTSIDE, PAPER, Levels
from formwatch.dirt.geometry import Mask
from formwatch.dirt.threshold import Thresholds
from formwatch.errors import FormwatchError
from formwatch_drivers.jit import kernel, subroutine

Blob = tuple[int, int, Levels]
"""Top, left, and the levels of the blob alone, with zero all round it."""

_LARGEST_BLOB = 8_000_000
_VISITED = 1
_CHUNK = 128
# A thread is this many times as long as it is wide, or more.
_THREAD = 4


class UncountableError(FormwatchError):
    """The picture is not of paper with separate specks on it."""


def find_blobs(levels: Levels, thresholds: Thresholds, fewest: int, margin: int) -> Iterator[Blob]:
    """Yield each blob, with a margin where the map has room for one. This wipes `levels`.

    A blob is connected at the edge level, and has `fewest` places at a seed level. One that
    touches a place outside the inspection is left out, since it may belong to what lies there.
    """
    limits = thresholds.edge, thresholds.broad_seed, thresholds.fine_seed, fewest
    queue = np.empty(min(levels.size, _LARGEST_BLOB) + 8, np.int64)
    start = 0
    while True:
        start, top, left, patch = _next_blob(levels, start, limits, margin, queue)
        if start < 0:
            raise UncountableError("much of the image is one dark patch: is it a sheet of pulp?")
        if not patch.size:
            return
        yield top, left, patch


def separate(patch: Levels, level: int, seed: int, fewest: int, margin: int) -> list[Blob]:
    """Split specks that only a halo below `level` joins, but not a fibre that fades."""
    limits = Thresholds(level, seed, seed)
    pieces = list(find_blobs(np.maximum(patch, _VISITED), limits, fewest, margin))
    if len(pieces) > 1:
        largest = max((levels for _, _, levels in pieces), key=np.count_nonzero)
        _, sides, _ = cv2.minAreaRect(cv2.findNonZero(largest))
        if max(sides) ** 2 < _THREAD * np.count_nonzero(largest):
            return pieces
    return [(0, 0, patch)]


@kernel
def _next_blob(
    levels: Levels,
    start: int,
    limits: tuple[int, int, int, int],
    margin: int,
    queue: NDArray[np.int64],
) -> tuple[int, int, int, Levels]:
    """Search on from `start`, and return where to resume: -1 if the queue is too short."""
    edge, broad_seed, fine_seed, fewest = limits
    height, width = levels.shape
    flat = levels.reshape(-1)
    while start < len(flat):
        if start % _CHUNK == 0 and start + _CHUNK <= len(flat):
            highest = np.uint8(0)
            for i in range(_CHUNK):
                highest = max(highest, flat[np.uint64(start + i)])
            if highest < broad_seed:
                start += _CHUNK
                continue
        if flat[start] < broad_seed:
            start += 1
            continue
        # The queue keeps each place's level in its lowest byte, since the map forgets it.
        queue[0], flat[start] = start << 8 | flat[start], _VISITED
        size, done, broad, fine, cut = 1, 0, 0, 0, False
        top, left, bottom, right = height, width, 0, 0
        while done < size:
            if size + 8 > len(queue):
                return -1, 0, 0, np.empty((0, 0), np.uint8)
            y, x = divmod(queue[done] >> 8, width)
            broad += (queue[done] & 255) >= broad_seed
            fine += (queue[done] & 255) >= fine_seed
            done += 1
            top, left, bottom, right = min(top, y), min(left, x), max(bottom, y), max(right, x)
            for row in range(max(y - 1, 0), min(y + 2, height)):
                for place in range(row * width + max(x - 1, 0), row * width + min(x + 2, width)):
                    level = flat[np.uint64(place)]
                    cut |= level == OUTSIDE
                    if level >= edge:
                        queue[np.uint64(size)] = place << 8 | level
                        flat[np.uint64(place)] = _VISITED
                        size += 1
        if broad >= fewest and not cut:
            top, left = max(top - margin, 0), max(left - margin, 0)
            bottom, right = min(bottom + margin + 1, height), min(right + margin + 1, width)
            patch = np.zeros((bottom - top, right - left), np.uint8)
            for i in range(size):
                y, x = divmod(queue[i] >> 8, width)
                patch[y - top, x - left] = queue[i] & 255
            if fine >= fewest or _darkest_square(patch) >= broad_seed:
                return start, top, left, patch
    return start, 0, 0, np.empty((0, 0), np.uint8)


@subroutine
def _darkest_square(patch: Levels) -> int:
    """Return the highest mean level of three places by three."""
    highest = 0
    for y in range(len(patch) - 2):
        for x in range(patch.shape[1] - 2):
            total = 0
            for i in range(9):
                total += patch[y + i // 3, x + i % 3]
            highest = max(highest, total)
    return highest // 9


@kernel
def outline(patch: Levels, seed: int, trim: bool, mask: Mask) -> tuple[int, float, float, int]:
    """Mark a blob's places, and return their number, their centroid (x, y) and its typical level.

    That level is the upper quartile of the seeds. Blur spreads an edge evenly about its true
    place, where half the contrast is left, so `trim` leaves out whatever has less.
    """
    at_least = np.zeros(257, np.int64)
    for value in patch.reshape(-1):
        at_least[value] += 1
    for level in range(255, -1, -1):
        at_least[level] += at_least[level + 1]
    typical, rim = seed - 1, 1
    while 4 * at_least[typical + 1] > at_least[max(seed, rim)]:
        typical += 1
        rim = (PAPER + typical + 1) // 2 if trim else 1
    area = sum_x = sum_y = 0
    for y in range(len(patch)):
        for x in range(patch.shape[1]):
            mask[y, x] = inside = patch[y, x] >= rim
            area += inside
            sum_x += x * inside
            sum_y += y * inside
    return area, sum_x / area, sum_y / area, typical
