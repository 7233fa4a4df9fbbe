"""Semisynthetic sheets: real particles scattered on a real sheet that was cleared of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.background import block_side, blocks_of_paper, paper_behind
from formwatch.dirt.contrast import Picture, Shares
from formwatch.dirt.count import ScanCount, count_sheet
from formwatch.dirt.particle import MARGIN
from formwatch.dirt.settings import CountSettings
from formwatch.lab.synthesis.f_test import FTest
from formwatch.lab.synthesis.filling import fill_holes
from formwatch.lab.synthesis.library import Entry
from formwatch.lab.synthesis.placing import claim_place, grown
from formwatch.lab.synthesis.stamp import Stamp
from formwatch.lab.synthesis.truth import Placed
from formwatch.texture.sheet_finder.preview import resized
from formwatch_drivers.images import Image

# How far a particle's blur reaches over the paper.
_RIM_MM = 0.1
_MAX_RECOUNTS = 3


@dataclass(frozen=True)
class Background:
    """A sheet with its dirt taken out. Scattering draws on its pixels, so it serves once."""

    image: Image
    dpi: float
    free: NDArray[np.bool_]
    """Where dirt may go: not the scanner's bed, nor an excluded region."""
    paper: Shares
    """A small map of the sheet's level, as counting will judge a particle against it."""
    f_test: FTest | None

    @classmethod
    def of(
        cls, image: Image, count: ScanCount, settings: CountSettings, rng: np.random.Generator
    ) -> Self:
        image = replace(image, pixels=image.pixels.copy(), dpi=count.dpi)
        free = resized(count.inspected, image.pixels.shape)
        clean = free.copy()
        f_test = _erase(image, count, clean, rng)
        # A stain can leave a piece of its haze behind, which would be dirt without a label.
        for _ in range(_MAX_RECOUNTS):
            left = count_sheet(image, settings)
            if not left.particles:
                break
            _erase(image, left, clean, rng)
        picture = Picture(image.pixels, image.full_scale, 25.4 / count.dpi)
        blocks = picture.shrink(block_side(picture))
        inside = resized(count.inspected, blocks.shape)
        paper = paper_behind(blocks_of_paper(blocks, inside, inside.shape))
        return cls(image, count.dpi, free, paper, f_test)

    @property
    def area_mm2(self) -> float:
        return np.count_nonzero(self.free) * (25.4 / self.dpi) ** 2

    def scatter(
        self, entries: Sequence[Entry], labels: Mapping[str, int], rng: np.random.Generator
    ) -> tuple[NDArray[np.uint8], list[Placed]]:
        """Put each entry down, turned at random. Return the labelled mask and the truth."""
        mask = np.zeros(self.free.shape, np.uint8)
        gap_px = max(1, round(_RIM_MM * self.dpi / 25.4))
        truth = []
        # The large ones first, while there is room.
        for entry in sorted(entries, key=lambda entry: -entry.particle.area_mm2):
            stamp = Stamp.of(entry.particle.with_gamma(self.image.gamma)).turned(
                rng.uniform(0, 360)
            )
            room = claim_place(self.free, _swollen(stamp.weight > 0, gap_px), rng)
            box = grown(room, -gap_px, mask.shape)
            row, column = (
                (side.start + side.stop) * self.paper.shape[axis] // (2 * mask.shape[axis])
                for axis, side in enumerate(box)
            )
            stamp.press(self.image.pixels[box], self.paper[row, column], self.image.full_scale)
            mask[box][stamp.mask] = labels[entry.type]
            truth.append(Placed.at(box, stamp.mask, self.dpi, entry.type, entry.name))
        return mask, truth


def _erase(
    image: Image, count: ScanCount, clean: NDArray[np.bool_], rng: np.random.Generator
) -> FTest | None:
    """Fill in the particles and their rims, and take those places out of `clean`."""
    rim_px = max(MARGIN - 1, round(_RIM_MM * count.dpi / 25.4))
    holes = []
    for particle in count.particles:
        (height, width), top, left = particle.mask.shape, particle.top, particle.left
        box = grown((slice(top, top + height), slice(left, left + width)), rim_px, clean.shape)
        hole = _swollen(particle.mask, rim_px)[max(rim_px - top, 0) :, max(rim_px - left, 0) :]
        hole = hole[: box[0].stop - box[0].start, : box[1].stop - box[1].start]
        clean[box] &= ~hole
        holes.append((box, hole))
    return fill_holes(image.pixels, holes, clean, count.dpi, rng)


def _swollen(mask: NDArray[np.bool_], by_px: int) -> NDArray[np.bool_]:
    """Dilate a mask, into a box that is larger by as much on each side."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * by_px + 1,) * 2)
    return np.asarray(cv2.dilate(np.pad(mask, by_px).view(np.uint8), disc), bool)
