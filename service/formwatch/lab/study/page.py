"""The study as one page that needs no other file."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from formwatch.formation.image_learning import ImageSource
from formwatch.lab.study import plots
from formwatch.lab.study.findings import Study
from formwatch.mspc.pca import Floats
from formwatch_drivers.images import encode_image

_FIGURES = (
    plots.profiles,
    plots.loadings,
    plots.scores,
    plots.ellipse,
    plots.t2_and_q,
    plots.roc,
    plots.false_positives,
)
_EXAMPLE_PX = 320
_SHOWN_DEVIATIONS = 3


@dataclass(frozen=True, slots=True)
class _Example:
    name: str
    file: str
    count: int
    picture: str


def render_page(study: Study, title: str, sources: Iterable[ImageSource]) -> bytes:
    """Draw the figures and fill the page. The examples are read again from their files."""
    environment = Environment(
        loader=PackageLoader(__name__, "."), autoescape=True, undefined=StrictUndefined
    )
    page = environment.get_template("page.html").render(
        title=title,
        study=study,
        titles=plots.TITLES,
        looks=plots.looks(study),
        examples=_examples(study, {str(source): source for source in sources}),
        figures={
            draw.__name__: _data_url("image/svg+xml", plots.side_by_side(study, draw))
            for draw in _FIGURES
        },
    )
    return page.encode(errors="replace")


def _examples(study: Study, sources: dict[str, ImageSource]) -> list[_Example]:
    """Show the middle of each subclass's most typical image, all with the same contrast."""
    structure = study.methods["default"].structure
    subclasses = np.array(structure.subclasses)
    chosen = {}
    for name in dict.fromkeys(structure.subclasses):
        members = np.flatnonzero(subclasses == name)
        offsets = structure.scores[members] - structure.scores[members].mean(axis=0)
        chosen[name] = study.files[members[np.hypot(*offsets.T).argmin()]]
    crops = {name: _relative_middle(sources[file]) for name, file in chosen.items()}
    gain = 128 / _SHOWN_DEVIATIONS / max(1e-3, *(crop.std() for crop in crops.values()))
    examples = []
    for name, crop in crops.items():
        picture = encode_image(np.clip(150 + gain * crop, 0, 255).astype(np.uint8), ".jpg")
        count = structure.subclasses.count(name)
        examples.append(_Example(name, chosen[name], count, _data_url("image/jpeg", picture)))
    return examples


def _relative_middle(source: ImageSource) -> Floats:
    pixels = source.read().to_frame().pixels
    top, left = (max(0, length - _EXAMPLE_PX) // 2 for length in pixels.shape)
    middle = pixels[top : top + _EXAMPLE_PX, left : left + _EXAMPLE_PX]
    return np.asarray(middle / max(1, middle.mean()) - 1)


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"
