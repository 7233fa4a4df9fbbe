"""The search for bands in one camera's profiles: first for changes, then for standing bands."""

from collections import deque

import numpy as np

from formwatch.analyzers.streaks.detection import Band, BandFinder, Floats, band_finder

_LAMP_DEGREE = 4
_LAMP_CHANGE_DEGREE = 2
_SMALL_CHANGE = 0.025
_MIN_LEARNT_S = 1.5
_LEARNING_DELAY_S = 3.0
"""Longer than it takes to find a band, so that the start of a band is not learnt as usual."""
_MEMORY_S = 600.0
_MIN_VISIBLE_SHARE = 0.4
_SEARCH_INTERVAL_S = 1.5
_FLAT_SHARE = 0.7
"""A profile within this share of the lowest band's height is searched only at that interval."""


class BandSearch:
    """Keeps a slow average of the profile without its bands.

    The difference from it contains neither the lamp's profile nor the paper's normal CD structure,
    so a new band is found even where a standing one could not be.
    """

    def __init__(self, n_bins: int, bin_mm: float, min_height: float) -> None:
        self.finder = band_finder(n_bins, bin_mm, _LAMP_DEGREE)
        self.roughness = 0.0
        self._change_finder = band_finder(n_bins, bin_mm, _LAMP_CHANGE_DEGREE)
        self._min_height = min_height
        self._usual = np.zeros(n_bins)
        self._learnt_s = 0.0
        self._waiting: deque[tuple[Floats, float]] = deque()
        self._n_bands = 0
        self._since_search_s = _SEARCH_INTERVAL_S

    def update(self, profile: Floats, smoothed: Floats, duration_s: float) -> list[Band] | None:
        """Return the bands, or None if the profile is so flat that it was not searched."""
        self._since_search_s += duration_s
        is_flat = abs(self.finder.without_lamp(profile)).max() < _FLAT_SHARE * self._min_height
        bands = None
        if self._since_search_s >= _SEARCH_INTERVAL_S or not is_flat:
            bands = self._search(profile, smoothed)
            self._since_search_s = _SEARCH_INTERVAL_S if bands else 0.0
        self._learn(profile, bands or [], duration_s)
        return bands

    def _learn(self, profile: Floats, bands: list[Band], duration_s: float) -> None:
        if len(bands) > self._n_bands:
            self._waiting.clear()
        self._n_bands = len(bands)
        if bands:
            # Take out each band's whole height, so that a part learnt earlier is forgotten.
            shapes = np.array([band.shape for band in bands])
            visible = self.finder.without_lamp(shapes)
            profile = profile - np.linalg.lstsq(visible.T, profile)[0] @ shapes
        self._waiting.append((profile, duration_s))
        if len(self._waiting) * duration_s > _LEARNING_DELAY_S and len(self._waiting) > 1:
            oldest, oldest_s = self._waiting.popleft()
            self._learnt_s += oldest_s
            weight = min(1.0, oldest_s / min(self._learnt_s, _MEMORY_S))
            self._usual += weight * (oldest - self._usual)

    def _search(self, profile: Floats, smoothed: Floats) -> list[Band]:
        new: list[Band] = []
        if self._learnt_s >= _MIN_LEARNT_S:
            # A large change may be the lamp's, and then needs the full polynomial.
            is_small = (profile - self._usual).std() < _SMALL_CHANGE
            finder = self._change_finder if is_small else self.finder
            changes, _ = self._find(finder, profile, smoothed, self._usual)
            new = [band for band in changes if self._is_visible(band, profile)]
        standing, self.roughness = self._find(self.finder, profile, smoothed, modelled(new))
        return new + [old for old in standing if not any(_overlap(old, band) for band in new)]

    def _find(
        self, finder: BandFinder, profile: Floats, smoothed: Floats, known: Floats | float
    ) -> tuple[list[Band], float]:
        roughness = finder.roughness(smoothed - known)
        rest = finder.without_lamp(profile - known)
        return finder.find(rest, self._min_height, roughness), roughness

    def _is_visible(self, change: Band, profile: Floats) -> bool:
        """Return whether the profile itself has this band. If not, an opposite band has gone."""
        shape = self.finder.without_lamp(change.shape)
        return bool(shape @ profile / (shape @ shape) / change.height > _MIN_VISIBLE_SHARE)


def modelled(bands: list[Band]) -> Floats | float:
    """Return the part of a profile that these bands explain."""
    return sum((band.height * band.shape for band in bands), 0.0)


def _overlap(one: Band, other: Band) -> bool:
    return abs(one.centre_mm - other.centre_mm) < (one.width_mm + other.width_mm) / 2
