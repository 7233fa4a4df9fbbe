"""Counting dirt from Python: on an array, an image or a file."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from formwatch.dirt.count import count_sheet
from formwatch.dirt.model import DirtModel, load_dirt_model
from formwatch.dirt.settings import CountSettings
from formwatch.dirt.totals import batch_total
from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Gamma
from formwatch_drivers.images import Image, decode_pages, parse_gamma, read_image, read_pages


class DirtResult(dict[str, Any]):
    """A dictionary whose keys can also be read as attributes, as `result.count`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def count_dirt(
    image: Image | ArrayLike | str | os.PathLike[str],
    dpi: float | None = None,
    *,
    gamma: Gamma | None = None,
    model: DirtModel | str | os.PathLike[str] | None = None,
    **settings: Any,
) -> DirtResult:
    """Count the dirt on a scan, as `formwatch dirt count` does, and return the same record.

    `image` is a path, the result of `read_image`, or a grey or RGB array. Without `gamma`, an 8-bit
    array is taken as sRGB, and a 16-bit array or floats from 0 to 1 as linear. `settings` are those
    of `CountSettings`, such as `min_area_mm2`, `min_contrast`, `exclude` and `grammage_g_m2`.

    `pandas.DataFrame` takes a list of results, or one result's `particles`, `classes` or `types`.
    """
    if isinstance(image, str | os.PathLike):
        image = read_image(Path(image))
    elif not isinstance(image, Image):
        image = _from_array(image)
    if gamma is not None:
        image = replace(image, gamma=parse_gamma(gamma), gamma_source="option")
    if isinstance(model, str | os.PathLike):
        model = load_dirt_model(Path(model))
    record = count_sheet(image, CountSettings(dpi, **settings), model).record()
    tables = (
        "particles",
        "small_particles",
        "classes",
        "types",
        "sheets",
        "holes",
        "scanner_lines",
    )
    return DirtResult(record | {name: list(map(DirtResult, record[name])) for name in tables})


def count_file(
    path: Path,
    settings: CountSettings,
    model: DirtModel | None = None,
    name: str | None = None,
    gamma: Gamma | None = None,
    bit_depth: int | None = None,
    outlines: bool = True,
) -> list[dict[str, Any]]:
    """Return a JSON record for each page of a file. Errors call the file by `name`, if given."""
    if name is None:
        pages = read_pages(path, gamma, bit_depth)
    else:
        pages = decode_pages(path.read_bytes(), name, gamma, bit_depth)
    return [
        ({"page": page.page} if page.page else {})
        | count_sheet(page, settings, model).record(outlines)
        for page in pages
    ]


def scan_record(
    path: Path,
    settings: CountSettings,
    model: DirtModel | None = None,
    name: str | None = None,
    gamma: Gamma | None = None,
    bit_depth: int | None = None,
) -> dict[str, Any]:
    """Return one JSON record for a file. A stack gives its total, with a list of `pages`."""
    pages = count_file(path, settings, model, name, gamma, bit_depth, outlines=False)
    return pages[0] if len(pages) == 1 else batch_total(pages) | {"pages": pages}


def _from_array(array: ArrayLike) -> Image:
    pixels, opaque = np.atleast_3d(np.asarray(array)), None
    if np.ndim(array) not in (2, 3) or pixels.shape[2] > 4 or not pixels.size:
        raise ImageError(f"the image must be grey, RGB or RGBA, not of shape {np.shape(array)}")
    if pixels.dtype.kind == "f" and pixels.min() >= 0 and pixels.max() <= 1:
        pixels = np.rint(pixels * np.float32(65535)).astype(np.uint16)
    if pixels.dtype not in (np.uint8, np.uint16):
        raise ImageError("the image must hold uint8, uint16, or floats from 0 to 1")
    if pixels.shape[2] in (2, 4):
        opaque = pixels[..., -1] >= 0.95 * pixels[..., -1].max()
    colours = np.ascontiguousarray(pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0])
    if pixels.dtype == np.uint8:
        return Image(colours, 255, gamma="sRGB", opaque=opaque)
    full_scale = 2 ** max(int(colours.max()).bit_length(), 8) - 1
    return Image(colours, full_scale, opaque=opaque, bit_depth_source="assumed")
