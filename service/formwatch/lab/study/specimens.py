"""The images of a study, measured whole and in quadrants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from formwatch.errors import ModelError
from formwatch.formation.feature_spec import FeatureSpec, Method, Optics, spec_for
from formwatch.formation.image_learning import MeasuredImage
from formwatch.formation.sample import columns_of
from formwatch.mspc.pca import Floats
from formwatch_drivers.frame import Frame

METHODS: tuple[Method, ...] = ("paper", "default")
QUADRANTS = 4


@dataclass(frozen=True, slots=True, eq=False)
class Specimen:
    path: Path
    spec: FeatureSpec
    invalid: str | None
    whole: dict[Method, Floats]
    """Each method's features."""
    quadrants: dict[Method, Floats]
    """The same, with a row for each quadrant."""


def measure_specimen(
    path: Path, frame: Frame, optics: Optics, wavelet: str, levels: int
) -> Specimen:
    """Measure a frame and its quadrants by both methods."""
    rows, columns = (length // 2 for length in frame.pixels.shape)
    quadrants = [
        replace(frame, pixels=frame.pixels[top : top + rows, left : left + columns])
        for top in (0, rows)
        for left in (0, columns)
    ]
    stills = {
        method: [
            MeasuredImage.of(path, part, spec_for(part, optics, method, wavelet, levels))
            for part in (frame, *quadrants)
        ]
        for method in METHODS
    }
    features = {
        method: [still.sample[columns_of(still.spec).features] for still in parts]
        for method, parts in stills.items()
    }
    return Specimen(
        path,
        stills["default"][0].spec,
        stills["default"][0].invalid,
        {method: parts[0] for method, parts in features.items()},
        {method: np.array(parts[1:]) for method, parts in features.items()},
    )


def usable(
    classes: Mapping[str, Sequence[Specimen]], reference: str
) -> tuple[dict[str, list[Specimen]], dict[Path, str]]:
    """Give the specimens to study, the reference's first, and why each other one is left out."""
    kept: dict[str, list[Specimen]] = {reference: []}
    left_out: dict[Path, str] = {}
    seen: dict[bytes, Path] = {}
    for name in dict.fromkeys([reference, *classes]):
        for specimen in classes[name]:
            # A copy would be tested against itself.
            original = seen.setdefault(specimen.whole["default"].tobytes(), specimen.path)
            if specimen.invalid:
                left_out[specimen.path] = specimen.invalid
            elif original != specimen.path:
                left_out[specimen.path] = f"a copy of {original}"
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
            raise ModelError(f"{specimen.path} does not match {normal[0].path}: {mismatch}")
