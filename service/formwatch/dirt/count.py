"""Counting the dirt on one scan, which may hold several sheets."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from formwatch.dirt.blobs import UncountableError
from formwatch.dirt.contrast import Picture
from formwatch.dirt.geometry import Mask
from formwatch.dirt.particle import MARGIN, Particle
from formwatch.dirt.scan_search import NOTHING_LEFT, Scan
from formwatch.dirt.scanner_lines import Line, slanted_line
from formwatch.dirt.segment import with_types
from formwatch.dirt.settings import EBA_RANGE_MM2, CountSettings
from formwatch.dirt.tally import Tally
from formwatch.dirt.totals import recount
from formwatch.texture.sheet_finder import PREVIEW_MM, Sheet
from formwatch_drivers.errors import ImageError
from formwatch_drivers.images import Image

if TYPE_CHECKING:
    from formwatch.dirt.model import DirtModel

MAX_PARTICLES = 20_000

_SHORTEST_SIDE = 16


@dataclass(frozen=True, eq=False)
class SheetResult:
    """What was found on one of the sheets of a scan."""

    sheet: Sheet
    inspected_m2: float
    min_contrast: float
    """The contrast limit that was used: the setting, or more on paper that is itself uneven."""
    wire_mark_percent: float | None
    lines: tuple[Line, ...]
    particles: tuple[Particle, ...]
    small_particles: tuple[Particle, ...]
    """Those under the minimum area, which count only towards the equivalent black area."""
    overexposed: bool = False
    may_be_lid: bool = False
    """It looks like the lid, and has no particle: the bed may have been empty."""


@dataclass(frozen=True, eq=False)
class ScanCount:
    """The dirt on one scan."""

    sheets: tuple[SheetResult, ...]
    settings: CountSettings
    dpi: float
    shape: tuple[int, ...]
    assumptions: dict[str, Any]
    """The gamma and the bit depth that the image was read with, and where each came from."""

    @cached_property
    def particles(self) -> tuple[Particle, ...]:
        return tuple(particle for each in self.sheets for particle in each.particles)

    @property
    def tally(self) -> Tally:
        inspected_m2 = sum(each.inspected_m2 for each in self.sheets)
        return Tally.of(self.particles, inspected_m2, 25.4 / self.dpi, self.settings)

    @property
    def min_contrast(self) -> float:
        """The highest contrast limit of any sheet."""
        return max(each.min_contrast for each in self.sheets)

    @property
    def inspected(self) -> Mask:
        """A small map, to be stretched over the image, of where dirt was looked for."""
        return np.asarray(np.logical_or.reduce([each.sheet.inside for each in self.sheets]))

    def record(self, outlines: bool = False) -> dict[str, Any]:
        """Return every figure and particle for JSON. `outlines` adds each particle's shape."""
        lines = {(line.vertical, line.start): line for each in self.sheets for line in each.lines}
        holes = [asdict(hole) for each in self.sheets for hole in each.sheet.holes]
        particles = {
            name: [
                particle.record() | {"sheet": number} | (particle.place() if outlines else {})
                for number, each in enumerate(self.sheets, 1)
                for particle in getattr(each, name)
            ]
            for name in ("particles", "small_particles")
        }
        facts = {
            "dpi": self.dpi,
            **self.assumptions,
            "width": self.shape[1],
            "height": self.shape[0],
            "sheet_count": len(self.sheets),
            "hole_count": len(holes),
            "scanner_line_count": len(lines),
            "settings": asdict(self.settings),
            "sheets": list(map(self._sheet_record, self.sheets)),
            "holes": holes,
            "scanner_lines": [line.record(25.4 / self.dpi) for line in lines.values()],
        }
        return recount(facts | particles)

    def _sheet_record(self, result: SheetResult) -> dict[str, Any]:
        inside = result.sheet.inside
        rings, tree = cv2.findContours(
            inside.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE
        )
        scale = np.divide(self.shape[1::-1], inside.shape[::-1])
        return {
            "inspected_m2": result.inspected_m2,
            "min_contrast": result.min_contrast,
            "wire_mark_percent": result.wire_mark_percent,
            "overexposed": result.overexposed,
            "may_be_lid": result.may_be_lid,
            "outline": result.sheet.outline.tolist(),
            "openings": [
                ((ring.reshape(-1, 2) + 0.5) * scale).round().tolist()
                for ring, (*_, parent) in zip(rings, tree[0], strict=True)
                if parent >= 0
            ],
        }


def count_sheet(
    image: Image, settings: CountSettings, model: "DirtModel | None" = None
) -> ScanCount:
    """Find, measure and, given a model, classify every particle on every sheet of a scan."""
    dpi = settings.dpi or image.dpi
    if dpi is None:
        problem = image.dpi_problem or "does not state its resolution"
        raise ImageError(f"the file {problem}: give the resolution with --dpi")
    assumptions = image.assumptions()
    if model is not None:
        model.check(dpi, image.pixels.ndim == 3)
        if model.scan_gamma and image.gamma_source != "option":
            assumptions |= {"gamma": model.scan_gamma, "gamma_source": "model"}
    if min(image.pixels.shape[:2]) < _SHORTEST_SIDE:
        raise ImageError(f"the image is too small: each side needs {_SHORTEST_SIDE} pixels")
    picture = Picture(image.pixels, image.full_scale, 25.4 / dpi, gamma=assumptions["gamma"])
    smallest_mm2 = settings.smallest_mm2(picture.pixel_size_mm) * (1 - 1e-6)
    down_to_mm2 = EBA_RANGE_MM2[0] if settings.covers_eba_range(picture.pixel_size_mm) else None
    sheets = []
    for each in Scan(picture, image.opaque, settings).searches():
        found = each.search.particles(MAX_PARTICLES, down_to_mm2)
        marks, lines = [], list(each.search.lines)
        for mark in (mark for mark in found if not _is_bed(mark, picture)):
            if line := slanted_line(mark, image.pixels.shape):
                lines.append(line)
            else:
                marks.append(mark)
        sheets.append(
            SheetResult(
                each.sheet,
                each.inspected_m2,
                each.search.thresholds.contrast,
                each.wire_mark_percent,
                tuple(lines),
                tuple(with_types([mark for mark in marks if mark.area_mm2 >= smallest_mm2], model)),
                tuple(mark for mark in marks if mark.area_mm2 < smallest_mm2),
                each.overexposed,
                each.may_be_lid and not marks,
            )
        )
    if not any(each.inspected_m2 for each in sheets):
        raise UncountableError(NOTHING_LEFT)
    return ScanCount(tuple(sheets), settings, dpi, image.pixels.shape, assumptions)


def _is_bed(mark: Particle, picture: Picture) -> bool:
    """Return whether a mark is a sliver of bed along the border, too thin for the sheet finder."""
    shape, reach = picture.pixels.shape[:2], 2 * PREVIEW_MM / picture.pixel_size_mm
    return any(
        mark.mask.shape[1 - axis] > max(shape[1 - axis] / 3, 4 * mark.mask.shape[axis])
        and (start + mark.mask.shape[axis] - MARGIN < reach or start + MARGIN > shape[axis] - reach)
        for axis, start in enumerate((mark.top, mark.left))
    )
