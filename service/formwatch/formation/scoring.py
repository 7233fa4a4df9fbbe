"""Scoring single images against a model, as `formwatch score` does."""

import math
from dataclasses import dataclass, replace

import numpy as np

from formwatch.errors import ModelError
from formwatch.formation.assessment import Invalid
from formwatch.formation.diagnosis import describe, describe_better, is_better, is_blurred
from formwatch.formation.model import FormationModel
from formwatch.formation.paper_area import PaperArea, find_paper
from formwatch.formation.sample import Sampler, paper_variances
from formwatch.mspc.pca import Floats
from formwatch_drivers.frame import Gamma
from formwatch_drivers.images import Image, ImageLike, as_image

_WIRE_MARK_ONLY = "only the wire-mark scales differ: the reference is outdated"
_BLURRED = "fine detail is lost: the picture is blurred"
_MIN_NORMAL_RANGE = 0.02
_SIGNIFICANT = 3.0  # standard deviations


@dataclass(frozen=True, kw_only=True)
class Score:
    """The verdict on one image. An invalid image has none."""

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
    paper_percent: float
    """The share of the image that was judged."""
    sheets_left_out: int
    """Only the largest sheet in an image is judged."""
    gamma: Gamma
    gamma_source: str
    bit_depth: int
    bit_depth_source: str


class Scorer:
    """A formation model that scores images. It is safe to share between threads."""

    def __init__(self, model: FormationModel) -> None:
        self.model = model
        self._sampler = Sampler(model.spec)
        bands = model.samples[:, self._sampler.columns.bands]
        self._normal_range = np.hypot(bands.std(axis=0), _MIN_NORMAL_RANGE)

    @property
    def grade(self) -> str:
        return self.model.grade

    @property
    def formation_index(self) -> float | None:
        """The formation index of the reference."""
        return self.model.formation_index

    @property
    def bit_depth(self) -> int | None:
        """The bit depth of the reference's camera. Gamma-encoded files do not show it."""
        spec = self.model.spec
        return spec.full_scale.bit_length() if spec.gamma == 1 else None

    def score(self, image: ImageLike, pixel_size_mm: float | None = None) -> Score:
        """Score an image, an array or a file. Raise `ModelError` if the model cannot judge it.

        With `pixel_size_mm`, or a matching resolution in the file, the image may be somewhat
        smaller or larger than the reference's.
        """
        model, pca, spec = self.model, self.model.pca, self.model.spec
        image = self._as_learnt(as_image(image, reference_bit_depth=self.bit_depth))
        pixel_size_mm = pixel_size_mm or self._stated_pixel_size(image)
        if mismatch := spec.frame_mismatch(image.pixels.shape[:2], image.lossy, pixel_size_mm):
            raise ModelError(mismatch)
        areas = (
            find_paper(image, spec.optics.pixel_size_mm, spec.levels)
            if spec.files
            else [PaperArea(image.to_frame())]
        )
        sample, reason = areas[0].sample(self._sampler, model)
        self._check_bit_depth(image, sample)
        unjudged = Score(
            t2_limit=pca.t2_limit,
            q_limit=pca.q_limit,
            paper_percent=100 * areas[0].n_pixels / math.prod(image.pixels.shape[:2]),
            sheets_left_out=len(areas) - 1,
            **image.assumptions(),
        )
        if reason:
            return replace(unjudged, valid=False, reason=reason)
        # The variance of each band's estimate is inversely proportional to the area.
        usual_pixels = spec.width * spec.height * (spec.files.paper_share if spec.files else 1)
        weight = min(areas[0].n_pixels / usual_pixels, 1)
        columns = self._sampler.columns
        t2, q = (weight * float(each(sample[columns.features])) for each in (pca.t2, pca.q))
        abnormal = t2 > pca.t2_limit or q > pca.q_limit
        better, diagnosis = self._explain(sample) if abnormal else (False, None)
        indices, classifier = areas[0].indices(sample, spec), model.classifier
        return replace(
            unjudged,
            t2=t2,
            q=q,
            abnormal=abnormal,
            better=better,
            diagnosis=diagnosis,
            formation_class=classifier.name(sample[columns.formation]) if classifier else None,
            formation_index=indices.formation_index,
            floc_size_mm=indices.floc_size_mm,
            anisotropy=indices.anisotropy,
        )

    def _as_learnt(self, image: Image) -> Image:
        """Apply the reference's gamma, if that did not come from its files."""
        spec = self.model.spec
        if image.gamma_source == "option" or (spec.files and not spec.files.gamma_from_option):
            return image
        return replace(image, gamma=spec.gamma, gamma_source="reference")

    def _stated_pixel_size(self, image: Image) -> float | None:
        """Return the file's pixel size, unless the reference overrode its files' resolution."""
        spec = self.model.spec
        stated_mm = image.pixel_size_mm
        if not (stated_mm and spec.optics.pixel_size_mm):
            return None
        agrees = math.isclose(stated_mm, spec.optics.pixel_size_mm, rel_tol=0.01)
        return stated_mm if agrees or (spec.files and spec.files.pixel_size_from_files) else None

    def _check_bit_depth(self, image: Image, sample: Floats) -> None:
        """Refuse to subtract a black level that rests on a doubtful guess of the bit depth."""
        column, black = self._sampler.columns.brightness, self.model.spec.black_share
        ratio = (sample[column] + black) / (self.model.typical[column] + black)
        if black and image.bit_depth_source == "assumed" and not 0.5 < ratio < 2:
            raise ModelError(
                "the bit depth is not known, and the black level depends on it; "
                "pass --bit-depth to both fit and score"
            )

    def _explain(self, sample: Floats) -> tuple[bool, str | None]:
        """Return whether an abnormal image is better, and what changed, if any band stands out."""
        columns, spec = self._sampler.columns, self.model.spec
        typical = self.model.typical
        change = sample - typical
        changes = change[columns.formation]
        if typical[columns.mark].any():
            # A coarse wire mark reaches the finest flocs. That part of a rise is not the paper's.
            sample = sample.copy()
            sample[columns.static] = typical[columns.static]
            ratios = paper_variances(sample, spec) / paper_variances(typical, spec)
            changes[:] = np.minimum(changes, np.log(ratios[columns.formation]).clip(0) / 2)
        deviations = change[columns.bands] / self._normal_range
        paper, wire = deviations[columns.formation], deviations[columns.wire]
        if paper.max() > _SIGNIFICANT:
            return False, describe(spec, changes)
        if is_blurred(spec, change[columns.bands], self._normal_range):
            return False, _BLURRED
        if is_better(paper):
            return True, describe_better(spec, changes)
        return False, _WIRE_MARK_ONLY if np.abs(wire).max(initial=0) > 2 * _SIGNIFICANT else None
