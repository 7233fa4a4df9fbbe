"""Encoding pictures."""

import io
import struct
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
import tifffile
from PIL.PngImagePlugin import putchunk

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame, Gamma, Pixels
from formwatch_drivers.images.gamma import light_table

_DEEP_FORMATS = (".png", ".tif", ".tiff", ".pgm", ".ppm")
_LOSSLESS_FORMATS = (*_DEEP_FORMATS, ".bmp")
_AFTER_PNG_HEADER = 33
_SRGB_COLOURS: dict[str, Any] = {  # as CIE xy
    "whitepoint": (0.3127, 0.3290),
    "primaries": (0.64, 0.33, 0.30, 0.60, 0.15, 0.06),
}


def encode_image(
    pixels: Pixels, extension: str, dpi: float | None = None, gamma: Gamma | None = None
) -> bytes:
    """Encode grey or RGB pixels as ".png", ".jpg" and so on.

    PNG and TIFF record `dpi`, and `gamma`, which is how the pixels are already encoded.
    """
    extension = "." + extension.lower().removeprefix(".")
    if pixels.dtype != np.uint8 and extension not in _DEEP_FORMATS:
        raise ImageError(f"{extension} cannot hold more than 8 bits; use .png or .tif")
    if extension in (".tif", ".tiff"):
        return _encode_tiff(pixels, dpi, gamma)
    ordered = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    done, encoded = cv2.imencode(extension, ordered)
    if not done:
        raise ImageError(f"{extension} cannot hold this picture; use .png or .tif")
    tags = _png_tags(dpi, gamma) if extension == ".png" else b""
    return b"".join((encoded.data[:_AFTER_PNG_HEADER], tags, encoded.data[_AFTER_PNG_HEADER:]))


def encode_frame(frame: Frame, extension: str) -> bytes:
    """Encode a frame so that `read_frame` is sure of its depth: 10 to 14 bits are shifted up."""
    spare_bits = 8 * frame.pixels.itemsize - frame.full_scale.bit_length()
    return encode_image(frame.pixels << np.uint8(spare_bits), extension)


def write_image(
    path: Path, pixels: Pixels, dpi: float | None = None, gamma: Gamma | None = None
) -> None:
    """Save grey or RGB pixels without loss, in the format that the extension names."""
    _write(path, encode_image(pixels, _lossless_extension(path), dpi, gamma))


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


def _png_tags(dpi: float | None, gamma: Gamma | None) -> bytes:
    """Return the pHYs, sRGB and gAMA chunks, which OpenCV does not write."""
    chunks = io.BytesIO()
    if dpi:
        putchunk(chunks, b"pHYs", struct.pack(">II?", *[round(dpi / 0.0254)] * 2, True))
    if gamma == "sRGB":
        putchunk(chunks, b"sRGB", b"\0")
    elif gamma:
        putchunk(chunks, b"gAMA", struct.pack(">I", round(100_000 / gamma)))
    return chunks.getvalue()


def _encode_tiff(pixels: Pixels, dpi: float | None, gamma: Gamma | None) -> bytes:
    profile, file = None, io.BytesIO()
    if gamma:
        curve = light_table(gamma, 1023, 1024).copy()
        space = "rgb" if pixels.ndim == 3 else "gray"
        profile = imagecodecs.cms_profile(space, transferfunction=curve, **_SRGB_COLOURS)
    tifffile.imwrite(
        file,
        pixels,
        photometric="rgb" if pixels.ndim == 3 else "minisblack",
        compression="lzw",
        predictor=True,
        resolution=(dpi, dpi) if dpi else None,
        iccprofile=profile,
        metadata=None,
    )
    return file.getvalue()
