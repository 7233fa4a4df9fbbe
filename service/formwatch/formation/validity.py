"""Whether a frame is a picture of paper at all. How well the paper is formed plays no part."""

import math

from formwatch.formation.assessment import Invalid
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import columns_of
from formwatch.texture.signature import Measurement

_DARK = 0.03
_MOSTLY = 0.5
_FEATURELESS = 1e-4
# With no sheet, the coarsest level is faint. It is also far fainter than the wire's weave, or, if
# the pixels are too coarse to show that, no stronger than the sensor's noise.
_FAINT_FLOCS = 0.002
_FLOCS_TO_WEAVE = 0.25
_FLOCS_TO_NOISE = 2.0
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
    details = measured.deviations.tolist()[:-1]
    strongest, coarsest = max(details), max(details[-3:])
    faint = coarsest < _FAINT_FLOCS * 2 ** (len(details) // 3)
    without_flocs = coarsest < max(_FLOCS_TO_WEAVE * strongest, _FLOCS_TO_NOISE * details[2])
    if strongest < _FEATURELESS or (faint and without_flocs):
        return "no_sheet"
    if faint and model is not None:
        columns = columns_of(model.spec)
        usual_flocs = math.exp(model.typical[columns.bands][-4:-1].min())
        bright = brightness > _BRIGHTER_WITHOUT_SHEET * model.typical[columns.brightness]
        if coarsest < (_FLOCS_LEFT_IF_BRIGHTER if bright else _FLOCS_LEFT) * usual_flocs:
            return "no_sheet"
    return None
