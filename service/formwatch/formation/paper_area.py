"""The part of an image that is paper, prepared for the signature.

The signature needs a full rectangle. Around a round or skewed sheet, the rectangle is filled with
the sheet's own fitted light, which has no texture. Each band then holds the sheet's variance times
the sheet's share of the rectangle, and that share is divided out. Unlike an inscribed rectangle,
this uses all of the paper.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.formation.assessment import Invalid
from formwatch.formation.feature_spec import FeatureSpec, max_levels
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import Sampler, indices_of
from formwatch.formation.validity import why_invalid
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import Indices
from formwatch.texture.sheet_finder import Sheet, SheetLayout, find_sheets
from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import Image

RIM_MM = 2.0
"""This much of a sheet's rim is left out: its edge is blurred, and light leaks round it."""

_NOMINAL_SIDE_MM = 200.0  # of an image whose pixel size is not known
_SATURATED, _MIN_SOLIDITY = 0.99, 0.9
_MAP_SIDE = 1024
_FIT_POINTS = 2**15
# The sheet finder takes longer than a camera frame's decoding, so even frames go without it.
_QUICK_PIXELS = 2**21
_QUICK_CELLS, _QUICK_TILES = (96, 72), (16, 12)
_EVEN_TILES, _EVEN_STEPS = 3.5, 5.0


@dataclass(frozen=True, slots=True, eq=False)
class PaperArea:
    frame: Frame
    """The rectangle around the paper, in light."""
    mask: NDArray[np.bool_] | None = None
    """A small map of the frame, True on the paper. None if all of the frame is paper."""
    outline: Floats | None = None
    """The sheet's edge as x and y in the image's pixels. None if the image is all paper."""

    @property
    def frame_share(self) -> float:
        return 1.0 if self.mask is None else float(self.mask.mean())

    @property
    def n_pixels(self) -> float:
        return self.frame.pixels.size * self.frame_share

    def sample(
        self, sampler: Sampler, model: FormationModel | None = None
    ) -> tuple[Floats, Invalid | None]:
        """Return the paper's sample, and why it is invalid if it is."""
        frame, share = self.frame, self.frame_share
        height, width = frame.pixels.shape
        if max_levels(width, height) < sampler.spec.levels:
            raise ImageError(
                f"the sheet has {width}×{height} pixels, too few for {sampler.spec.levels} levels"
            )
        measured = sampler.measure(frame)
        gains = self._band_gains(sampler.spec.levels)
        measured = replace(
            measured,
            deviations=measured.deviations * gains,
            saturated_share=measured.saturated_share / share,
        )
        sample = sampler.sample(frame, measured)
        if sampler.spec.method == "paper":
            sample[sampler.columns.features] *= gains
        return sample, why_invalid(measured, frame.full_scale, model)

    def indices(self, sample: Floats, spec: FeatureSpec) -> Indices:
        """Return the formation indices of this paper's sample."""
        height, width = self.frame.pixels.shape
        return indices_of(sample, replace(spec, width=width, height=height))

    def _band_gains(self, levels: int) -> Floats | float:
        """Return the factors that undo the dilution of each band by the fill."""
        if self.mask is None:
            return 1.0
        # At each level the transform extends an odd length by one, and that is fill too.
        sides = 2 ** np.minimum(np.arange(3 * levels + 1) // 3 + 1, levels)
        height, width = (np.ceil(length / sides) * sides for length in self.frame.pixels.shape)
        return np.asarray(np.sqrt(height * width / self.n_pixels))


def find_paper(image: Image, pixel_size_mm: float | None, levels: int = 1) -> list[PaperArea]:
    """Return each sheet in the image, the largest first. With no edge in view, it is one sheet.

    The rectangle of a narrow sheet is widened until it supports `levels` wavelet levels.
    """
    if image.opaque is None and _is_even(image.pixels):
        return [PaperArea(image.to_frame())]
    pixel_size_mm = pixel_size_mm or _NOMINAL_SIDE_MM / max(image.pixels.shape)
    layout = find_sheets(image.pixels, pixel_size_mm, image.light_table(), image.opaque)
    if image.opaque is None and (layout.background is None or _is_overexposure(layout)):
        return [PaperArea(image.to_frame())]
    areas = [area for sheet in layout.sheets if (area := _cut_out(image, sheet, levels))]
    if not areas:
        raise ImageError("no sheet was found that is large enough to measure")
    return areas


def _is_even(pixels: NDArray[Any]) -> bool:
    """Return whether a small image has the same texture all over: no edge and no smooth bed."""
    if not 4 * math.prod(_QUICK_CELLS) <= len(pixels) * pixels.shape[1] <= _QUICK_PIXELS:
        return False
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    # Exact halving is much faster than averaging over a fractional cell.
    fine = cv2.resize(grey, (4 * _QUICK_CELLS[0], 4 * _QUICK_CELLS[1]))
    for _ in range(2):
        fine = cv2.resize(fine, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    steps = cv2.morphologyEx(fine, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).astype(np.float32)
    tiles = cv2.resize(steps, _QUICK_TILES, interpolation=cv2.INTER_AREA)
    return bool(
        tiles.max() < _EVEN_TILES * tiles.min() and steps.max() < _EVEN_STEPS * tiles.mean()
    )


def _is_overexposure(layout: SheetLayout) -> bool:
    """Return whether a white bed is really saturated paper. That has a ragged edge."""
    if layout.background is None or min(layout.background) < _SATURATED:
        return False
    outline = layout.sheets[0].outline.astype(np.float32)
    return cv2.contourArea(outline) < _MIN_SOLIDITY * cv2.contourArea(cv2.convexHull(outline))


def _cut_out(image: Image, sheet: Sheet, levels: int) -> PaperArea | None:
    height, width = image.pixels.shape[:2]
    cell = math.ceil(max(height, width) / _MAP_SIDE)
    mask = sheet.mask((height // cell, width // cell), RIM_MM)
    left, top, across, down = cv2.boundingRect(mask.view(np.uint8))
    if min(across, down) * cell < 8:
        return None
    least = math.ceil((4 << levels) / cell)
    down, across = min(max(down, least), mask.shape[0]), min(max(across, least), mask.shape[1])
    top, left = min(top, mask.shape[0] - down), min(left, mask.shape[1] - across)
    mask = mask[top : top + down, left : left + across]
    box = np.s_[top * cell : (top + down) * cell, left * cell : (left + across) * cell]
    frame = replace(image, pixels=image.pixels[box]).to_frame()
    if mask.all():
        return PaperArea(frame, outline=sheet.outline)
    if frame.pixels.dtype == np.uint8:  # In 8 bits, the rounding of the fill would be a texture.
        deep = np.left_shift(frame.pixels, 8, dtype=np.uint16)
        frame = replace(frame, pixels=deep, full_scale=frame.full_scale << 8)
    elif np.may_share_memory(frame.pixels, image.pixels):
        frame = replace(frame, pixels=frame.pixels.copy())
    light = _fitted_light(frame.pixels[cell // 2 :: cell, cell // 2 :: cell], mask)
    fill = light.clip(0, frame.full_scale - 1).astype(np.uint16)
    cells = frame.pixels.reshape(down, cell, across, cell).swapaxes(1, 2)
    cells[~mask] = fill[~mask, None, None]
    return PaperArea(frame, mask, sheet.outline)


def _fitted_light(values: NDArray[Any], mask: NDArray[np.bool_]) -> Floats:
    """Fit a quadratic to the values under the mask by least squares, and return it everywhere."""
    y, x = (np.linspace(-1, 1, length) for length in mask.shape)
    step = max(1, math.isqrt(np.count_nonzero(mask) // _FIT_POINTS))
    rows, columns = (step * each for each in np.nonzero(mask[::step, ::step]))
    powers = (0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)
    terms = np.column_stack([y[rows] ** i * x[columns] ** j for i, j in powers])
    coefficients = np.zeros((3, 3))
    coefficients[tuple(np.transpose(powers))] = np.linalg.lstsq(terms, values[rows, columns])[0]
    return np.asarray(np.vander(y, 3, True) @ coefficients @ np.vander(x, 3, True).T)
