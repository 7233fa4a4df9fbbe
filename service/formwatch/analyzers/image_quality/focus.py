"""Blur, and whether it could hide poor paper. Changes are in the logarithm of a band."""

import math
from dataclasses import replace

import numpy as np

from formwatch.formation.assessment import SensorFault
from formwatch.formation.diagnosis import is_blurred
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.sample import columns_of, paper_variances
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import level_range_mm

# A blur that lowers the level from 0.8 mm by this much takes several per cent off the flocs.
_HIDING_CHANGE, _HIDING_AT_MM = -0.6, 0.8
_USUAL_PIXEL_MM = 0.2
_FINEST_LOST = -0.2
# As in the chart, this share of the time lies between a droplet and 20% of poor paper.
_TOLERATED_SHARE = 0.17
_RECURRING_S, _MAX_EXCESS_S = 0.3, 2.0


class RecurringBlur:
    """Bridges the sharp stretches of a blur that comes and goes, as from spray or vibration.

    No single burst may last long enough to be reported, and yet each one can hide poor paper.
    A Bernoulli CUSUM of the blurred time is read as each burst starts.
    """

    def __init__(self) -> None:
        self._excess_s = 0.0
        self._was_blurred = False
        self._held: SensorFault | None = None

    def update(self, fault: SensorFault | None, duration_s: float) -> SensorFault | None:
        """Take a window's own focus fault, and return the one to report."""
        blurred = fault is not None
        if fault and (self._held or (not self._was_blurred and self._excess_s > _RECURRING_S)):
            worst = self._held if self._held and self._held.quality == "bad" else fault
            message = "blur comes and goes: check for spray, steam and vibration"
            self._held = replace(worst, message=message)
        self._was_blurred = blurred
        excess_s = self._excess_s + duration_s * (blurred - _TOLERATED_SHARE)
        self._excess_s = min(max(excess_s, 0.0), _MAX_EXCESS_S)
        if not self._excess_s:
            self._held = None
        return self._held or fault


def focus_fault(
    spec: FeatureSpec, mean: Floats, typical: Floats, spread: Floats
) -> SensorFault | None:
    """Compare a window's mean sample with the reference's mean and standard deviation."""
    change = (mean - typical)[columns_of(spec).bands]
    if not (is_blurred(spec, change, spread) or _is_blurred_under_flocs(spec, mean, typical)):
        return None
    lost = -math.expm1(change[: 3 * max(spec.wire_levels, 1)].mean())
    message = f"fine detail is down {lost:.0%}: check the focus and the pulse width"
    return SensorFault("focus", message, "bad" if _hides_flocs(spec, change) else "uncertain")


def _is_blurred_under_flocs(spec: FeatureSpec, mean: Floats, typical: Floats) -> bool:
    """Detect blur with coarse pixels, where poor paper can make up for the second level's loss.

    Blur lowers the finest diagonal band the most, both with and without the wire mark. More light
    lowers it too, through less noise.
    """
    columns = columns_of(spec)
    if spec.wire_levels > 1 or spec.levels < 2 or not typical[columns.mark].any():
        return False
    change = np.log(paper_variances(mean, spec) / paper_variances(typical, spec)) / 2
    more_light = max(math.log(mean[columns.brightness] / typical[columns.brightness]), 0)
    finest = max(change[2], mean[2] - typical[2])
    return bool(finest + more_light / 2 < _FINEST_LOST + min(change[3:6].mean(), 0))


def _hides_flocs(spec: FeatureSpec, change: Floats) -> bool:
    """Judge by the coarsest wire-mark level. If there is none, any blur is a loss of flocs."""
    level = spec.wire_levels
    if not level:
        return True
    wavelength_mm = level_range_mm(level, spec.optics.pixel_size_mm or _USUAL_PIXEL_MM)[0]
    # The change from a Gaussian blur falls with the square of the wavelength.
    limit = _HIDING_CHANGE * min(_HIDING_AT_MM / wavelength_mm, 1) ** 2
    return bool(change[3 * level - 3 : 3 * level - 1].mean() < limit)
