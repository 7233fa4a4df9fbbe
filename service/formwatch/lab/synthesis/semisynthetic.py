"""Making a folder of semisynthetic sheets from a particle library."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from formwatch.errors import UsageError
from formwatch.lab.synthesis.library import Entry, Library
from formwatch.lab.synthesis.scatter import Background
from formwatch.lab.synthesis.truth import SheetFolder


def shares_of(library: Library, parts: Mapping[str, float], total: float) -> dict[str, float]:
    """Divide `total` among the types by their parts; with none given, equally."""
    stocked = dict.fromkeys((entry.type for entry in library.accepted), 1.0)
    for name in parts:
        if name not in stocked:
            raise UsageError(f"the library has no {name!r}, only {', '.join(stocked)}")
    parts = parts or stocked
    return {name: total * part / sum(parts.values()) for name, part in parts.items()}


def add_sheet(
    folder: SheetFolder, library: Library, coverage: Mapping[str, float], number: int, seed: int
) -> dict[str, Any]:
    """Make a sheet on which each type covers the given share, and return its record."""
    turns = np.random.default_rng(seed).permutation(len(library.sheets))
    source = library.sheets[turns[number % len(turns)]]
    rng = np.random.default_rng([seed, number])
    background = Background.of(source.image(), source.count, source.settings, rng)
    sheet_mm2, entries = background.area_mm2, library.accepted
    drawn = [
        entry
        for name, share in coverage.items()
        for entry in draw([each for each in entries if each.type == name], share * sheet_mm2, rng)
    ]
    mask, truth = background.scatter(drawn, folder.labels, rng)
    file, f_test = f"sheet-{number}.png", background.f_test
    return {
        "file": str(folder.add(file, background.image.pixels, background.dpi, source.gamma, truth)),
        "mask": str(folder.add_mask(file, mask, background.dpi)),
        "background": str(source.path),
        "count": len(truth),
        "ppm": 1e6 * sum(placed.area_mm2 for placed in truth) / sheet_mm2,
        "variance_ratio": f_test and f_test.variance_ratio,
        "p_value": f_test and f_test.p_value,
        "f_test_passed": f_test and f_test.passed,
    }


def draw(stock: list[Entry], area_mm2: float, rng: np.random.Generator) -> list[Entry]:
    """Draw entries at random for as long as one brings the total nearer to this area.

    Each pass over the stock draws an entry at most once.
    """
    drawn = []
    while any(entry.particle.area_mm2 < 2 * area_mm2 for entry in stock):
        for index in rng.permutation(len(stock)):
            if stock[index].particle.area_mm2 < 2 * area_mm2:
                drawn.append(stock[index])
                area_mm2 -= stock[index].particle.area_mm2
    return drawn
