"""Reading image files."""

import io
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame, Gamma, Pixels
from formwatch_drivers.images import formats
from formwatch_drivers.images.depth import MAX_BITS, MIN_BITS, Depth, Values
from formwatch_drivers.images.gamma import Origin, parse_gamma, tagged_gamma
from formwatch_drivers.images.image import Image
from formwatch_drivers.images.page import Page
from formwatch_drivers.images.resolution import resolution, states_scanner_resolution
from formwatch_drivers.images.tiff import tiff_pages

ImageLike = Image | Frame | Path | str | ArrayLike

_DECODERS: dict[tuple[bytes, ...], Callable[[BinaryIO], Iterator[Page]]] = {
    (b"\x89PNG",): formats.png_pages,
    (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"): tiff_pages,
    (b"\xff\xd8",): formats.jpeg_pages,
    (b"BM",): formats.bmp_pages,
    (b"P1", b"P2", b"P3", b"P4", b"P5", b"P6"): formats.pnm_pages,
}
# Exif orientation: whether to exchange rows and columns, and then the step of each.
_UPRIGHT = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1)}
_UPRIGHT |= {6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}
_OPAQUE_SHARE = 0.95
_PAGES_FOR_DEPTH = 64

for _library in "tifffile", "imagecodecs":  # A damaged file is reported once, by us.
    logging.getLogger(_library).setLevel(logging.CRITICAL)


def read_pages(
    path: Path | str,
    gamma: Gamma | None = None,
    bit_depth: int | None = None,
    reference_bit_depth: int | None = None,
) -> Iterator[Image]:
    """Yield each page of a file, one at a time.

    `gamma` and `bit_depth` override the file's tags. `reference_bit_depth` is that of a model or
    of other files from the same camera; it applies where the file states none and the values fit.
    """
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise ImageError(f"{path} is not a file")
        with Path(path).open("rb") as file:
            yield from _images(file, str(path), gamma, bit_depth, reference_bit_depth)
    except OSError as error:
        raise ImageError(f"cannot read {path}: {error.strerror}") from error


def decode_pages(
    data: bytes, name: str, gamma: Gamma | None = None, bit_depth: int | None = None
) -> Iterator[Image]:
    """Yield each page of a file's content. `name` is for error messages."""
    return _images(io.BytesIO(data), name, gamma, bit_depth, None)


def read_image(path: Path | str, gamma: Gamma | None = None, bit_depth: int | None = None) -> Image:
    """Read a file of one page, in its own colours and depth."""
    return _only_page(read_pages(path, gamma, bit_depth), str(path))


def decode_image(
    data: bytes, name: str, gamma: Gamma | None = None, bit_depth: int | None = None
) -> Image:
    """Decode the content of a file of one page. `name` is for error messages."""
    return _only_page(decode_pages(data, name, gamma, bit_depth), name)


def read_frame(path: Path | str, gamma: Gamma | None = None, bit_depth: int | None = None) -> Frame:
    """Read a file of one page as grey light; see `Image.to_frame`."""
    return read_image(path, gamma, bit_depth).to_frame()


def as_image(
    image: ImageLike,
    gamma: Gamma | None = None,
    bit_depth: int | None = None,
    reference_bit_depth: int | None = None,
) -> Image:
    """Accept an image, a frame, the path of a file, or a grey or RGB array, which is linear."""
    if isinstance(image, Path | str):
        return _only_page(read_pages(image, gamma, bit_depth, reference_bit_depth), str(image))
    if isinstance(image, Frame):
        image = Image(image.pixels, image.full_scale, lossy=image.lossy, gamma_source="option")
    if not isinstance(image, Image):
        image = _interpret(_array_page(np.asarray(image)), None, None, None)
    if image.pixels.dtype == np.uint16 and (bit_depth or image.bit_depth_source == "assumed"):
        depth, source = _depth(Page(image.pixels), image.pixels, bit_depth, reference_bit_depth)
        image = replace(
            image, full_scale=depth.full_scale, bit_depth=depth.bits, bit_depth_source=source
        )
    return replace(image, gamma=parse_gamma(gamma), gamma_source="option") if gamma else image


def common_bit_depth(paths: Iterable[Path]) -> int | None:
    """Return the fewest bits that explain all these files from one camera.

    Return None if the first readable file needs no guess. Damaged files are left to their reader.
    """
    found = []
    for path in paths:
        try:
            for image in islice(read_pages(path), _PAGES_FOR_DEPTH):
                if image.bit_depth_source == "assumed":
                    found.append(image.bits)
                elif not found:
                    return None
        except ImageError:
            continue
    return max(found, default=None)


def _array_page(array: NDArray[Any]) -> Page:
    if array.ndim not in (2, 3) or np.atleast_3d(array).shape[2] > 4 or not array.size:
        raise ValueError(f"an image is rows by columns, grey or RGB, not {array.shape}")
    if array.dtype in (np.uint8, np.uint16):
        return Page(array)
    if array.dtype.kind not in "uif" or not (np.isfinite(array).all() and array.min() >= 0):
        raise ValueError("an image's values must be finite numbers, and not negative")
    highest = float(array.max())
    if array.dtype.kind != "f" and highest <= 65535:
        return Page(array.astype(np.uint8 if highest <= 255 else np.uint16))
    # Floats usually run to 1 or to 255. Any others are given some room above their brightest.
    white = 1 if highest <= 1 else 255 if 64 < highest <= 255 else 1.1 * highest
    return Page(np.rint(array / np.float32(white) * 65535).astype(np.uint16), full_scale=65535)


def _only_page(pages: Iterator[Image], name: str) -> Image:
    for image in pages:
        if image.page:
            raise ImageError(
                f"{name} has several pages; save each as a file, or use read_pages in Python"
            )
    return image


def _images(
    file: BinaryIO, name: str, gamma: Gamma | None, bits: int | None, reference_bits: int | None
) -> Iterator[Image]:
    gamma = None if gamma is None else parse_gamma(gamma)
    if bits is not None and not MIN_BITS <= bits <= MAX_BITS:
        raise ValueError(f"bit_depth must be from {MIN_BITS} to {MAX_BITS}, not {bits}")
    start = file.read(4)
    file.seek(0)
    decode = next((each for magic, each in _DECODERS.items() if start.startswith(magic)), None)
    if decode is None:
        problem = "is not a PNG, TIFF, BMP, JPEG or PGM image" if start else "is empty"
        raise ImageError(f"{name} {problem}")
    try:
        for page in decode(file):
            yield _interpret(page, gamma, bits, reference_bits)
    except ImageError as error:
        raise ImageError(f"{name} {error}") from error
    except MemoryError as error:
        raise ImageError(f"{name} is damaged, or too large for this computer's memory") from error
    except Exception as error:  # The libraries raise errors of every class for damaged files.
        raise ImageError(f"{name} is truncated or damaged, or uses an unusual encoding") from error


def _interpret(
    page: Page, gamma: Gamma | None, bits: int | None, reference_bits: int | None
) -> Image:
    pixels, opaque = _split_alpha(_upright(page.pixels, page.exif.get("Orientation")))
    depth, depth_source = _depth(page, pixels, bits, reference_bits)
    gamma_source: Origin = "option" if gamma else "file"
    gamma = gamma or tagged_gamma(page)
    if gamma is None:
        scanned = pixels.dtype == np.uint8 and states_scanner_resolution(page)
        gamma, gamma_source = "sRGB" if scanned else 1.0, "assumed"
    dpi, dpi_problem = resolution(page)
    return Image(
        pixels,
        depth.full_scale,
        dpi,
        page.lossy,
        gamma,
        gamma_source,
        opaque,
        page.number,
        dpi_problem,
        depth.bits,
        depth_source,
    )


def _depth(
    page: Page, pixels: Pixels, bits: int | None, reference_bits: int | None
) -> tuple[Depth, Origin]:
    if pixels.dtype == np.uint8 or (page.full_scale and not bits):
        full_scale = page.full_scale or 255
        return Depth(full_scale.bit_length(), full_scale), "file"
    values = Values(pixels)
    candidates: dict[Origin, int | None] = {
        "option": bits,
        "file": page.bit_depth,
        "reference": reference_bits,
    }
    for source, candidate in candidates.items():
        if candidate and (depth := values.depth_with(candidate)):
            return depth, source
        if bits:
            raise ImageError(f"has values up to {pixels.max()}, which {bits} bits cannot hold")
    return values.narrowest_depth(), "assumed"


def _upright(pixels: Pixels, orientation: int | None) -> Pixels:
    exchange, down, across = _UPRIGHT.get(orientation or 1, (0, 1, 1))
    return (pixels.swapaxes(0, 1) if exchange else pixels)[::down, ::across]


def _split_alpha(pixels: Pixels) -> tuple[Pixels, NDArray[np.bool_] | None]:
    """Return the colours, and where they are opaque. A uniform alpha channel means nothing."""
    pixels, opaque = np.atleast_3d(pixels), None
    if pixels.shape[2] in (2, 4):
        alpha = pixels[..., -1]
        threshold = int(_OPAQUE_SHARE * alpha.max())
        opaque = alpha >= threshold if alpha.min() < threshold else None
    if pixels.shape[2] == 4:
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)), opaque
    return np.ascontiguousarray(pixels if pixels.shape[2] == 3 else pixels[..., 0]), opaque
