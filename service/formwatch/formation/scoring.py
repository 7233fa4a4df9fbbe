"""Judging single pictures, each on its own, as `formwatch score` does."""

from dataclasses import dataclass

import numpy as np

from formwatch.errors import ModelError
from formwatch.formation.assessment import Invalid
from formwatch.formation.diagnosis import describe, describe_better, is_better, is_blurred
from formwatch.formation.model import FormationModel, indices_of
from formwatch.formation.sample import Sampler
from formwatch.formation.validity import why_invalid
from formwatch.mspc.pca import Floats
from formwatch_drivers.frame import Frame

_WIRE_MARK_ONLY = "only the wire-mark scales differ: the reference is outdated"
_BLURRED = "fine detail is lost: the picture is blurred"
_MIN_NORMAL_RANGE = 0.02
_CLEARLY = 3.0  # standard deviations


@dataclass(frozen=True, kw_only=True)
class Score:
    """One picture's verdict. An invalid picture has none."""

    t2: float | None = None
    t2_limit: float
    q: float | None = None
    q_limit: float
    abnormal: bool | None = None
    """Unlike the reference in any way, for better or for worse."""
    valid: bool = True
    reason: Invalid | None = None
    better: bool | None = None
    diagnosis: str | None = None
    formation_class: str | None = None
    formation_index: float | None = None
    floc_size_mm: float | None = None
    anisotropy: float | None = None


class Scorer:
    """Safe to share between threads."""

    def __init__(self, model: FormationModel) -> None:
        self._model = model
        self._sampler = Sampler(model.spec)
        bands = model.samples[:, self._sampler.columns.bands]
        self._normal_range = np.hypot(bands.std(axis=0), _MIN_NORMAL_RANGE)

    def score(self, frame: Frame) -> Score:
        """Raise `ModelError` for a kind of picture that the model cannot judge."""
        model, pca, columns = self._model, self._model.pca, self._sampler.columns
        if mismatch := model.spec.frame_mismatch(frame.pixels.shape, frame.lossy):
            raise ModelError(mismatch)
        measured = self._sampler.measure(frame)
        if reason := why_invalid(measured, frame.full_scale, model):
            return Score(t2_limit=pca.t2_limit, q_limit=pca.q_limit, valid=False, reason=reason)
        sample = self._sampler.sample(frame, measured)
        t2, q = float(pca.t2(sample[columns.features])), float(pca.q(sample[columns.features]))
        abnormal = t2 > pca.t2_limit or q > pca.q_limit
        better, diagnosis = self._explain(sample - model.typical) if abnormal else (False, None)
        indices = indices_of(sample, model.spec)
        classifier = model.classifier
        return Score(
            t2=t2,
            t2_limit=pca.t2_limit,
            q=q,
            q_limit=pca.q_limit,
            abnormal=abnormal,
            better=better,
            diagnosis=diagnosis,
            formation_class=classifier.name(sample[columns.formation]) if classifier else None,
            formation_index=indices.formation_index,
            floc_size_mm=indices.floc_size_mm,
            anisotropy=indices.anisotropy,
        )

    def _explain(self, change: Floats) -> tuple[bool, str | None]:
        """Tell whether an abnormal picture is better, and what changed, if any band stands out."""
        columns, spec = self._sampler.columns, self._model.spec
        changes = change[columns.formation]
        deviations = change[columns.bands] / self._normal_range
        paper, wire = deviations[columns.formation], deviations[columns.wire]
        if paper.max() > _CLEARLY:
            return False, describe(spec, changes)
        if is_blurred(spec, change[columns.bands], self._normal_range):
            return False, _BLURRED
        if is_better(paper):
            return True, describe_better(spec, changes)
        return False, _WIRE_MARK_ONLY if np.abs(wire).max(initial=0) > 2 * _CLEARLY else None
