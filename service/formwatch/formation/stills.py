"""Learning from image files, as `formwatch fit` does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from formwatch.errors import ModelError
from formwatch.formation.assessment import Invalid
from formwatch.formation.learning import learn_model
from formwatch.formation.model import FormationModel
from formwatch.formation.recipe import Recipe
from formwatch.formation.sample import Sampler
from formwatch.formation.static import static_shares
from formwatch.formation.validity import why_invalid
from formwatch.mspc.pca import Floats
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import read_frame

_STATIC_PAIRS = 24


@dataclass(frozen=True, slots=True, eq=False)
class Still:
    """One image file, measured."""

    path: Path
    recipe: Recipe
    invalid: Invalid | None
    sample: Floats

    @classmethod
    def of(cls, path: Path, frame: Frame, recipe: Recipe) -> "Still":
        sampler = Sampler(recipe)
        measured = sampler.measure(frame)
        invalid = why_invalid(measured, frame.full_scale)
        return cls(path, recipe, invalid, sampler.sample(frame, measured))


def learn_from_stills(
    reference: Sequence[Still],
    classes: Mapping[str, Sequence[Still]],
    *,
    grade: str,
    n_components: int | None = None,
    alpha: float = 0.01,
) -> tuple[FormationModel, dict[Path, str]]:
    """Give the model, and the reason for each image that it leaves out."""
    everything = [*reference, *(still for stills in classes.values() for still in stills)]
    # JPEG and lossless files may be mixed; the model then accepts both.
    recipe = replace(reference[0].recipe, lossy=True)
    for still in everything:
        if mismatch := recipe.mismatch(still.recipe):
            raise ModelError(f"{still.path} does not match {reference[0].path}: {mismatch}")
    valid = [still for still in reference if not still.invalid]
    left_out: dict[Path, str] = {s.path: s.invalid for s in everything if s.invalid}
    if not valid:
        reasons = " or ".join(sorted({str(still.invalid) for still in reference}))
        raise ModelError(f"none of the reference's images is valid ({reasons})")

    sampler = Sampler(recipe)
    samples = np.array([still.sample for still in valid])
    samples[:, sampler.columns.static] = _static_shares(valid, sampler)
    examples = {
        name: np.array(rows)
        for name, stills in classes.items()
        if (rows := [still.sample for still in stills if not still.invalid])
    }
    model = learn_model(
        samples,
        [still.path.stat().st_mtime for still in valid],
        recipe,
        grade=grade,
        source="files",
        examples=examples,
        n_components=n_components,
        alpha=alpha,
    )
    left_out |= {valid[place].path: "outlier" for place in model.left_out}
    lossy = any(still.recipe.lossy and still.path not in left_out for still in valid)
    return replace(model, recipe=replace(recipe, lossy=lossy)), left_out


def _static_shares(stills: Sequence[Still], sampler: Sampler) -> Floats | float:
    """Find the camera's fixed pattern from a few files, so that it is not taken for fouling."""
    measured = (sampler.measure(read_frame(still.path)) for still in stills[: _STATIC_PAIRS + 1])
    shares = [
        static_shares((first, second), sampler.recipe)
        for first, second in pairwise(measured)
        if first.fingerprint != second.fingerprint
    ]
    return np.asarray(np.median(shares, axis=0)) if shares else 0.0
