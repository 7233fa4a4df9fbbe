"""Estimating the periodic mark that the wire or the felt leaves in a sheet.

The mark's waves are the isolated peaks of Welch's spectrum. A narrow Gaussian band around each
peak is then passed, by normalised convolution (Knutsson and Westin 1993), so that the estimate
follows slow changes of depth and pitch, reaches the rim of the sheet and ignores the dirt.
"""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.contrast import OUTSIDE, PAPER, STEPS, Levels, Shares
from formwatch.dirt.geometry import Mask

HEADROOM = 1.5
"""`wire_mark` takes a map made against paper this much lighter, so that no ridge is clipped."""

_TILE, _MIN_TILE = 320, 64
_TILE_PLACES = ((0.5, 0.5), (0.25, 0.25), (0.75, 0.75), (0.25, 0.75), (0.75, 0.25))
# A peak is this many times higher than anything on a ring around it. A line gives a ridge instead.
_RING_BINS, _PEAK_TIMES = 5, 5.0
# The peaks are removed if they hold this share of the variance, and are this deep (rms).
_MIN_VARIANCE_SHARE, _MIN_DEPTH = 0.25, 0.006
# The standard deviation, in cells, of the neighbourhood that each wave is fitted in.
_REACH = 20
_PASSES = 4
# Anything that changes the paper's light by more than this is dirt, however regular.
_DEEPEST_MARK = 0.55


def find_waves(levels: Levels) -> NDArray[np.float64]:
    """Return the frequencies (down, across) of a sheet's mark, if any, in cycles a cell."""
    side = min(_TILE, *levels.shape)
    if side < _MIN_TILE:
        return np.empty((0, 2))
    taper = np.outer(*[np.hanning(side).astype(np.float32)] * 2)
    power, weight = np.zeros((side, side), np.float32), 1e-9
    for top, left in {
        tuple(np.multiply(at, np.subtract(levels.shape, side))) for at in _TILE_PLACES
    }:
        tile = levels[int(top) :, int(left) :][:side, :side]
        deviations, known = _deviations(tile, 1.0)
        spectrum = cv2.dft(deviations * taper, flags=cv2.DFT_COMPLEX_OUTPUT)
        power += np.square(spectrum[..., 0]) + np.square(spectrum[..., 1])
        weight += float(np.square(taper)[known].sum()) * side**2
    power = np.fft.fftshift(power / weight)  # Each bin is now its part of the variance.
    power[side // 2 - 2 : side // 2 + 3, side // 2 - 2 : side // 2 + 3] = 0
    ring = cv2.circle(
        np.zeros((2 * _RING_BINS + 1,) * 2, np.uint8), (_RING_BINS,) * 2, _RING_BINS, 1
    )
    is_peak = (power > _PEAK_TIMES * cv2.dilate(power, ring)) & (power > 1e-5 * power.sum())
    peaks = np.argwhere(is_peak & (power == cv2.dilate(power, np.ones((5, 5), np.uint8))))
    near = np.arange(-2, 3)
    around = power[(peaks[:, :1, None] + near[:, None]) % side, (peaks[:, 1:, None] + near) % side]
    if around.sum() < max(_MIN_VARIANCE_SHARE * power.sum(), _MIN_DEPTH**2):
        return np.empty((0, 2))
    offsets = np.column_stack([around.sum(axis=2) @ near, around.sum(axis=1) @ near])
    return np.asarray((peaks + offsets / around.sum(axis=(1, 2))[:, None] - side // 2) / side)


def wire_mark(levels: Levels, waves: NDArray[np.float64]) -> Shares:
    """Return the factor by which these waves change the light of each cell. See `HEADROOM`."""
    from scipy import fft

    shape = [fft.next_fast_len(length + 3 * _REACH, real=True) for length in levels.shape]
    down, across = fft.fftfreq(shape[0]), fft.rfftfreq(shape[1])

    def band(frequencies: NDArray[np.float64], centres: NDArray[np.float64]) -> Shares:
        distances = np.minimum(abs((frequencies[:, None] - centres + 0.5) % 1 - 0.5), 1 / _REACH)
        return np.exp(-2 * (np.pi * _REACH * distances) ** 2).astype(np.float32)

    def filtered(plane: Shares, gains: Shares) -> Shares:
        spectrum = fft.rfft2(plane, shape)
        spectrum *= gains
        return cast(Shares, fft.irfft2(spectrum, shape)[: len(plane), : plane.shape[1]])

    bands = np.minimum(band(down, waves[:, 0]) @ band(across, waves[:, 1]).T, 1)
    deviations, known = _deviations(levels, HEADROOM)
    coverage = filtered(
        known.astype(np.float32), band(down, np.zeros(1)) * band(across, np.zeros(1)).T
    )
    gain = 1 / np.maximum(coverage, 0.25)
    mark, used = np.zeros_like(deviations), known
    for number in range(_PASSES):
        rest = deviations - mark
        if number:  # What is still far from the estimate is dirt, or the bed.
            spread = 1.48 * float(np.median(abs(rest[::3, ::3][known[::3, ::3]])))
            used = known & ~_grown(abs(rest) > max(4 * spread, 0.05))
        mark += gain * filtered(rest * used, bands)
    return np.asarray(1 + mark.clip(-_DEEPEST_MARK, _DEEPEST_MARK))


def _deviations(levels: Levels, headroom: float) -> tuple[Shares, Mask]:
    """Return the light over that of the paper, less 1, and where that is known to be paper."""
    light = (np.float32(PAPER + STEPS) - levels) * np.float32(headroom / STEPS)
    known = ~_grown((levels == OUTSIDE) | (abs(light - 1) > _DEEPEST_MARK))
    light -= cv2.mean(light, known.view(np.uint8))[0]
    light *= known
    return light, known


def _grown(mask: Mask) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((5, 5), np.uint8)).view(np.bool_)
