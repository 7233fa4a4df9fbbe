"""Wholly simulated scans of dirty pulp sheets, for trying the commands without a laboratory."""

from dataclasses import dataclass
from itertools import cycle, islice, product

import numpy as np
from numpy.typing import NDArray

from formwatch.lab.synthesis.placing import claim_place
from formwatch.lab.synthesis.pulp import PULPS, clean_sheet
from formwatch.lab.synthesis.specks import MATERIALS, draw_speck
from formwatch.lab.synthesis.truth import Placed

_SIDE_MM = 60
_SCANNER_NOISE = 1.3


@dataclass(frozen=True)
class SimulatedSheet:
    file: str
    pulp: str
    dirt: tuple[str, ...]
    """The type of each particle."""
    seed: tuple[int, ...]

    def scan(self, dpi: float) -> tuple[NDArray[np.uint8], list[Placed]]:
        """Return RGB pixels, and where the particles lie."""
        rng = np.random.default_rng(self.seed)
        px_per_mm = dpi / 25.4
        side_px, edge_px = round(_SIDE_MM * px_per_mm), round(px_per_mm)
        sheet = clean_sheet(PULPS[self.pulp], side_px, px_per_mm, rng)
        free = np.pad(np.ones((side_px - 2 * edge_px,) * 2, bool), edge_px)
        truth = []
        for dirt_type in self.dirt:
            speck = draw_speck(dirt_type, px_per_mm, rng)
            box = claim_place(free, np.ones(speck.cover.shape, bool), rng)
            sheet[box] += speck.opacity[..., None] * (speck.colour - sheet[box])
            truth.append(Placed.at(box, speck.cover >= 0.5, dpi, dirt_type))
        sheet += _SCANNER_NOISE * rng.standard_normal(sheet.shape, np.float32) + 0.5
        return sheet.clip(0, 255, out=sheet).astype(np.uint8), truth


def plan_sheets(count: int, particles: int, seed: int) -> list[SimulatedSheet]:
    """Plan `count` sheets on each pulp: of each type, of all types mixed, and clean."""
    kinds = {f"{name}/": (name,) * particles for name in MATERIALS}
    kinds |= {"mixed-": tuple(islice(cycle(MATERIALS), particles)), "clean-": ()}
    return [
        SimulatedSheet(f"{prefix}{pulp}-{number + 1}.png", pulp, kinds[prefix], (seed, index))
        for index, (number, prefix, pulp) in enumerate(product(range(count), kinds, PULPS))
    ]
