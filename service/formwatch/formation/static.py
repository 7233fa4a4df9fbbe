"""The static pattern: what is the same in every frame, such as a smudge or a streak.

In any one frame a smudge looks like poor formation. It cancels in the difference of two frames,
where the paper's variance doubles. Two copies of one frame are never compared, so that a replayed
loop is not mistaken for a smudge.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise
from typing import cast

import cv2
import numpy as np

from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.sample import Sampler, columns_of
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import stretch_directions
from formwatch.texture.signature import Measurement, difference_deviations
from formwatch.texture.transform import THUMBNAIL_LEVEL
from formwatch_drivers.frame import Frame, Pixels

Shot = tuple[Frame, Measurement]

MAX_SHARE = 0.999
_REFERENCE_PAIRS = 24
_ROUNDING_VARIANCE = 1 / 8  # of the mean of two whole numbers
_AVERAGE_S = 3.0
_MAX_WEIGHT = 0.2
_KEEP_CORRECTING_S = 5.0
_SIGNIFICANT = 4.5  # standard deviations
_PRECISE_ENOUGH = 0.015  # the standard deviation of a share
_MIN_CORRECTED = 0.01
_MIN_FOULING = 0.12
# Without a reference, the camera's own static pattern is not known.
_MIN_FOULING_UNAIDED = 0.25


def static_shares(pairs: Iterable[tuple[Shot, Shot]], sampler: Sampler) -> Floats:
    """Return the share of each formation band's variance that is common to a pair's frames."""
    spec, formation = sampler.spec, sampler.columns.formation
    total, moving = np.full((2, formation.stop - formation.start), 1e-30)
    for (frame, first), (other, second) in pairs:
        both = (first.deviations**2 + second.deviations**2)[formation]
        total += both
        if spec.wire_levels >= THUMBNAIL_LEVEL and spec.levels > THUMBNAIL_LEVEL:
            moving += difference_deviations(first, second, spec.wavelet)[-len(both) :] ** 2
        else:
            # The thumbnails lack the finest levels. var(a - b) = 2·(var a + var b) - var(a + b).
            pixels = cast(Pixels, cv2.addWeighted(frame.pixels, 0.5, other.pixels, 0.5, 0))
            mean = sampler.measure(replace(frame, pixels=pixels))
            rounding = _ROUNDING_VARIANCE / max(mean.mean, 1) ** 2
            moving += 2 * both - 4 * (mean.deviations[formation] ** 2 - rounding)
    return np.asarray(np.clip(1 - moving / total, -MAX_SHARE, MAX_SHARE))


def reference_shares(frames: Iterable[Frame], sampler: Sampler) -> Floats:
    """Return the static shares of a reference's first frames. Insignificant shares are zero."""
    shots = ((frame, sampler.measure(frame)) for frame in islice(frames, _REFERENCE_PAIRS + 1))
    shares = [
        static_shares([(first, second)], sampler)
        for first, second in pairwise(shots)
        if first[1].fingerprint != second[1].fingerprint
        and first[0].pixels.shape == second[0].pixels.shape
        and first[0].full_scale == second[0].full_scale
    ]
    chance = chance_shares(sampler.spec)
    if not shares:
        return np.zeros_like(chance)
    median = np.median(shares, axis=0)
    return np.asarray(median * (median > _SIGNIFICANT * chance / math.sqrt(len(shares))))


@cache
def chance_shares(spec: FeatureSpec) -> Floats:
    """Return the standard deviation of each formation band's share in two unrelated frames."""
    bands = np.arange(spec.n_bands)[columns_of(spec).formation]
    # Two unrelated sets of N coefficients correlate by 1/√N.
    return np.asarray(
        2.0 ** np.minimum(bands // 3 + 1, spec.levels) / math.sqrt(spec.width * spec.height)
    )


def pattern_warnings(shares: Floats, spec: FeatureSpec) -> tuple[str, ...]:
    """Return what an engineer should know about a reference that has these static shares."""
    # The approximation also holds what the fit of the light has left.
    if shares[:-1].max(initial=0) < _MIN_FOULING and shares[-1] < _MIN_FOULING_UNAIDED:
        return ()
    is_fouling = _fouling_shares(shares, spec).max(initial=0) >= _MIN_FOULING / 2
    advice = "clean the window" if is_fouling else "look for a streak or a line on the window"
    return (
        f"the reference has a fixed pattern, the same in every frame: {advice}, and learn again",
    )


def _fouling_shares(shares: Floats, spec: FeatureSpec) -> Floats:
    """Return each level's share of fouling, which varies in every direction.

    A streak is absent from the CD and diagonal bands. Barring that is in step with the frame rate
    seems static too, but it is absent from the diagonal band.
    """
    levels = shares[:-1].reshape(-1, 3)
    cd, diagonal = levels[:, stretch_directions(spec.optics.md_axis).index("cd")], levels[:, 2]
    return np.asarray(np.minimum((cd + diagonal) / 2, 1.5 * diagonal))


@dataclass(frozen=True, slots=True)
class StaticEstimate:
    """What one window's pairs of frames showed."""

    shares: Floats
    """The static share of each formation band. All are zero if there is nothing to correct."""
    lasting_shares: Floats
    """Their recent average, where that is significant."""
    n_pairs: int = 0
    """How many pairs the shares rest on, if they are corrected."""
    fouled_share: float = 0.0
    """The share of the worst level's variance that is fouling, if it is enough to report."""


class StaticPattern:
    """Follows the static shares. While there are none, it compares one pair a window."""

    def __init__(self, sampler: Sampler, reference: Floats | None) -> None:
        """`reference` is the static shares when the model was learnt."""
        self._sampler = sampler
        self._chance = chance_shares(sampler.spec)
        self._none = StaticEstimate(*np.zeros((2, len(self._chance))))
        self._latest = self._none
        self._reference = self._none.shares if reference is None else reference
        self._min_fouling = _MIN_FOULING_UNAIDED if reference is None else _MIN_FOULING
        self._recent_pairs: deque[int] = deque(maxlen=_REFERENCE_PAIRS)
        self._average = self._none.shares.copy()
        self._correcting_s = 0.0
        self._max_pairs = math.ceil((self._chance.max() / _PRECISE_ENOUGH) ** 2)

    def update(self, shots: Sequence[Shot], duration_s: float) -> StaticEstimate:
        """Take a window's frames, in which neighbours differ and show different paper."""
        pairs = list(pairwise(shots))[::-2][: self._max_pairs]
        if not pairs:
            return self._latest
        is_correcting = self._correcting_s > 0 or self._reference.any()
        shares = static_shares(pairs if is_correcting else pairs[:1], self._sampler)
        weight = min(duration_s / (duration_s + _AVERAGE_S), _MAX_WEIGHT)
        self._average += weight * (shares - self._average)

        limit = _SIGNIFICANT * self._chance
        is_sudden = shares > limit + _MIN_CORRECTED
        is_lasting = self._average > limit * math.sqrt(weight / (2 - weight)) + _MIN_CORRECTED
        if (is_sudden | is_lasting).any():
            self._correcting_s = _KEEP_CORRECTING_S + duration_s
            if not is_correcting:
                shares = static_shares(pairs, self._sampler)
        elif not is_correcting:
            self._latest = self._none
            return self._latest
        self._correcting_s -= duration_s
        # A negative share beyond chance is barring in opposite phase, and not more paper.
        shares = np.maximum(shares, -limit / math.sqrt(len(pairs)))

        # The repeats of a replayed loop are no further evidence.
        keys = [first[1].fingerprint ^ second[1].fingerprint for first, second in pairs]
        self._recent_pairs += keys
        latest = self._fouling(shares, len(set(keys)))
        lasting = self._fouling(self._average, min(len(set(self._recent_pairs)), 2 / weight - 1))
        fouled_share = latest or (lasting if self._fouling(shares, math.inf) else 0.0)
        self._latest = StaticEstimate(shares, self._average * is_lasting, len(pairs), fouled_share)
        return self._latest

    def _fouling(self, shares: Floats, n_pairs: float) -> float:
        """Return the worst level's share beyond the reference's, if it is large and significant."""
        spec = self._sampler.spec
        fouled = _fouling_shares((shares - self._reference) / (1 - self._reference), spec)
        noise = _fouling_shares(self._chance, spec) / math.sqrt(2 * n_pairs)
        limit = np.maximum(self._min_fouling, _SIGNIFICANT * noise)
        return float(fouled.max(initial=0, where=fouled > limit))
