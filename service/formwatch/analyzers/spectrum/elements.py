"""Matching a frequency to a roll or a pump of the machine, or to one of its harmonics."""

import math
from collections.abc import Mapping

import numpy as np

from formwatch.analyzers.spectrum.estimate import Floats, mm_per_s
from formwatch.core.geometry import MachineElement

TOLERANCE = 0.01
"""It covers the error of the speed, the draw between sections, and the wear of a roll."""
MAX_HARMONIC = 8
"""Higher harmonics are so close together that a match within the tolerance means little."""

_LOG_RANGE = 8.0
"""The natural logarithm of the longest wavelength over the shortest, across frames."""


class ElementTable:
    """The wavelengths at which the machine's elements mark the web, at one speed."""

    def __init__(self, elements: Mapping[str, MachineElement], speed_m_min: float | None) -> None:
        repeats_mm = {}
        for name, element in elements.items():
            if element.diameter_m:
                repeats_mm[name] = 1000 * math.pi * element.diameter_m
            elif element.frequency_hz and speed_m_min:
                repeats_mm[name] = mm_per_s(speed_m_min) / element.frequency_hz
        self._names = list(repeats_mm)
        self._repeats_mm = np.array(list(repeats_mm.values()))

    def match(self, wavelength_mm: float) -> tuple[str, int] | None:
        """Return the likeliest element and its harmonic, where 1 is the fundamental."""
        if not self._names:
            return None
        weights, harmonics = self._weights(np.array([wavelength_mm]))
        best = int(weights[0].argmax())
        return (self._names[best], int(harmonics[0, best])) if weights[0, best] else None

    def prior(self, wavelength_mm: Floats) -> Floats:
        """Return the prior probability density of a peak, per unit of log wavelength.

        Half of all peaks are expected at an element, and the rest at any wavelength.
        """
        if not self._names:
            return np.full(len(wavelength_mm), 1 / _LOG_RANGE)
        total_weight = len(self._names) * math.pi**2 / 6 * 1.5 * TOLERANCE
        at_elements = self._weights(wavelength_mm)[0].sum(axis=1) / total_weight
        return np.asarray((1 / _LOG_RANGE + at_elements) / 2)

    def _weights(self, wavelength_mm: Floats) -> tuple[Floats, Floats]:
        """Weigh each element for each wavelength. Low harmonics and close matches weigh most."""
        ratios = self._repeats_mm / wavelength_mm[:, None]
        harmonics = np.minimum(np.maximum(np.rint(ratios), 1), MAX_HARMONIC)
        errors = np.abs(ratios / harmonics - 1) / TOLERANCE
        return (errors <= 1) * (1 - errors / 2) / harmonics**2, harmonics
