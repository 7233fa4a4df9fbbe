"""Finding a new streak on paper whose normal CD structure is as strong as the streak."""

import numpy as np

from formwatch.analyzers.streaks.detection import Band, BandFinder, Floats
from formwatch.analyzers.streaks.profile import ProfileAverage

_MIN_LEARNT_S = 3.0
_MEMORY_S = 600.0
_MIN_VISIBLE_SHARE = 0.4


class NewBandFinder:
    """Searches the difference between a profile and its slow average without bands."""

    def __init__(self) -> None:
        self._usual: Floats | None = None
        self._learnt_s = 0.0

    def extend(
        self,
        known: list[Band],
        profile: Floats,
        average: ProfileAverage,
        min_height: float,
        duration_s: float,
    ) -> list[Band]:
        """Return the `known` bands, and those that the profile has gained."""
        finder = average.finder
        if self._usual is None:
            self._usual = np.zeros_like(profile)
        new: list[Band] = []
        if self._learnt_s >= _MIN_LEARNT_S:
            roughness = finder.roughness(average.smoothed - self._usual)
            changes = finder.find(profile - self._usual, min_height, roughness)
            new = [band for band in changes if _is_visible(band, profile, finder)]
        # The difference gives the better figures for a band that both searches found.
        bands = new + [old for old in known if not any(_overlap(old, band) for band in new)]
        rest = finder.without_lamp(profile - sum(band.height * band.shape for band in bands))
        self._learnt_s += duration_s
        weight = min(1.0, duration_s / max(min(self._learnt_s, _MEMORY_S), 1e-9))
        self._usual += weight * (rest - self._usual)
        return bands


def _is_visible(change: Band, profile: Floats, finder: BandFinder) -> bool:
    """Return whether the profile itself has this band. If not, an opposite band has gone."""
    shape = finder.without_lamp(change.shape)
    return bool(shape @ profile / (shape @ shape) / change.height > _MIN_VISIBLE_SHARE)


def _overlap(one: Band, other: Band) -> bool:
    return abs(one.centre_mm - other.centre_mm) < (one.width_mm + other.width_mm) / 2
