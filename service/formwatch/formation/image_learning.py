"""Learning from image files, as `formwatch fit` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from formwatch.errors import ModelError
from formwatch.formation.assessment import Invalid
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.learning import learn_model
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import Sampler
from formwatch.formation.static import reference_shares
from formwatch.formation.validity import why_invalid
from formwatch.mspc.pca import Floats
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import read_frame


@dataclass(frozen=True, slots=True, eq=False)
class MeasuredImage:
    """One image file, measured."""

    path: Path
    spec: FeatureSpec
    invalid: Invalid | None
    sample: Floats

    @classmethod
    def of(cls, path: Path, frame: Frame, spec: FeatureSpec) -> "MeasuredImage":
        sampler = Sampler(spec)
        measured = sampler.measure(frame)
        invalid = why_invalid(measured, frame.full_scale)
        return cls(path, spec, invalid, sampler.sample(frame, measured))


def learn_from_images(
    reference: Sequence[MeasuredImage],
    classes: Mapping[str, Sequence[MeasuredImage]],
    *,
    grade: str,
    n_components: int | None = None,
    alpha: float = 0.01,
) -> tuple[FormationModel, dict[Path, str]]:
    """Give the model, and the reason for each image that it leaves out."""
    everything = [*reference, *(still for stills in classes.values() for still in stills)]
    # JPEG and lossless files may be mixed; the model then accepts both.
    spec = replace(reference[0].spec, lossy=True)
    for still in everything:
        if mismatch := spec.mismatch(still.spec):
            raise ModelError(f"{still.path} does not match {reference[0].path}: {mismatch}")
    valid = [still for still in reference if not still.invalid]
    left_out: dict[Path, str] = {s.path: s.invalid for s in everything if s.invalid}
    if not valid:
        reasons = " or ".join(sorted({str(still.invalid) for still in reference}))
        raise ModelError(f"none of the reference's images is valid ({reasons})")

    sampler = Sampler(spec)
    samples = np.array([still.sample for still in valid])
    samples[:, sampler.columns.static] = reference_shares(
        (read_frame(s.path) for s in valid), sampler
    )
    examples = {
        name: np.array(rows)
        for name, stills in classes.items()
        if (rows := [still.sample for still in stills if not still.invalid])
    }
    model = learn_model(
        samples,
        [still.path.stat().st_mtime for still in valid],
        spec,
        grade=grade,
        source="files",
        examples=examples,
        n_components=n_components,
        alpha=alpha,
    )
    left_out |= {valid[place].path: "outlier" for place in model.left_out}
    lossy = any(still.spec.lossy and still.path not in left_out for still in valid)
    return replace(model, spec=replace(spec, lossy=lossy)), left_out
