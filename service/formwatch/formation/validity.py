"""Whether a frame is a picture of paper at all. How well the paper is formed plays no part."""

import math

from formwatch.formation.assessment import Invalid
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import columns_of
from formwatch.formation.wire_mark import MAX_SENSOR_NOISE
from formwatch.mspc.pca import Floats
from formwatch.texture.signature import Measurement

_DARK = 0.03  # of full scale
_MOSTLY = 0.5
_FEATURELESS = 1e-4
_FAINT_FLOCS = 0.002  # of the light
_FLOCS_TO_WEAVE = 0.15
_FLOCS_TO_NOISE = 1.3
_BRIGHTER_WITHOUT_SHEET = 1.25
# As shares of the reference's: no paper is that much better than it.
_FLOCS_LEFT = 0.1
_FLOCS_LEFT_IF_BRIGHTER = 0.25


def why_invalid(
    measured: Measurement, full_scale: int, model: FormationModel | None = None
) -> Invalid | None:
    """Return why a frame is invalid, or None. A matching model helps to detect a sheet break."""
    brightness = measured.mean / full_scale
    if brightness < _DARK:
        return "dark"
    if measured.saturated_share > _MOSTLY:
        return "saturated"
    return None if shows_flocs(measured.deviations, brightness, model) else "no_sheet"


def shows_flocs(deviations: Floats, brightness: float, model: FormationModel | None) -> bool:
    """Return whether a signature is that of paper, and not of the bare wire.

    Flocs are sought in the coarsest diagonal band, which streaks and most moiré do not reach.
    With no sheet that band is no stronger than the sensor's noise, which is the same in every
    band. Or it is faint, and far fainter than the wire's weave or the reference's flocs.
    """
    bands = deviations.tolist()
    flocs, finer = bands[-2], bands[: max(len(bands) - 7, 3)]
    levels, noise = len(bands) // 3, min(finer)
    if levels > 2 and flocs < _FLOCS_TO_NOISE * noise and noise < MAX_SENSOR_NOISE:
        return False
    if flocs >= _FAINT_FLOCS * 2**levels:
        return True
    limit = max(_FEATURELESS, _FLOCS_TO_WEAVE * max(finer))
    if model is not None:
        columns = columns_of(model.spec)
        is_bright = brightness > _BRIGHTER_WITHOUT_SHEET * model.typical[columns.brightness]
        share = _FLOCS_LEFT_IF_BRIGHTER if is_bright else _FLOCS_LEFT
        limit = max(limit, share * math.exp(model.typical[columns.bands][-2]))
    return bool(flocs >= limit)
