"""Layer weights that change the measured bands by stated amounts.

Wander and steps are stated for the bands that db4 measures at the nominal pixel size. These
overlap, and the finest also contain wire mark and noise, so raising one layer by 7% would show as
about 5%, with some on either side. The overlap is computed from the spectra, and compensated.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.simulated import sensor, wire
from formwatch_drivers.simulated.conditions import Conditions, FormationClass
from formwatch_drivers.simulated.formation import class_weights, layer_filters
from formwatch_drivers.simulated.view import NOMINAL_PIXEL_MM, Plane
from formwatch_drivers.simulated.wander import BANDS

_MIN_POWER = 0.01


def layer_weights(conditions: Conditions, wander: NDArray[np.float64]) -> Plane:
    """Weight the layers for the class, its step, and `wander`, a change in each log band."""
    weights, response = _response(conditions.formation, conditions.degree)
    powers = np.exp(2 * wander)
    powers[conditions.step_octave - 1] *= (1 + conditions.step_percent / 100) ** 2
    changed = weights.astype(np.float32)
    changed[:BANDS] *= np.sqrt(np.maximum(1 + response @ (powers - 1), _MIN_POWER))
    return changed


@lru_cache(maxsize=64)
def _response(
    formation: FormationClass, degree: float
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the class's weights, and the matrix from changes in band power to those in layers."""
    weights = class_weights(formation, degree)
    overlaps, floor = _overlaps()
    shares = (overlaps @ weights) * weights  # what each layer adds to each band's variance
    totals = shares.sum(axis=1) + floor
    return weights, np.linalg.solve(shares[:, :BANDS], np.diag(totals))


@cache
def _overlaps() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each band's covariance between layers, and its variance without any paper."""
    # One quadrant of the frequency plane, sampled more densely where the bands are narrow.
    edges = np.linspace(0, 1, 97, dtype=np.float32) ** 3 / 2
    middles, widths = (edges[1:] + edges[:-1]) / 2, 2 * np.diff(edges)
    md, cd = middles[:, None], middles[None, :]
    bands = _band_responses(md, cd) * np.outer(widths, widths)
    layers = np.array(list(layer_filters(md, cd, NOMINAL_PIXEL_MM)), np.float64)
    floor = bands.sum(axis=(1, 2)) * sensor.USUAL_NOISE**2
    for md_frequency, cd_frequency, amplitude in wire.waves(Conditions(), NOMINAL_PIXEL_MM).T:
        floor += amplitude**2 / 2 * _band_responses(np.array(md_frequency), np.array(cd_frequency))
    return np.einsum("bij,lij,mij->blm", bands, layers, layers), floor


def _band_responses(md: Plane, cd: Plane) -> NDArray[np.float64]:
    """The share of the power at each frequency that db4 puts in each band."""
    passed = [np.ones(np.broadcast(md, cd).shape)]
    for level in range(BANDS - 1):
        passed.append(passed[-1] * _low_pass(md * 2**level) * _low_pass(cd * 2**level))
    return -np.diff(passed, axis=0, append=0)


def _low_pass(frequency: Plane) -> Plane:
    """Daubechies' polynomial for four vanishing moments."""
    y = np.sin(np.pi * frequency) ** 2
    return np.asarray((1 - y) ** 4 * (1 + 4 * y + 10 * y**2 + 20 * y**3))
