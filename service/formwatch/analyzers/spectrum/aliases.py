"""Choosing among the wavelengths that look the same from frame to frame.

A line at f cycles a frame can be any wave of f + k cycles in the distance between two frames, and
the web may run in either direction through the picture. Bayes' rule weighs these candidates.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from formwatch.analyzers.spectrum.elements import ElementTable
from formwatch.analyzers.spectrum.estimate import Floats, is_close
from formwatch.analyzers.spectrum.segments import MAX_CYCLES

MIN_COVERAGE = 0.05
"""With a smaller share of the web's length in view, the aliases are too alike."""

_SURE_TO_APPEAR, _SURE_TO_STAY = 0.99, 0.9
_SAME_WAVELENGTH = 0.01
_MAX_CANDIDATES = 4


@dataclass(frozen=True, slots=True, eq=False)
class Sampling:
    """Where the frames lie on the web."""

    frame_mm: float
    step_mm: float
    """The distance from one frame to the next."""
    elements: ElementTable
    directions: tuple[int, ...]
    """The possible signs of the position on the web, as it runs along the profile."""

    def candidates(self, cycles_per_step: float) -> tuple[Floats, Floats, Floats]:
        """Return the k of each alias of a line. Then, for each direction and alias, return its
        cycles in a frame and its prior density per cycle a step.
        """
        reach = MAX_CYCLES * self.step_mm / self.frame_mm
        orders = np.arange(np.ceil(-reach - cycles_per_step), reach - cycles_per_step)
        frequencies = np.abs(orders + cycles_per_step)
        density = self.elements.prior(self.step_mm / frequencies) / frequencies
        cycles = np.outer(self.directions, orders + cycles_per_step) * self.frame_mm / self.step_mm
        count = len(self.directions)
        return orders, cycles.ravel(), np.concatenate([density / count] * count)


def alias_probabilities(log_posteriors: Sequence[Floats]) -> list[Floats]:
    """Return the probability of each alias of each line.

    Each array is directions by aliases. All lines share one direction of travel, so a clear line
    helps to place a weak one.
    """
    if not log_posteriors:
        return []
    weights = [np.exp(np.maximum(each - each.max(), -30)) for each in log_posteriors]
    evidence = [each.sum(axis=1, keepdims=True) for each in weights]
    log_direction = np.sum(np.log(evidence), axis=0)
    direction = np.exp(log_direction - np.max(log_direction))
    direction /= direction.sum()
    return [
        (direction * each / total).sum(axis=0)
        for each, total in zip(weights, evidence, strict=True)
    ]


def plausible_wavelengths(
    wavelengths_mm: Floats, probabilities: Floats, known_mm: Sequence[float | None]
) -> tuple[float, ...]:
    """Return the fewest aliases, the likeliest first, that nearly certainly include the true one.

    Return none if that takes many. Less certainty is needed to keep a wavelength in `known_mm`.
    """
    ranked = np.argsort(-probabilities)[:_MAX_CANDIDATES]
    best_mm = float(wavelengths_mm[ranked[0]])
    is_known = any(is_close(each, best_mm, 2 * _SAME_WAVELENGTH) for each in known_mm)
    needed = _SURE_TO_STAY if is_known else _SURE_TO_APPEAR
    count = int(np.searchsorted(probabilities[ranked].cumsum(), needed)) + 1
    if count > len(ranked):
        return ()
    others_mm = wavelengths_mm[ranked[1:count]].tolist()
    return best_mm, *(mm for mm in others_mm if not is_close(mm, best_mm, _SAME_WAVELENGTH))
