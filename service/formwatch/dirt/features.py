"""The 19 features of Strokina et al., Table 2.

Where scikit-image has a feature, its definition is followed: the convex hull goes through the
middles of the pixels' sides, and the perimeter is Benkrid and Crookes' estimate.
"""

import math

import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.geometry import Mask, measure
from formwatch_drivers.frame import Pixels
from formwatch_drivers.jit import kernel, read_only, subroutine

SHAPE_FEATURE_NAMES = (
    "area_mm2",
    "convex_area_mm2",
    "perimeter_mm",
    "max_diameter_mm",
    "min_diameter_mm",
    "length_mm",
    "width_mm",
    "solidity",
    "eccentricity",
    "extent",
    "form_factor",
    "roundness",
    "aspect_ratio",
    "elongation",
    "curl",
    "coarseness",
)
HUE_FEATURE_NAMES = ("mean_hue_deg", "hue_std_deg")
FEATURE_NAMES = (*SHAPE_FEATURE_NAMES, "mean_intensity", *HUE_FEATURE_NAMES)

LUMA = (0.299, 0.587, 0.114)
"""The shares of red, green and blue in grey."""


def particle_features(
    mask: Mask, pixels: Pixels, full_scale: int, pixel_size_mm: float
) -> dict[str, float | None]:
    """Measure the pixels under a mask. A particle without colour has None for its hue."""
    under = pixels.reshape(mask.size, -1).compress(mask.ravel(), axis=0)
    intensity, hue, hue_std = _measure_colour(under.astype(np.float32))
    return {
        **shape_features(mask, pixel_size_mm),
        "mean_intensity": intensity / full_scale,
        "mean_hue_deg": None if hue < 0 else hue,
        "hue_std_deg": None if hue < 0 else hue_std,
    }


def shape_features(mask: Mask, pixel_size_mm: float = 1.0) -> dict[str, float]:
    """Measure a mask that has at least one pixel set."""
    area, box_area, convex_area, perimeter, longest, narrowest, eccentricity = measure(
        read_only(mask)
    )
    # The estimate joins the centres of the outermost pixels, and is zero for one or two of them.
    perimeter = max(perimeter, 1.0)
    # Equation 1 is printed with a minus sign, which gives the ribbon's width instead.
    length = (perimeter + math.sqrt(abs(perimeter**2 - 16 * area))) / 4
    width = area / length  # equation 2
    form_factor = 4 * math.pi * area / perimeter**2  # equation 3
    return {
        "area_mm2": area * pixel_size_mm**2,
        "convex_area_mm2": convex_area * pixel_size_mm**2,
        "perimeter_mm": perimeter * pixel_size_mm,
        "max_diameter_mm": longest * pixel_size_mm,
        "min_diameter_mm": narrowest * pixel_size_mm,
        "length_mm": length * pixel_size_mm,
        "width_mm": width * pixel_size_mm,
        "solidity": area / convex_area,
        "eccentricity": eccentricity,
        "extent": area / box_area,
        "form_factor": form_factor,
        "roundness": 4 * area / (math.pi * longest**2),  # equation 4
        "aspect_ratio": longest / narrowest,  # equation 5
        "elongation": length / width,  # equation 6
        "curl": longest / length,  # equation 7
        "coarseness": 1 / form_factor,  # equation 8
    }


@kernel
def _measure_colour(pixels: NDArray[np.float32]) -> tuple[float, float, float]:
    """Return the mean grey, and the circular mean and deviation of hue: -1 if there is none."""
    area, channels = pixels.shape
    coloured = 0
    grey = east = north = 0.0
    for i in range(area):
        # A grey picture has one channel, which all three of these then read.
        red, green, blue = pixels[i, 0], pixels[i, channels // 2], pixels[i, channels - 1]
        grey += LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue
        if red != green or green != blue:
            hue = _hue(red, green, blue)
            coloured += 1
            east += math.cos(hue)
            north += math.sin(hue)
    if not coloured:
        return grey / area, -1.0, -1.0
    agreement = min(max(math.hypot(east, north) / coloured, 1e-12), 1.0)
    deviation = math.sqrt(abs(2 * math.log(agreement)))
    return grey / area, math.degrees(math.atan2(north, east)) % 360, math.degrees(deviation)


@subroutine
def _hue(red: float, green: float, blue: float) -> float:
    """Return the hue of the HSV hexagon, in radians."""
    highest = max(red, green, blue)
    span = highest - min(red, green, blue)
    if highest == red:
        sixths = (green - blue) / span
    elif highest == green:
        sixths = (blue - red) / span + 2.0
    else:
        sixths = (red - green) / span + 4.0
    return sixths * math.pi / 3
