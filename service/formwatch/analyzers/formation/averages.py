"""Moving averages of all the paper seen, from which the indices are published."""

import math

import numpy as np

from formwatch.analyzers.formation.declarations import BAND_SIGNALS
from formwatch.core.signals import Value
from formwatch.formation.assessment import Band
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.sample import columns_of, indices_of_variances, paper_variances
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import band_variances

_SHORT_S, _LONG_S = 1.0, 3.0


class PaperAverages:
    """Two EWMAs of the band variances. Variances add up, so every frame counts in full."""

    def __init__(self, spec: FeatureSpec, reference: tuple[Band, ...] | None) -> None:
        self._spec, self._columns = spec, columns_of(spec)
        self._references = [b.value for b in reference] if reference else [None] * len(BAND_SIGNALS)
        self._variances = np.zeros((2, spec.n_bands))
        self._pattern_variance = 0.0
        self._age_s = 0.0

    def restart(self) -> None:
        self._age_s = 0.0

    def update(self, rows: Floats, duration_s: float) -> None:
        """Add a window's samples, which all have the same static shares and noise."""
        self._age_s += duration_s
        # Until an average is full, it is the plain mean so far.
        weights = duration_s / np.minimum(np.add((_SHORT_S, _LONG_S), duration_s), self._age_s)
        variances = paper_variances(rows, self._spec).mean(axis=0)
        variances = np.maximum(variances - rows[0, self._columns.mark][-1] ** 2, 0)
        self._variances += weights[:, None] * (variances - self._variances)
        shares = rows[0, self._columns.static]
        paper = band_variances(np.sqrt(variances))[self._columns.formation]
        self._pattern_variance += weights[0] * (
            paper @ (shares / (1 - shares)) - self._pattern_variance
        )

    def report(self) -> tuple[dict[str, Value], tuple[Band, ...]]:
        """Return the values by signal name, and the octaves beside the reference's."""
        indices = indices_of_variances(self._variances[0], self._spec)
        values: dict[str, Value] = {
            "formation_index": indices.formation_index,
            "floc_size_mm": indices.floc_size_mm,
            "anisotropy": indices.anisotropy,
            "fixed_pattern_percent": 100 * math.sqrt(max(self._pattern_variance, 0)),
        }
        bands = []
        for signal, octave, usual in zip(
            BAND_SIGNALS, indices.octaves, self._references, strict=True
        ):
            values[signal.name] = octave.value
            bands.append(Band(octave.from_mm, octave.to_mm, octave.value, usual))
        return values, tuple(bands)

    def index_to_judge(self) -> float | None:
        """Return the higher of the two indices. The longer average bridges good stretches."""
        short, long = (
            indices_of_variances(each, self._spec).formation_index for each in self._variances
        )
        return None if short is None or long is None else max(short, long)
