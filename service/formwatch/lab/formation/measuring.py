"""The formation of each sheet in an image."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from formwatch.dirt.settings import Box
from formwatch.errors import UsageError
from formwatch.formation.assessment import Invalid
from formwatch.formation.feature_spec import MdAxis, Optics, max_levels
from formwatch.formation.image_learning import image_spec
from formwatch.formation.paper_area import PaperArea, find_paper
from formwatch.formation.sample import Sampler
from formwatch.lab.formation.labels import has_label, without_regions
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import Octave
from formwatch.texture.signature import check_transform
from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Gamma
from formwatch_drivers.images import Image, ImageLike, as_image
from formwatch_drivers.images.gamma import may_hide_gamma

_MIN_PAPER_INDEX = 1.0
_CLIPPED_SHARE = 0.01
_CLIPPED = "part of the sheet is saturated, which lowers the index"
_LOSSY = "JPEG compression removes fine texture"
_LABEL = "a label, hole or other mark raises the index: leave that region out"
_NO_GAMMA = "no gamma is stated, which halves a usual scan's index: give gamma sRGB, or 1 if linear"
_SCANNER_DPI_STEPS = 50, 120
_OUT_OF_REACH = "the pixels are too coarse, or the sheet is too small, for an index of 1–8 mm"


class ResolutionError(ImageError, ValueError):
    """The size of an image's pixels on the paper is not known."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Formation:
    """The formation of one sheet. What could not be measured is None."""

    formation_index: float | None
    """The coefficient of variation of the light over 1–8 mm, in per cent. Lower is better."""
    floc_size_mm: float | None
    anisotropy: float | None
    """Above 1, flocs are stretched along MD."""
    bands: tuple[Octave, ...]
    """The coefficient of variation in each octave from 0.25 to 16 mm."""
    signature: Floats
    """3·levels + 1 standard deviations as shares of the light; NaN if the image is not valid."""
    features: Floats
    """The logarithms of the bands that are formation, which the formation alarm watches. The
    finest levels are left out: they hold the wire mark, and noise that changes with the light."""
    valid: bool
    reason: Invalid | None
    warning: str | None
    area_mm2: float
    """The paper that was measured."""
    outline: list[list[float]] | None
    """The sheet's edge as x and y in pixels. None if the image is all paper."""
    pixel_size_mm: float
    gamma: Gamma
    gamma_source: str
    bit_depth: int
    bit_depth_source: str

    @property
    def feature_names(self) -> list[str]:
        """The name of each value in `features`."""
        return self.signature_names[-len(self.features) :]

    @property
    def signature_names(self) -> list[str]:
        """The name of each value in `signature`."""
        return signature_names(len(self.signature) // 3)

    def record(self) -> dict[str, Any]:
        """Return the result as JSON values."""
        record = asdict(self) | {"signature": self.signature.tolist() if self.valid else None}
        del record["features"]
        return record


def signature_names(levels: int = 5) -> list[str]:
    """Return the names of a signature's values: cH1, cV1, cD1, cH2, ..., and the approximation."""
    details = [f"c{direction}{level}" for level in range(1, levels + 1) for direction in "HVD"]
    return [*details, f"cA{levels}"]


def measure(
    image: ImageLike,
    pixel_size_mm: float | None = None,
    *,
    dpi: float | None = None,
    exclude: Sequence[Box] = (),
    md_axis: MdAxis = "vertical",
    black_level: float = 0,
    gamma: Gamma | None = None,
    bit_depth: int | None = None,
    wavelet: str = "db4",
    levels: int | None = None,
) -> Formation:
    """Measure the formation of the sheet in an image, an array or a file.

    `pixel_size_mm` or `dpi` replaces the file's resolution, and `levels` follow from it. Each
    region in `exclude` is x, y, width and height in pixels. Of several sheets, the largest is
    measured, and `warning` says so.
    """
    if dpi is not None:
        if pixel_size_mm is not None or not dpi > 0:
            raise ValueError("give either pixel_size_mm or a dpi above 0")
        pixel_size_mm = 25.4 / dpi
    if black_level and isinstance(image, np.ndarray) and image.dtype.kind == "f":
        image, black_level = np.maximum(image - black_level, 0), 0
    optics = Optics(pixel_size_mm, md_axis, black_level)
    image = without_regions(as_image(image, gamma, bit_depth), exclude)
    sheets = measure_sheets(image, optics, wavelet, levels)
    result, _ = sheets[0]
    if len(sheets) == 1:
        return result
    several = f"only the largest of {len(sheets)} sheets was measured"
    return replace(result, warning="; ".join(filter(None, (several, result.warning))))


def measure_sheets(
    image: Image, optics: Optics, wavelet: str = "db4", levels: int | None = None
) -> list[tuple[Formation, PaperArea]]:
    """Measure every sheet in an image, the largest first."""
    check_transform(wavelet, 1 if levels is None else levels)
    pixel_size_mm = optics.pixel_size_mm or image.pixel_size_mm
    if pixel_size_mm is None:
        problem = image.dpi_problem or "does not state its resolution"
        raise ResolutionError(f"the image {problem}; pass --dpi or --pixel-size-mm (pixel_size_mm)")
    whole = image_spec(image, optics, wavelet=wavelet, levels=levels)
    dpi = 25.4 / pixel_size_mm
    is_scan = any(abs(math.remainder(dpi, step)) < 0.002 * dpi for step in _SCANNER_DPI_STEPS)

    def measure_area(area: PaperArea) -> Formation:
        height, width = area.frame.pixels.shape
        fitting = min(whole.levels, max_levels(width, height))
        if levels and fitting < levels:
            raise UsageError(f"a sheet of {width}×{height} pixels allows {fitting} levels")
        spec = replace(whole, levels=fitting, wire_levels=min(whole.wire_levels, fitting))
        sampler = Sampler(spec)
        sample, reason = area.sample(sampler)
        indices = area.indices(sample, spec)
        if reason == "no_sheet" and (indices.formation_index or 0) > _MIN_PAPER_INDEX:
            reason = None  # That test looks only for large flocs, which a fine sheet may lack.
        logarithms = np.full_like(sample, np.nan) if reason else sample
        warnings = {
            _OUT_OF_REACH: indices.formation_index is None,
            _LOSSY: image.lossy,
            _CLIPPED: sample[sampler.columns.saturated] > _CLIPPED_SHARE,
            _NO_GAMMA: is_scan and may_hide_gamma(image.assumptions()),
            _LABEL: not reason and has_label(area, pixel_size_mm),
        }
        return Formation(
            formation_index=None if reason else indices.formation_index,
            floc_size_mm=None if reason else indices.floc_size_mm,
            anisotropy=None if reason else indices.anisotropy,
            bands=tuple(replace(band, value=None) if reason else band for band in indices.octaves),
            signature=np.exp(logarithms[sampler.columns.bands]),
            features=logarithms[sampler.columns.formation],
            valid=reason is None,
            reason=reason,
            warning="; ".join(text for text, applies in warnings.items() if applies) or None,
            area_mm2=area.n_pixels * pixel_size_mm**2,
            outline=None if area.outline is None else area.outline.round(1).tolist(),
            pixel_size_mm=pixel_size_mm,
            **image.assumptions(),
        )

    return [(measure_area(area), area) for area in find_paper(image, pixel_size_mm)]
