"""The images of a study, measured whole and in quadrants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from formwatch.errors import ModelError
from formwatch.formation.feature_spec import FeatureSpec, Method, Optics, spec_for
from formwatch.formation.image_learning import ImageSource
from formwatch.formation.sample import Sampler
from formwatch.formation.validity import why_invalid
from formwatch.mspc.pca import Floats
from formwatch_drivers.frame import Frame

METHODS: tuple[Method, ...] = ("paper", "default")
QUADRANTS = 4


@dataclass(frozen=True, slots=True, eq=False)
class Specimen:
    source: ImageSource
    spec: FeatureSpec
    invalid: str | None
    whole: dict[Method, Floats]
    """Each method's features."""
    quadrants: dict[Method, Floats]
    """The same, with a row for each quadrant."""


def measure_specimen(
    source: ImageSource, frame: Frame, optics: Optics, wavelet: str, levels: int
) -> Specimen:
    """Measure a frame and its quadrants by both methods."""
    rows, columns = (length // 2 for length in frame.pixels.shape)
    quadrants = [
        replace(frame, pixels=frame.pixels[top : top + rows, left : left + columns])
        for top in (0, rows)
        for left in (0, columns)
    ]

    def features(part: Frame, method: Method) -> Floats:
        sampler = Sampler(spec_for(part, optics, method, wavelet, levels))
        return sampler.sample(part, sampler.measure(part))[sampler.columns.features]

    spec = spec_for(frame, optics, "default", wavelet, levels)
    return Specimen(
        source,
        spec,
        why_invalid(Sampler(spec).measure(frame), frame.full_scale),
        {method: features(frame, method) for method in METHODS},
        {method: np.array([features(part, method) for part in quadrants]) for method in METHODS},
    )


def select_specimens(
    classes: Mapping[str, Sequence[Specimen]], reference: str
) -> tuple[dict[str, list[Specimen]], dict[ImageSource, str]]:
    """Return the specimens to study, the reference's first, and why each other one is left out."""
    kept: dict[str, list[Specimen]] = {reference: []}
    left_out: dict[ImageSource, str] = {}
    seen: dict[bytes, ImageSource] = {}
    for name in dict.fromkeys([reference, *classes]):
        for specimen in classes[name]:
            # A copy would be tested against itself.
            original = seen.setdefault(specimen.whole["default"].tobytes(), specimen.source)
            if specimen.invalid:
                left_out[specimen.source] = specimen.invalid
            elif original != specimen.source:
                left_out[specimen.source] = f"a copy of {original}"
            else:
                kept.setdefault(name, []).append(specimen)
    _check(kept, reference, len(left_out))
    return kept, left_out


def _check(classes: Mapping[str, Sequence[Specimen]], reference: str, left_out: int) -> None:
    normal = classes[reference]
    others = [specimen for name in classes if name != reference for specimen in classes[name]]
    if len(normal) < 3 or not others:
        raise ModelError(
            f"a study needs 3 images of {reference!r} and 1 of another class, not {len(normal)} "
            f"and {len(others)}" + (f" ({left_out} are invalid or copies)" if left_out else "")
        )
    spec = replace(normal[0].spec, lossy=any(specimen.spec.lossy for specimen in normal))
    for specimen in (*normal, *others):
        if mismatch := spec.mismatch(specimen.spec):
            raise ModelError(f"{specimen.source} does not match {normal[0].source}: {mismatch}")
