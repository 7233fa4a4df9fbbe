"""Whether a frame is a picture of paper at all. How well the paper is formed plays no part."""

import math

from formwatch.formation.assessment import Invalid
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import columns_of
from formwatch.texture.signature import Measurement

_DARK = 0.03
_MOSTLY = 0.5
_FEATURELESS = 1e-4
# Bare wire shows its weave and no flocs: the coarsest level is faint, and far fainter than it.
_FAINT_FLOCS = 0.002
_FLOCS_TO_WEAVE = 0.25
_BRIGHTER_WITHOUT_SHEET = 1.25
# As shares of the reference's: no paper is that much better than it.
_FLOCS_LEFT = 0.1
_FLOCS_LEFT_IF_BRIGHTER = 0.25


def why_invalid(
    measured: Measurement, full_scale: int, model: FormationModel | None = None
) -> Invalid | None:
    """Judge one frame. A model that suits it helps to see a break where no weave shows."""
    brightness = measured.mean / full_scale
    if brightness < _DARK:
        return "dark"
    if measured.saturated_share > _MOSTLY:
        return "saturated"
    details = measured.deviations.tolist()[:-1]
    strongest, coarsest = max(details), max(details[-3:])
    faint = coarsest < _FAINT_FLOCS * 2 ** (len(details) // 3)
    if strongest < _FEATURELESS or (faint and coarsest < _FLOCS_TO_WEAVE * strongest):
        return "no_sheet"
    if faint and model is not None:
        columns = columns_of(model.spec)
        usual_flocs = math.exp(model.typical[columns.bands][-4:-1].min())
        bright = brightness > _BRIGHTER_WITHOUT_SHEET * model.typical[columns.brightness]
        if coarsest < (_FLOCS_LEFT_IF_BRIGHTER if bright else _FLOCS_LEFT) * usual_flocs:
            return "no_sheet"
    return None
