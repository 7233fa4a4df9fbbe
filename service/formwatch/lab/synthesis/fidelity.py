"""What synthesis does to a dirt count (Tables 4 and 5 of the paper)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from formwatch.dirt.count import ScanCount, count_sheet
from formwatch.dirt.settings import CountSettings
from formwatch.lab.synthesis.f_test import FTest
from formwatch.lab.synthesis.library import Entry, Library
from formwatch.lab.synthesis.scatter import Background
from formwatch_drivers.images import Image

_SHEETS_PER_TYPE = 3  # As in the paper.


@dataclass(frozen=True)
class Recount:
    original: ScanCount
    semisynthetic: ScanCount
    f_test: FTest | None


def recount(
    image: Image, original: ScanCount, settings: CountSettings, rng: np.random.Generator
) -> Recount:
    """Move and turn a sheet's own particles, and count them again."""
    background = Background.of(image, original, settings, rng)
    background.scatter([Entry("", "", each) for each in original.particles], {"": 1}, rng)
    again = count_sheet(background.image, settings)
    return Recount(original, again, background.f_test)


def fidelity_table(library: Library) -> list[dict[str, Any]]:
    rng = np.random.default_rng(0)
    table = []
    for dirt_type in library.types:
        sheets = [
            sheet
            for sheet in library.sheets
            if sheet.path.parent.name == dirt_type and sheet.count.particles
        ]
        recounts = [
            recount(sheet.image(), sheet.count, sheet.settings, rng)
            for sheet in sheets[:_SHEETS_PER_TYPE]
        ]
        if recounts:
            table.append({"type": dirt_type} | summarise(recounts))
    return table


def summarise(recounts: Sequence[Recount]) -> dict[str, Any]:
    before = [particle for each in recounts for particle in each.original.particles]
    after = [particle for each in recounts for particle in each.semisynthetic.particles]
    area_before, area_after = (sum(each.area_mm2 for each in side) for side in (before, after))
    return {
        "sheets": len(recounts),
        "f_tests_passed": sum(bool(each.f_test and each.f_test.passed) for each in recounts),
        "count": len(before),
        "count_after": len(after),
        "count_change": len(after) / len(before) - 1,
        "area_mm2": area_before,
        "area_after_mm2": area_after,
        "area_change": area_after / area_before - 1,
    }
