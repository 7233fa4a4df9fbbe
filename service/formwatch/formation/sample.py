"""A sample: the row of numbers that is kept of one frame."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from formwatch.formation.feature_spec import FeatureSpec
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import WIRE_MARK_LEVELS
from formwatch.texture.signature import Correction, Measurement, measure
from formwatch_drivers.frame import Frame

MIN_DEVIATION = 1e-6
"""Far below one count of 16 bits. It keeps the logarithm of a featureless band finite."""
_LAMP_TERMS = 5


@dataclass(frozen=True, slots=True)
class Columns:
    """Where things stand in a sample."""

    bands: slice
    """The logarithm of each band's deviation relative to the light: `wire`, then `formation`."""
    wire: slice
    formation: slice
    brightness: int
    saturated: int
    lamp: slice
    static: slice
    """The share of each formation band's variance that was staying put from frame to frame."""
    features: slice
    """What the method judges a frame by: `bands`, or the paper's raw deviations at the end."""
    width: int


@dataclass(frozen=True, slots=True)
class Samples:
    """The samples of several frames, one in each row."""

    spec: FeatureSpec
    rows: Floats
    times_s: Floats


@cache
def columns_of(spec: FeatureSpec) -> Columns:
    """Lay out the samples of a spec."""
    bands, wire = spec.n_bands, 3 * min(WIRE_MARK_LEVELS, spec.levels)
    lamp = slice(bands + 2, bands + 2 + _LAMP_TERMS)
    static = slice(lamp.stop, lamp.stop + bands - wire)
    first_feature = static.stop if spec.method == "paper" else 0
    return Columns(
        bands=slice(0, bands),
        wire=slice(0, wire),
        formation=slice(wire, bands),
        brightness=bands,
        saturated=bands + 1,
        lamp=lamp,
        static=static,
        features=slice(first_feature, first_feature + bands),
        width=max(static.stop, first_feature + bands),
    )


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

    def sample(self, frame: Frame, measured: Measurement) -> Floats:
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
        return sample
