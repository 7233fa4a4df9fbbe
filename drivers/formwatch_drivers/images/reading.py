"""Decoding image files."""

import math
import mmap
import stat
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame, Pixels
from formwatch_drivers.images.depth import Depth, find_depth
from formwatch_drivers.images.header import Content, Header, read_header

MAX_PIXELS = 320_000_000
"""A3 at 1250 dpi, or A4 at 1800."""

_LARGE_FILE_BYTES = 32 * 2**20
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
    return _as_image(*_decode(data, name))


def read_frame(path: Path) -> Frame:
    """Read a file as grey, in the sensor's own counts, whatever depth they were saved in."""
    pixels, header, depth = _read(path)
    if depth.step > 1:
        pixels //= depth.step
    if depth.full_scale <= 255:
        pixels = pixels.astype(np.uint8, copy=False)
    if pixels.ndim == 3:
        pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), pixels.dtype)
    return Frame(pixels, depth.full_scale, lossy=header.lossy)


def _read(path: Path) -> tuple[Pixels, Header, Depth]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise ImageError(f"{path} is not a file")
        if status.st_size < _LARGE_FILE_BYTES:
            return _decode(path.read_bytes(), str(path))
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:
            return _decode(view, str(path))
    except OSError as error:
        raise ImageError(f"cannot read {path}: {error.strerror}") from error


def _decode(content: Content, name: str) -> tuple[Pixels, Header, Depth]:
    """Colour comes out in OpenCV's order, BGR."""
    header = _checked_header(content, name)
    try:
        decoded = cv2.imdecode(np.frombuffer(content, np.uint8), _FLAGS)
    except cv2.error:
        decoded = None
    if decoded is None:
        raise ImageError(f"{name} is truncated or damaged, or uses an unusual compression")
    pixels: Pixels = np.asarray(decoded)
    if header.inverted:
        np.invert(pixels, out=pixels)
    return pixels, header, Depth(header.full_scale) if header.full_scale else find_depth(pixels)


def _checked_header(content: Content, name: str) -> Header:
    try:
        header = read_header(content)
    except ImageError as error:
        raise ImageError(f"{name} {error}") from error
    if header.width * header.height > MAX_PIXELS:
        raise ImageError(
            f"{name} has {header.width}×{header.height} pixels; "
            f"the limit is {MAX_PIXELS // 10**6} megapixels"
        )
    return header


def _as_image(pixels: Pixels, header: Header, depth: Depth) -> Image:
    if pixels.ndim == 3:
        cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
    return Image(pixels, depth.full_scale * depth.step, _true_dpi(header), header.lossy)


def _true_dpi(header: Header) -> float | None:
    if header.dpi is None or not math.isclose(*header.dpi, rel_tol=0.01):
        return None
    # PNG and BMP count whole pixels per metre, which turns 600 dpi into 599.9988.
    dpi = header.dpi[0]
    dpi = round(dpi) if abs(dpi - round(dpi)) < 0.026 else dpi
    return None if dpi < 0 or dpi in _PLACEHOLDER_DPI else float(dpi)
