"""Gamma: from the values in a file to the light that they stand for."""

import io
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.frame import Gamma
from formwatch_drivers.images.page import Page

Origin = Literal["option", "file", "reference", "assumed"]
"""Where a gamma or a bit depth came from. "reference" is a model, or the other files of a set."""

MIN_GAMMA, MAX_GAMMA = 0.2, 5.0
_EXIF_SRGB = 1
_CAMERA_BITS = range(9, 15)


def parse_gamma(value: str | float) -> Gamma:
    """Return a number, or "sRGB" for that word in any letter case. Raise `ValueError` otherwise."""
    text = str(value).strip().lower().replace(",", ".")
    if text == "srgb":
        return "sRGB"
    if not text.replace(".", "", 1).isdecimal() or not MIN_GAMMA <= float(text) <= MAX_GAMMA:
        raise ValueError(f"gamma must be sRGB or from {MIN_GAMMA:g} to {MAX_GAMMA:g}, not {value}")
    return float(text)


@lru_cache(maxsize=16)
def light_table(gamma: Gamma, full_scale: int, size: int) -> NDArray[np.float32]:
    """Return the share of full light for each stored value below `size`. It is read-only."""
    stored = np.minimum(np.arange(size) / full_scale, 1)
    if gamma == "sRGB":  # IEC 61966-2-1
        light = np.where(stored <= 0.04045, stored / 12.92, ((stored + 0.055) / 1.055) ** 2.4)
    else:
        light = stored**gamma
    table = light.astype(np.float32)
    table.flags.writeable = False
    return table


def may_hide_gamma(assumptions: Mapping[str, Any]) -> bool:
    """Return whether an image of a scanner's bit depth was taken as linear for lack of a tag."""
    is_guess = (assumptions["gamma"], assumptions["gamma_source"]) == (1, "assumed")
    return is_guess and assumptions["bit_depth"] not in _CAMERA_BITS


def tagged_gamma(page: Page) -> Gamma | None:
    """Return the encoding that the file states, by its most specific tag."""
    in_profile = _profile_gamma(page.icc_profile) if page.icc_profile else None
    in_exif = "sRGB" if page.exif.get("ColorSpace") == _EXIF_SRGB else None
    for stated in in_profile, page.gamma, page.exif.get("Gamma"), in_exif:
        try:
            return parse_gamma(stated if isinstance(stated, str) else round(float(stated or 0), 2))
        except (TypeError, ValueError):
            continue
    return None


@lru_cache(maxsize=4)
def _profile_gamma(profile: bytes) -> Gamma | None:
    """Pass a grey ramp through an ICC profile. Return sRGB, or the power law that fits best."""
    from PIL import Image, ImageCms

    ramp = np.arange(256, dtype=np.uint8)
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = "L" if source.profile.xcolor_space == "GRAY" else "RGB"
        shown = ImageCms.profileToProfile(
            Image.fromarray(ramp[None]).convert(mode),
            source,
            ImageCms.createProfile("sRGB"),
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            "RGB",
        )
    except (OSError, ImageCms.PyCMSError):
        return None
    green = np.asarray(shown)[0, :, 1]
    if np.abs(green - ramp.astype(int)).max() <= 1:
        return "sRGB"
    used = (ramp >= 32) & (green > 0) & (green < 255)
    if used.sum() < 2:
        return None
    light = light_table("sRGB", 255, 256)[green[used]]
    return round(float(np.polyfit(np.log(ramp[used] / 255), np.log(light), 1)[0]), 2)
