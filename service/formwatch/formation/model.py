"""What normal paper of one grade looks like to one camera."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from formwatch.formation.assessment import Band
from formwatch.formation.classes import Classifier
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.sample import columns_of
from formwatch.mspc.noise import Noise, measure_noise
from formwatch.mspc.pca import Floats, Pca
from formwatch.texture.indices import Indices, formation_indices

MAX_SAMPLES = 2000
MAX_CLASSES = 20
MAX_EXAMPLES = 200


@dataclass(frozen=True, eq=False)
class FormationModel:
    """A reference, and the limits for single frames. The chart over time is built from it."""

    spec: FeatureSpec
    grade: str
    source: str
    """Where the reference came from: "camera", "simulated", "replay" or "files"."""
    samples: Floats
    """A row for each frame of the reference; an even selection, if there were very many."""
    times_s: Floats
    """The Unix time of each sample."""
    pca: Pca
    left_out: tuple[int, ...] = ()
    """The outliers, by their place among the samples that were offered."""
    examples: Mapping[str, Floats] = field(default_factory=dict)
    """Samples of each formation class, if any were given."""

    @cached_property
    def typical(self) -> Floats:
        """Give the mean sample."""
        return np.asarray(self.samples.mean(axis=0))

    @cached_property
    def noise(self) -> Noise:
        """Describe how the formation bands vary."""
        return measure_noise(self.samples[:, columns_of(self.spec).formation])

    @cached_property
    def classifier(self) -> Classifier | None:
        formation = columns_of(self.spec).formation
        examples = {name: rows[:, formation] for name, rows in self.examples.items()}
        return Classifier(examples) if examples else None

    @property
    def formation_index(self) -> float | None:
        return indices_of(self.typical, self.spec).formation_index

    @property
    def bands(self) -> tuple[Band, ...]:
        octaves = indices_of(self.typical, self.spec).octaves
        return tuple(Band(o.from_mm, o.to_mm, o.value, o.value) for o in octaves)


def indices_of(sample: Floats, spec: FeatureSpec) -> Indices:
    """Read a sample, or the mean of several, as a papermaker would."""
    optics = spec.optics
    return formation_indices(np.exp(sample[: spec.n_bands]), optics.pixel_size_mm, optics.md_axis)
