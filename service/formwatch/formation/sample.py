"""A sample: the row of numbers that is kept of one frame."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from formwatch.formation.feature_spec import FeatureSpec
from formwatch.formation.wire_mark import mark_and_noise
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import Indices, as_on_paper, formation_indices
from formwatch.texture.signature import Correction, Measurement, measure
from formwatch_drivers.frame import Frame

MIN_DEVIATION = 1e-6
"""Far below one count of 16 bits. It keeps the logarithm of a featureless band finite."""
_LAMP_TERMS = 5


@dataclass(frozen=True, slots=True)
class Columns:
    """The layout of a sample."""

    bands: slice
    """The logarithm of each band's deviation relative to the light: `wire`, then `formation`."""
    wire: slice
    """Empty if the pixels are too coarse to show the wire."""
    formation: slice
    brightness: int
    saturated: int
    lamp: slice
    static: slice
    """The share of each formation band's variance that is the same from frame to frame."""
    features: slice
    """What the method judges a frame by: `bands`, or the published method's raw deviations."""
    mark: slice
    """The wire mark's deviation in each of the finest bands, and last that of the sensor's noise.
    A sample of format 1 ends before them."""
    width: int


@dataclass(frozen=True, slots=True)
class Samples:
    """The samples of several frames, one in each row."""

    spec: FeatureSpec
    rows: Floats
    times_s: Floats


@cache
def columns_of(spec: FeatureSpec) -> Columns:
    """Return the layout of a spec's samples."""
    bands, wire = spec.n_bands, 3 * min(spec.wire_levels, spec.levels)
    lamp = slice(bands + 2, bands + 2 + _LAMP_TERMS)
    static = slice(lamp.stop, lamp.stop + bands - wire)
    first_feature = static.stop if spec.method == "paper" else 0
    first_mark = max(static.stop, first_feature + bands)
    # The mark also leaks into the finest level of formation.
    mark = slice(first_mark, first_mark + min(wire + 3, bands - 1) + 1)
    return Columns(
        bands=slice(0, bands),
        wire=slice(0, wire),
        formation=slice(wire, bands),
        brightness=bands,
        saturated=bands + 1,
        lamp=lamp,
        static=static,
        features=slice(first_feature, first_feature + bands),
        mark=mark,
        width=mark.stop,
    )


def pad_samples(spec: FeatureSpec, samples: ArrayLike) -> Floats:
    """Bring samples of format 1 to the present layout, with no wire mark. Others are unchanged."""
    rows, mark = np.asarray(samples, float), columns_of(spec).mark
    if rows.shape[-1:] != (mark.start,):
        return rows
    return np.concatenate([rows, np.zeros((*rows.shape[:-1], mark.stop - mark.start))], axis=-1)


def paper_variances(samples: Floats, spec: FeatureSpec) -> Floats:
    """Return the variance of each band without the static pattern and the wire mark."""
    columns = columns_of(spec)
    variances = np.exp(2 * samples[..., columns.bands])
    variances[..., columns.formation] *= 1 - samples[..., columns.static]
    mark = samples[..., columns.mark][..., :-1]
    variances[..., : mark.shape[-1]] -= mark * mark
    return np.maximum(variances, MIN_DEVIATION**2)


def indices_of(sample: Floats, spec: FeatureSpec) -> Indices:
    """Return the paper's formation indices from one sample, or from the mean of several."""
    noise = sample[columns_of(spec).mark][-1]
    return indices_of_variances(paper_variances(sample, spec) - noise**2, spec)


def indices_of_variances(variances: Floats, spec: FeatureSpec) -> Indices:
    """Return the formation indices from the variance of the paper alone in each band."""
    deviations = np.sqrt(as_on_paper(variances, (spec.height, spec.width)))
    return formation_indices(deviations, spec.optics.pixel_size_mm, spec.optics.md_axis)


class Sampler:
    """Makes the samples of one spec, from frames of any bit depth."""

    def __init__(self, spec: FeatureSpec) -> None:
        self.spec = spec
        self.columns = columns_of(spec)

    def measure(self, frame: Frame, correction: Correction = "divide") -> Measurement:
        spec = self.spec
        black_level = spec.black_share * frame.full_scale
        return measure(
            frame.pixels, frame.full_scale, black_level, spec.wavelet, spec.levels, correction
        )

    def sample(self, frame: Frame, measured: Measurement, *, with_mark: bool = True) -> Floats:
        """Return the frame's sample. Its static shares, which one frame cannot show, are zero."""
        columns = self.columns
        sample = np.zeros(columns.width)
        np.log(np.maximum(measured.deviations, MIN_DEVIATION), out=sample[columns.bands])
        sample[columns.brightness] = measured.mean / frame.full_scale
        sample[columns.saturated] = measured.saturated_share
        sample[columns.lamp] = measured.lamp
        if self.spec.method == "paper":
            counts = self.measure(frame, "subtract").deviations
            sample[columns.features] = counts * (255 / frame.full_scale)
        if with_mark:
            sample[columns.mark] = self.wire_mark(frame)
        return sample

    def wire_mark(self, frame: Frame) -> Floats:
        """Return the `mark` columns. This takes longer than the whole signature."""
        mark = self.columns.mark
        return mark_and_noise(frame, self.spec, (mark.stop - mark.start) // 3)
