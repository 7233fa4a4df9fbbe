"""A sample: the row of numbers that is kept of one frame."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from formwatch.formation.recipe import Recipe
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import WIRE_MARK_LEVELS
from formwatch.texture.signature import Correction, Measurement, measure
from formwatch_drivers.frame import Frame

LEAST_DEVIATION = 1e-6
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


@cache
def columns_of(recipe: Recipe) -> Columns:
    """Lay out the samples of a recipe."""
    bands, wire = recipe.n_bands, 3 * min(WIRE_MARK_LEVELS, recipe.levels)
    lamp = slice(bands + 2, bands + 2 + _LAMP_TERMS)
    static = slice(lamp.stop, lamp.stop + bands - wire)
    first_feature = static.stop if recipe.method == "paper" else 0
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
    """Makes the samples of one recipe, from frames of any bit depth."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.columns = columns_of(recipe)

    def measure(self, frame: Frame, correction: Correction = "divide") -> Measurement:
        recipe = self.recipe
        black_level = recipe.black_share * frame.full_scale
        return measure(
            frame.pixels, frame.full_scale, black_level, recipe.wavelet, recipe.levels, correction
        )

    def sample(self, frame: Frame, measured: Measurement) -> Floats:
        """Give the frame's sample. Its static shares, which one frame cannot show, are zero."""
        columns = self.columns
        sample = np.zeros(columns.width)
        np.log(np.maximum(measured.deviations, LEAST_DEVIATION), out=sample[columns.bands])
        sample[columns.brightness] = measured.mean / frame.full_scale
        sample[columns.saturated] = measured.saturated_share
        sample[columns.lamp] = measured.lamp
        if self.recipe.method == "paper":
            counts = self.measure(frame, "subtract").deviations
            sample[columns.features] = counts * (255 / frame.full_scale)
        return sample
