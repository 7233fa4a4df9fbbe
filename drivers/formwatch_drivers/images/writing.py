"""Encoding pictures."""

import struct
import zlib
from pathlib import Path

import cv2
import numpy as np

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame, Pixels

_DEEP_FORMATS = (".png", ".tif", ".tiff", ".pgm", ".ppm")
_LOSSLESS_FORMATS = (*_DEEP_FORMATS, ".bmp")
_AFTER_PNG_HEADER = 33


def encode_image(pixels: Pixels, extension: str, dpi: float | None = None) -> bytes:
    """Encode grey or RGB pixels as ".png", ".jpg" and so on. PNG and TIFF record `dpi`."""
    extension = "." + extension.lower().removeprefix(".")
    if pixels.dtype != np.uint8 and extension not in _DEEP_FORMATS:
        raise ImageError(f"{extension} cannot hold more than 8 bits; use .png or .tif")
    options = []
    if dpi and extension in (".tif", ".tiff"):
        options = [cv2.IMWRITE_TIFF_RESUNIT, 2]
        options += [cv2.IMWRITE_TIFF_XDPI, round(dpi), cv2.IMWRITE_TIFF_YDPI, round(dpi)]
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    done, encoded = cv2.imencode(extension, ordered, options)
    if not done:
        raise ImageError(f"{extension} cannot hold this picture; use .png or .tif")
    content = encoded.tobytes()
    if dpi and extension == ".png":
        return content[:_AFTER_PNG_HEADER] + _png_resolution(dpi) + content[_AFTER_PNG_HEADER:]
    return content


def encode_frame(frame: Frame, extension: str) -> bytes:
    """Encode a frame so that `read_frame` is sure of its depth: 10 to 14 bits are shifted up."""
    spare_bits = 8 * frame.pixels.itemsize - frame.full_scale.bit_length()
    return encode_image(frame.pixels << np.uint8(spare_bits), extension)


def write_image(path: Path, pixels: Pixels, dpi: float | None = None) -> None:
    """Save grey or RGB pixels without loss, in the format that the extension names."""
    _write(path, encode_image(pixels, _lossless_extension(path), dpi))


def write_frame(path: Path, frame: Frame) -> None:
    """Save a frame without loss; see `encode_frame`."""
    _write(path, encode_frame(frame, _lossless_extension(path)))


def _lossless_extension(path: Path) -> str:
    if path.suffix.lower() not in _LOSSLESS_FORMATS:
        raise ImageError(f"cannot write {path}: use one of {', '.join(_LOSSLESS_FORMATS)}")
    return path.suffix


def _write(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise ImageError(f"cannot write {path}: {error.strerror}") from error


def _png_resolution(dpi: float) -> bytes:
    """The pHYs chunk, which OpenCV does not write."""
    per_m = round(dpi / 0.0254)
    chunk = struct.pack(">4sII?", b"pHYs", per_m, per_m, True)
    return struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
