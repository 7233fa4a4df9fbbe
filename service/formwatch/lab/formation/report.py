"""The report of `formwatch measure`: one page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from formwatch import __version__
from formwatch.formation.paper_area import RIM_MM
from formwatch.lab.formation.pictures import DETAIL_MM, DETAIL_PIXEL_MM
from formwatch.lab.formation.ranking import CONFIDENCE, MeasuredSheet, rank_samples
from formwatch_drivers.images import encode_image

_SHOWN_DEVIATIONS = 3


def render_report(
    samples: Mapping[str, Sequence[MeasuredSheet]], not_measured: Sequence[str] = ()
) -> bytes:
    """Rank the samples and show them. `not_measured` has a line for each file with no result."""
    ranked = rank_samples(samples)
    details = [sample.typical_sheet.pictures.detail.astype(np.float32) for sample in ranked]
    contrast = _SHOWN_DEVIATIONS * max([0.003, *(float(detail.std()) for detail in details)])
    shown = [np.clip(128 + 128 / contrast * detail, 0, 255).astype(np.uint8) for detail in details]
    environment = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["base64"] = lambda content: b64encode(content).decode()
    page = environment.get_template("report.html").render(
        samples=samples,
        ranked=ranked,
        details=[(encode_image(pixels, ".png"), pixels.shape[1]) for pixels in shown],
        axis_end=1.05 * max([0.1, *(each.formation_index + each.margin for each in ranked)]),
        contrast=contrast,
        not_measured=not_measured,
        confidence=CONFIDENCE,
        detail_mm=DETAIL_MM,
        pixel_mm=DETAIL_PIXEL_MM,
        rim_mm=RIM_MM,
        version=__version__,
        date=datetime.now().astimezone(),
    )
    return page.encode(errors="replace")
