"""What normal paper of one grade looks like to one camera."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from formwatch.formation.assessment import Band
from formwatch.formation.classes import Classifier
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.sample import columns_of
from formwatch.formation.sample import indices_of as indices_of
from formwatch.formation.static import chance_shares, pattern_warnings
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
        """The mean sample. Its wire mark is that of the samples in which it was measured."""
        typical, mark = self.samples.mean(axis=0), columns_of(self.spec).mark
        has_mark = self.samples[:, mark].any(axis=1)
        typical[mark] *= len(self.samples) / max(has_mark.sum(), 1)
        return np.asarray(typical)

    @cached_property
    def static_shares(self) -> Floats:
        """The share of each formation band that was a static pattern, where that is significant."""
        shares = self.typical[columns_of(self.spec).static]
        return np.asarray(shares * (shares > chance_shares(self.spec)))

    @property
    def warnings(self) -> tuple[str, ...]:
        """What an engineer should know about this reference."""
        return pattern_warnings(self.static_shares, self.spec)

    @cached_property
    def classifier(self) -> Classifier | None:
        formation = columns_of(self.spec).formation
        examples = {name: rows[:, formation] for name, rows in self.examples.items()}
        return Classifier(examples) if examples else None

    @cached_property
    def _indices(self) -> Indices:
        """Of all the reference's paper: variances are averaged, not their logarithms."""
        columns, optics = columns_of(self.spec), self.spec.optics
        pooled, bands = self.typical.copy(), columns.bands
        if not pooled[columns.mark].any():
            # Format 1 did not measure the wire mark. Such a reference keeps the index that it had.
            return formation_indices(np.exp(pooled[bands]), optics.pixel_size_mm, optics.md_axis)
        pooled[bands] = np.log(np.exp(2 * self.samples[:, bands]).mean(axis=0)) / 2
        return indices_of(pooled, self.spec)

    @property
    def formation_index(self) -> float | None:
        return self._indices.formation_index

    @property
    def bands(self) -> tuple[Band, ...]:
        octaves = self._indices.octaves
        return tuple(Band(o.from_mm, o.to_mm, o.value, o.value) for o in octaves)
