"""A self-contained page of marked sheets and their particles."""

import base64
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader
from numpy.typing import NDArray

from formwatch.dirt.contrast import Picture
from formwatch.dirt.count import ScanCount
from formwatch.dirt.particle import Particle
from formwatch.dirt.settings import CountSettings
from formwatch.files import write_atomically
from formwatch_drivers.images import Image

_OVERVIEW_PIXELS = 1800
_THUMBNAIL_PIXELS = 256
_SHOWN_OF_EACH_TYPE = 120
_UNINSPECTED_RGB = np.array([70, 110, 170], np.float32) / 255


@dataclass(frozen=True, slots=True)
class Thumbnail:
    number: int
    """The particle's place in its scan's list, from 1."""
    picture: str
    side: int
    """In the units of the outline, which is an SVG path."""
    outline: str


@dataclass(frozen=True, slots=True)
class Illustrations:
    """One scan's pictures, as data addresses."""

    width: int
    height: int
    overview: str
    gallery: dict[str | None, list[Thumbnail]]


def illustrate(image: Image, scan: ScanCount) -> Illustrations:
    """Draw the scan and the largest particles of each type."""
    gallery: dict[str | None, list[Thumbnail]] = {}
    for number, particle in sorted(
        enumerate(scan.particles, 1), key=lambda pair: -pair[1].area_mm2
    ):
        shown = gallery.setdefault(particle.type, [])
        if len(shown) < _SHOWN_OF_EACH_TYPE:
            shown.append(_thumbnail(image, particle, number))
    height, width = image.pixels.shape[:2]
    return Illustrations(width, height, _overview(image, scan), gallery)


def write_report(
    path: Path,
    scans: Sequence[Mapping[str, Any]],
    whole: Mapping[str, Any],
    pictures: Sequence[Illustrations | None],
    settings: CountSettings,
) -> None:
    """Write the page, from each scan's record or error, their total, and each scan's pictures."""
    pages = Environment(
        loader=PackageLoader("formwatch.lab", "."), autoescape=True, trim_blocks=True
    )
    pages.filters["figure"] = _figure
    page = pages.get_template("dirt_report.html").render(
        scans=scans, whole=whole, pictures=pictures, settings=settings
    )
    write_atomically(path, page.encode(errors="replace"))


def _overview(image: Image, scan: ScanCount) -> str:
    height, width = image.pixels.shape[:2]
    side = min(math.ceil(max(height, width) / _OVERVIEW_PIXELS), height, width)
    shades = Picture(image.pixels, image.full_scale, 25.4 / scan.dpi).shrink(side)
    inspected = cv2.resize(scan.inspected.astype(np.float32), shades.shape[1::-1])[..., None]
    tinted = shades + (1 - inspected) * 0.6 * (_UNINSPECTED_RGB - shades)
    return data_address(tinted, 255)


def _thumbnail(image: Image, particle: Particle, number: int) -> Thumbnail:
    height, width = particle.mask.shape
    side = max(round(1.2 * max(height, width)), 32)
    top, left = particle.top + (height - side) // 2, particle.left + (width - side) // 2
    step = math.ceil(side / _THUMBNAIL_PIXELS)
    rows, columns = (
        np.arange(start, start + side, step).clip(0, length - 1)
        for start, length in zip((top, left), image.pixels.shape, strict=False)
    )
    # Doubling the mask puts its contour close to the pixels' edges, not through their centres.
    doubled = particle.mask[::step, ::step].repeat(2, 0).repeat(2, 1).view(np.uint8)
    corner = (2 * (particle.left - left) // step, 2 * (particle.top - top) // step)
    rings, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=corner)
    outline = "".join(f"M{' '.join(map(str, ring.ravel().tolist()))}Z" for ring in rings)
    picture = data_address(image.pixels[np.ix_(rows, columns)], 255 / image.full_scale)
    return Thumbnail(number, picture, 2 * len(rows), outline)


def data_address(pixels: NDArray[Any], gain: float) -> str:
    """Embed a grey or RGB picture, which `gain` brings to eight bits."""
    scaled = cv2.convertScaleAbs(pixels, alpha=gain)
    ordered = scaled if scaled.ndim == 2 else scaled[..., ::-1]
    _, content = cv2.imencode(".jpg", ordered, [cv2.IMWRITE_JPEG_QUALITY, 90])
    return "data:image/jpeg;base64," + base64.b64encode(content.tobytes()).decode()


def _figure(value: float | None) -> str:
    if value is None:
        return "–"
    return (
        f"{value:,.0f}".replace(",", "\N{NARROW NO-BREAK SPACE}")
        if value >= 100
        else f"{value:.3g}"
    )
