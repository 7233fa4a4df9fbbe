"""What a classifier sees of a particle: the paper's features, and some of our own.

Model files name these columns, so a column's meaning must never change: add another instead.
Sizes and ratios are taken as logarithms, which makes each type's spread near to Gaussian.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from formwatch.dirt.decision_rules import Floats
from formwatch.dirt.features import LUMA, SHAPE_FEATURE_NAMES
from formwatch.dirt.particle import Particle

_OWN_SHAPE = ("thickness_mm", "taper", "slenderness", "roughness")
_TONE = ("mean_intensity", "core_brightness", "core_grain")
_COLOUR = ("hue_cos", "hue_sin", "hue_std_deg", "red_tint", "blue_tint", "red_loss", "blue_loss")

GREY_COLUMNS = (*SHAPE_FEATURE_NAMES, *_OWN_SHAPE, *_TONE)
COLUMNS = (*GREY_COLUMNS, *_COLOUR)

# The groups of columns by which a new type is recognised. Shape and colour stand apart, so that one
# cannot hide the other; all together show a mix of ordinary values that no known type has.
TRAITS = (
    ("area_mm2", "aspect_ratio", "solidity", "taper", "slenderness", "roughness"),
    ("core_brightness", "core_grain", "red_tint", "blue_tint"),
    COLUMNS,
)

# Of full scale. Keeps the ratios of a nearly black particle from being mere noise.
_BLACK = 0.02


def describe(particles: Sequence[Particle], columns: Sequence[str]) -> Floats:
    """Return a row for each particle."""
    rows = [[values[name] for name in columns] for values in map(_describe, particles)]
    return np.array(rows, np.float64).reshape(len(rows), len(columns))


def _describe(particle: Particle) -> dict[str, float]:
    features = {name: value or 0.0 for name, value in particle.features.items()}
    mask = cv2.copyMakeBorder(particle.mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    depths = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_5)[1:-1, 1:-1]
    inside = depths[particle.mask]
    deepest, mean_depth = float(inside.max()), float(inside.sum()) / len(inside)
    outline = max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    hull_length = cv2.arcLength(cv2.convexHull(outline), True)

    # The rim is mixed with the paper; the inner half shows the material itself.
    core = particle.pixels[depths > deepest / 2].astype(np.float32) / particle.full_scale + _BLACK
    means, deviations = cv2.meanStdDev(core.reshape(len(core), 1, -1))
    red, green, blue = colour = _as_rgb(means.ravel().tolist())
    grey, paper = _grey(colour), [level + _BLACK for level in _as_rgb(particle.paper)]
    # Fibres over a particle pale it, but leave the ratios of the light that it takes as they were.
    losses = [abs(1 - level / white) + _BLACK for level, white in zip(colour, paper, strict=True)]

    positive = {name: features[name] for name in SHAPE_FEATURE_NAMES if name != "eccentricity"} | {
        "thickness_mm": 2 * deepest * particle.pixel_size_mm,
        "taper": deepest / mean_depth,
        "slenderness": len(inside) / mean_depth**2,
        "roughness": (1 + cv2.arcLength(outline, True)) / (1 + hull_length),
        "core_brightness": grey / _grey(paper),
        "core_grain": _grey(_as_rgb(deviations.ravel().tolist())) / grey + 0.05,
        "hue_std_deg": features["hue_std_deg"] + 1,
        "red_tint": red / green,
        "blue_tint": blue / green,
        "red_loss": losses[0] / losses[1],
        "blue_loss": losses[2] / losses[1],
    }
    hue = particle.features["mean_hue_deg"]
    return {name: math.log(value) for name, value in positive.items()} | {
        "eccentricity": features["eccentricity"],
        "mean_intensity": features["mean_intensity"],
        # Hue is an angle: 359° lies next to 1°.
        "hue_cos": 0.0 if hue is None else math.cos(math.radians(hue)),
        "hue_sin": 0.0 if hue is None else math.sin(math.radians(hue)),
    }


def _as_rgb(channels: Sequence[float]) -> Sequence[float]:
    return channels if len(channels) == 3 else [channels[0]] * 3


def _grey(rgb: Sequence[float]) -> float:
    return LUMA[0] * rgb[0] + LUMA[1] * rgb[1] + LUMA[2] * rgb[2]
