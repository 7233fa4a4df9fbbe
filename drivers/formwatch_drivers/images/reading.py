"""Decoding image files."""

import math
import mmap
import os
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame, Pixels
from formwatch_drivers.images.depth import Depth, find_depth, strips
from formwatch_drivers.images.formats import check_data, read_header
from formwatch_drivers.images.header import Content, Header, PlainPixels

MAX_PIXELS = 320_000_000
"""A3 at 1250 dpi, or A4 at 1800."""

_LARGE_FILE_BYTES = 2**24
_LARGE_PIXELS = 2**25
_PLACEHOLDER_DPI = (0, 1, 72, 96)
_FLAGS = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR

# A file that OpenCV cannot decode is reported once, by us.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


@dataclass(frozen=True, slots=True)
class Image:
    """A picture as its file holds it, turned upright."""

    pixels: Pixels
    """Rows by columns (grey) or rows by columns by 3 (RGB); uint8 or uint16."""
    full_scale: int
    """The value of a saturated pixel."""
    dpi: float | None = None
    """None if the file gives no resolution, a placeholder, or pixels that are not square."""
    lossy: bool = False


def read_image(path: Path) -> Image:
    """Read a file in its own colours and depth."""
    return _as_image(*_read(path))


def decode_image(data: bytes, name: str) -> Image:
    """Decode a file's content. `name` is for error messages."""
    header = _checked_header(data, name)
    return _as_image(_decode(data, header, name), header)


def read_frame(path: Path) -> Frame:
    """Read a file as grey, in the sensor's own counts, whatever depth they were saved in."""
    pixels, header = _read(path)
    depth = _depth(pixels, header)
    if depth.step > 1:
        pixels //= depth.step
    if depth.full_scale <= 255:
        pixels = pixels.astype(np.uint8, copy=False)
    if pixels.ndim == 3:
        pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    return Frame(pixels, depth.full_scale, lossy=header.lossy)


def _read(path: Path) -> tuple[Pixels, Header]:
    name = str(path)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ImageError(f"{name} is not a file")
        with path.open("rb", buffering=0) as file:
            if status.st_size < _LARGE_FILE_BYTES:
                content = file.read()
                header = _checked_header(content, name)
                if header.width * header.height < _LARGE_PIXELS:
                    return _decode(content, header, name), header
            else:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:
                    header = _checked_header(view, name)
        return _load_scan(path, header), header
    except OSError as error:
        raise ImageError(f"cannot read {name}: {error.strerror}") from error


def _decode(content: bytes, header: Header, name: str) -> Pixels:
    if plain := header.plain:
        stored = np.frombuffer(content, np.uint8)[plain.offset : plain.offset + plain.size]
        return _from_plain(stored.copy(), plain, name)
    if part := header.noisy_part:
        content = content[: part.start] + content[part.stop :]
    return _from_opencv(
        lambda: cv2.imdecode(np.frombuffer(content, np.uint8), _FLAGS), header, name
    )


def _load_scan(path: Path, header: Header) -> Pixels:
    """Decode straight into one array; `imdecode` would hold the file and two copies of that."""
    if plain := header.plain:
        stored = np.fromfile(path, np.uint8, plain.size, offset=plain.offset)
        return _from_plain(stored, plain, str(path))
    if header.sideways:  # `imread` fails on these
        return _decode(path.read_bytes(), header, str(path))
    # As text, a name that is not valid UTF-8 would crash OpenCV.
    name: Any = os.fsencode(path)
    return _from_opencv(lambda: cv2.imread(name, None, _FLAGS), header, str(path))


def _from_plain(stored: Pixels, plain: PlainPixels, name: str) -> Pixels:
    if len(stored) < plain.size:
        raise ImageError(f"{name} is truncated")
    pixels: Pixels = stored.view(plain.dtype).reshape(plain.shape)
    if not pixels.dtype.isnative:
        return pixels.byteswap(inplace=True).view(np.uint16)
    return pixels


def _from_opencv(decode: Callable[[], object], header: Header, name: str) -> Pixels:
    try:
        pixels = decode()
    except cv2.error:
        pixels = None
    if not isinstance(pixels, np.ndarray):
        raise ImageError(f"{name} is truncated or damaged, or uses an unusual compression")
    if header.inverted:
        np.invert(pixels, out=pixels)
    if pixels.ndim == 3:
        for strip in strips(pixels):  # OpenCV copies what it converts in place
            cv2.cvtColor(strip, cv2.COLOR_BGR2RGB, dst=strip)
    return pixels


def _checked_header(content: Content, name: str) -> Header:
    try:
        header = read_header(content)
        if header.width * header.height > MAX_PIXELS:
            raise ImageError(
                f"has {header.width}×{header.height} pixels; "
                f"the limit is {MAX_PIXELS // 10**6} megapixels"
            )
        check_data(content, header)
    except ImageError as error:
        raise ImageError(f"{name} {error}") from error
    return header


def _depth(pixels: Pixels, header: Header) -> Depth:
    return Depth(header.full_scale) if header.full_scale else find_depth(pixels)


def _as_image(pixels: Pixels, header: Header) -> Image:
    depth = _depth(pixels, header)
    return Image(pixels, depth.full_scale * depth.step, _true_dpi(header), header.lossy)


def _true_dpi(header: Header) -> float | None:
    if header.dpi is None or not math.isclose(*header.dpi, rel_tol=0.01):
        return None
    # PNG and BMP count whole pixels per metre, which turns 600 dpi into 599.9988.
    dpi = header.dpi[0]
    dpi = round(dpi) if abs(dpi - round(dpi)) < 0.026 else dpi
    return None if dpi < 0 or dpi in _PLACEHOLDER_DPI else float(dpi)
