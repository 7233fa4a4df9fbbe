"""Telling what stays put, such as a smudge on the window, from the paper that moves behind it.

In any one frame a smudge looks like poor formation. It vanishes from the difference of two frames,
where the paper's variance doubles. Only neighbouring frames are compared, so that a replayed loop
is not mistaken for a smudge.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.sample import columns_of
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import WIRE_MARK_LEVELS
from formwatch.texture.signature import Measurement, difference_deviations

Pair = tuple[Measurement, Measurement]

_MAX_STATIC = 0.999
_MAX_PAIRS = 20
_AVERAGE_S = 3.0
_KEEP_CORRECTING_S = 5.0
_SURE = 5.0  # standard deviations
_WORTH_CORRECTING = 0.03
_WORTH_REPORTING = 0.12
# Without a reference, the camera's own fixed pattern is not known.
_WORTH_REPORTING_UNAIDED = 0.25


def static_shares(pair: Pair, spec: FeatureSpec) -> Floats:
    """Give the share of each formation band's variance that two frames have in common."""
    formation = columns_of(spec).formation
    total = pair[0].deviations[formation] ** 2 + pair[1].deviations[formation] ** 2
    if spec.levels <= WIRE_MARK_LEVELS:
        return np.zeros_like(total)
    shares = 1 - difference_deviations(*pair, spec.wavelet) ** 2 / np.maximum(total, 1e-30)
    return np.asarray(np.clip(shares, -_MAX_STATIC, _MAX_STATIC))


@dataclass(frozen=True, slots=True)
class Finding:
    """What one window's pairs of frames showed."""

    paper: Floats | None = None
    """The log formation bands with the fouling taken out; None if there is none to take out."""
    n_pairs: int = 0
    fouled_share: float = 0.0
    """The share of the worst level's variance that is fouling, if it is worth reporting."""


class StaticPattern:
    """Follows the static shares, at the cost of one difference per window while they are normal."""

    def __init__(self, spec: FeatureSpec, reference: Floats | None) -> None:
        """`reference` is the static shares when the model was learnt."""
        self._spec = spec
        self._formation = columns_of(spec).formation
        bands = np.arange(spec.n_bands)[self._formation]
        levels = np.minimum(bands // 3 + 1, spec.levels)
        # Two unrelated sets of N coefficients correlate by 1/√N, by chance.
        self._chance = 2.0**levels / math.sqrt(spec.width * spec.height)
        self._by_level = np.equal.outer(np.unique(bands // 3), bands // 3).astype(float)
        directions = self._by_level.sum(axis=1)
        self._by_level /= directions[:, None]
        self._reportable = np.maximum(
            _WORTH_REPORTING_UNAIDED if reference is None else _WORTH_REPORTING,
            (_SURE - 1) * (self._by_level @ self._chance) / np.sqrt(directions),
        )
        self._reference = (
            np.zeros(len(bands)) if reference is None else reference * (reference > self._chance)
        )
        self.shares = self._reference.copy()
        """The recent static share of each formation band."""
        self._age_s = 0.0
        self._correcting_s = 0.0

    def new_pairs(self) -> deque[Pair]:
        """Give a holder for no more pairs than `update` will use, since they hold thumbnails."""
        return deque(maxlen=_MAX_PAIRS if self._correcting_s > 0 else 1)

    def update(self, pairs: deque[Pair], duration_s: float) -> Finding:
        """Take a window's pairs of neighbouring frames."""
        if not pairs:
            return Finding()
        chosen = list(pairs)[::-2]
        shares = np.array([static_shares(pair, self._spec) for pair in chosen])
        latest = shares.sum(axis=0) / len(chosen)
        self._age_s += duration_s
        weight = max(duration_s / (duration_s + _AVERAGE_S), duration_s / self._age_s)
        self.shares += weight * (latest - self.shares)

        sure = _SURE * self._chance
        sudden = np.abs(latest - self._reference) > sure + _WORTH_CORRECTING
        lasting = np.abs(self.shares - self._reference) > sure * math.sqrt(weight)
        if (sudden | lasting).any():
            self._correcting_s = _KEEP_CORRECTING_S
        if self._correcting_s <= 0:
            return Finding()
        self._correcting_s -= duration_s

        totals = np.array([a.deviations * b.deviations for a, b in chosen])[:, self._formation]
        moving = np.maximum(totals * (1 - shares) / (1 - self._reference), 1e-12)
        fouled = self._by_level @ ((latest - self._reference) / (1 - self._reference))
        return Finding(
            paper=np.log(moving).mean(axis=0) / 2,
            n_pairs=len(chosen),
            fouled_share=float((fouled * (fouled > self._reportable)).max()),
        )
