"""Semisynthetic sheets: real particles scattered on a real sheet that was cleared of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.count import SheetCount
from formwatch.dirt.particle import MARGIN
from formwatch.dirt.synthesis.filling import FTest, fill_holes
from formwatch.dirt.synthesis.library import Entry
from formwatch.dirt.synthesis.placing import claim_place, grown
from formwatch.dirt.synthesis.stamp import Stamp
from formwatch.dirt.synthesis.truth import Placed
from formwatch_drivers.images import Image

# How far a particle's blur reaches over the paper.
_RIM_MM = 0.1


@dataclass(frozen=True)
class Background:
    """A sheet with its dirt taken out. Scattering draws on its pixels, so it serves once."""

    image: Image
    dpi: float
    free: NDArray[np.bool_]
    """Where dirt may go: not the scanner's bed, nor an excluded region."""
    f_test: FTest | None

    @classmethod
    def of(cls, image: Image, count: SheetCount, rng: np.random.Generator) -> Self:
        pixels = image.pixels.copy()
        shape = pixels.shape[:2]
        inspected = count.inspected.view(np.uint8)
        free = cv2.resize(inspected, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
        rim_px = max(MARGIN - 1, round(_RIM_MM * count.dpi / 25.4))
        clean, holes = free.copy(), []
        for particle in count.particles:
            (height, width), top, left = particle.mask.shape, particle.top, particle.left
            box = grown((slice(top, top + height), slice(left, left + width)), rim_px, shape)
            cut = rim_px - (top - box[0].start), rim_px - (left - box[1].start)
            hole = _swollen(particle.mask, rim_px)[cut[0] :, cut[1] :]
            hole = hole[: box[0].stop - box[0].start, : box[1].stop - box[1].start]
            clean[box] &= ~hole
            holes.append((box, hole))
        f_test = fill_holes(pixels, holes, clean, count.dpi, rng)
        return cls(Image(pixels, image.full_scale, count.dpi, False), count.dpi, free, f_test)

    @property
    def area_mm2(self) -> float:
        return np.count_nonzero(self.free) * (25.4 / self.dpi) ** 2

    def scatter(
        self, entries: Sequence[Entry], labels: Mapping[str, int], rng: np.random.Generator
    ) -> tuple[NDArray[np.uint8], list[Placed]]:
        """Put each entry down, turned at random. Give the labelled mask, and the same as a list."""
        mask = np.zeros(self.free.shape, np.uint8)
        gap_px = max(1, round(_RIM_MM * self.dpi / 25.4))
        truth = []
        # The large ones first, while there is room.
        for entry in sorted(entries, key=lambda entry: -entry.particle.area_mm2):
            stamp = Stamp.of(entry.particle).turned(rng.uniform(0, 360))
            room = claim_place(self.free, _swollen(stamp.weight > 0, gap_px), rng)
            box = grown(room, -gap_px, mask.shape)
            stamp.press(self.image.pixels[box], self.image.full_scale)
            mask[box][stamp.mask] = labels[entry.type]
            truth.append(Placed.at(box, stamp.mask, self.dpi, entry.type, entry.name))
        return mask, truth


def _swollen(mask: NDArray[np.bool_], by_px: int) -> NDArray[np.bool_]:
    """Dilate a mask, into a box that is larger by as much on each side."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * by_px + 1,) * 2)
    return np.asarray(cv2.dilate(np.pad(mask, by_px).view(np.uint8), disc), bool)
