"""Filling the holes that particles leave, by Markov random field synthesis (Algorithm 2).

Each pixel of a hole becomes the clean pixel whose neighbourhood best matches its own. The paper
has the user choose one sample of clean sheet and searches all of it. Here the sample is the clean
sheet around each hole, which follows shading, and the search is among a few candidates: those
that continue what the neighbours were copied from, and some at random.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formwatch.errors import FormwatchError
from formwatch.lab.synthesis.f_test import FTest
from formwatch.lab.synthesis.placing import Box, grown
from formwatch_drivers.jit import kernel, subroutine

_REACH_PX = 2
_RANDOM_CANDIDATES = 8
# The best of many matches tends to be a bland one. Favouring continuations keeps the variance.
_JUMP_PENALTY = 6.0
_ATTEMPTS, _CLOSE_ENOUGH = 3, 0.25
_SURROUND_MM = 1.0
_SPECK_DEVIATIONS = 5


def fill_holes(
    pixels: NDArray[Any],
    holes: Iterable[tuple[Box, NDArray[np.bool_]]],
    clean: NDArray[np.bool_],
    dpi: float,
    rng: np.random.Generator,
) -> FTest | None:
    """Fill each hole in `pixels`, in place, from the pixels near it that are `clean`."""
    generated, original = [], []
    shortfall = 0.0
    for box, mask in holes:
        window = _surround(box, clean, max(8, round(_SURROUND_MM * dpi / 25.4)))
        hole = np.zeros(clean[window].shape, bool)
        top, left = box[0].start - window[0].start, box[1].start - window[1].start
        hole[top : top + mask.shape[0], left : left + mask.shape[1]] = mask

        colours = np.atleast_3d(pixels[window]).astype(np.float32, order="C")
        grey = colours.mean(axis=2)
        sample = clean[window] & _ordinary(grey, clean[window])
        deviations = grey - grey[sample].mean()
        wanted = np.count_nonzero(hole) * deviations[sample].var() + shortfall

        # Step 2: fill again while the holes so far, taken together, vary too little or too much.
        attempts = []
        for seed in rng.integers(2**32, size=_ATTEMPTS):
            sources = _synthesise(colours, hole, sample, np.flatnonzero(sample), seed)[hole]
            attempts.append((wanted - np.square(deviations.flat[sources]).sum(), sources))
            if abs(attempts[-1][0]) <= _CLOSE_ENOUGH * wanted:
                break
        shortfall, sources = min(attempts, key=lambda attempt: abs(attempt[0]))
        pixels[window][hole] = pixels[window][np.unravel_index(sources, hole.shape)]
        generated.append(deviations.flat[sources])
        original.append(deviations[sample])
    return FTest.of(generated, original)


def _surround(box: Box, clean: NDArray[np.bool_], margin_px: int) -> Box:
    """Grow the box until it takes in some clean sheet."""
    while not clean[window := grown(box, margin_px, clean.shape)].any():
        if clean[window].shape == clean.shape:
            raise FormwatchError("a sheet has no clean paper to fill its holes from")
        margin_px *= 2
    return window


def _ordinary(grey: NDArray[np.float32], clean: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Leave out specks too small to have been counted, which copying would breed."""
    dark, middle = np.quantile(grey[clean], [0.16, 0.5])
    return np.asarray(grey >= middle - _SPECK_DEVIATIONS * max(middle - dark, 1))


@kernel
def _synthesise(
    colours: NDArray[np.float32],
    hole: NDArray[np.bool_],
    sample: NDArray[np.bool_],
    sample_indices: NDArray[np.intp],
    seed: np.int64,
) -> NDArray[np.intp]:
    """Return, for each pixel of the hole, the flat index of the sample pixel to copy."""
    height, width = hole.shape
    origins = np.full((height, width), -1)
    state = np.uint64(seed)
    for y in range(height):
        for x in range(width):
            if not hole[y, x]:
                continue
            best, least = -1, np.inf
            for trial in range(4 + _RANDOM_CANDIDATES):
                if trial < 4:  # The three neighbours above, and the one to the left.
                    dy, dx = trial // 3 - 1, trial % 3 - 1
                    if y + dy < 0 or not 0 <= x + dx < width or origins[y + dy, x + dx] < 0:
                        continue
                    source = origins[y + dy, x + dx] - dy * width - dx
                    if source == best or source >= sample.size:
                        continue
                    if not sample[source // width, source % width]:
                        continue
                else:
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    source = sample_indices[np.int64(state >> np.uint64(33)) % len(sample_indices)]
                distance = _distance(colours, sample, origins, y, x, source)
                if trial >= 4:
                    distance *= _JUMP_PENALTY
                if distance < least:
                    best, least = source, distance
            origins[y, x] = best
            for channel in range(colours.shape[2]):
                colours[y, x, channel] = colours[best // width, best % width, channel]
    return origins


@subroutine
def _distance(
    colours: NDArray[np.float32],
    sample: NDArray[np.bool_],
    origins: NDArray[np.intp],
    y: int,
    x: int,
    source: int,
) -> float:
    """The mean squared difference of two neighbourhoods, where both are known."""
    height, width = sample.shape
    sy, sx = source // width, source % width
    total, count = 0.0, 0
    for dy in range(-min(_REACH_PX, y, sy), min(_REACH_PX + 1, height - max(y, sy))):
        for dx in range(-min(_REACH_PX, x, sx), min(_REACH_PX + 1, width - max(x, sx))):
            if sample[sy + dy, sx + dx] and (
                sample[y + dy, x + dx] or origins[y + dy, x + dx] >= 0
            ):
                count += 1
                for channel in range(colours.shape[2]):
                    here, there = (
                        colours[y + dy, x + dx, channel],
                        colours[sy + dy, sx + dx, channel],
                    )
                    total += (here - there) ** 2
    return total / count if count else 1e30
