"""Decoders for PNG, JPEG, BMP and PNM.

Pillow reads the tags. It does not decode, because it reads 48-bit files as 8-bit, holds a scan
twice in memory, and accepts a JPEG with a piece missing.
"""

import io
import os
import re
import struct
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

import cv2
import imagecodecs
import numpy as np
import simplejpeg
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin, PpmImagePlugin

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Pixels
from formwatch_drivers.images.page import Page, check_size, tagged_dpi

_SCAN_HEADER = re.compile(rb"(\xff\xda\x00(?:\x08\x01.{2}|\x0c\x03.{6}))...", re.DOTALL)
_WHOLE_SCAN = b"\\1\x00\x3f\x00"

# A file that cannot be decoded is reported once, by us. Damaged Exif does the pixels no harm.
cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
warnings.filterwarnings("ignore", module=r"PIL\.TiffImagePlugin")


def png_pages(file: BinaryIO) -> Iterator[Page]:
    header = PngImagePlugin.PngImageFile(file)
    check_size(*header.size)
    if header.n_frames > 1:
        raise ImageError("is an animated PNG; save its frames as a TIFF stack")
    tags, content = header.info, _content(file)
    if content.rfind(b"IEND") < 0:
        raise ValueError("the end is missing")
    gamma = 1 / tags["gamma"] if tags.get("gamma") else None
    yield Page(
        imagecodecs.png_decode(content),
        resolutions={"PNG": tags.get("dpi")},
        exif=_exif(tags),
        icc_profile=tags.get("icc_profile"),
        gamma="sRGB" if "srgb" in tags else gamma,
    )


def jpeg_pages(file: BinaryIO) -> Iterator[Page]:
    header = JpegImagePlugin.JpegImageFile(file)
    check_size(*header.size)
    tags, content = header.info, _content(file)
    exif = _exif(tags)
    if not tags.get("progressive"):
        # Some phones leave the parameters of a sequential scan at zero. They have one valid value.
        content = _SCAN_HEADER.sub(_WHOLE_SCAN, content)
    try:
        pixels = simplejpeg.decode_jpeg(content, "GRAY" if header.mode == "L" else "RGB")
    except ValueError as error:
        raise ImageError(f"is damaged, or an unusual JPEG ({error})") from error
    across, down = tags.get("jfif_density", (None, None))
    jfif = tagged_dpi(across, down, tags.get("jfif_unit", 0) + 1)
    in_exif = tagged_dpi(*map(exif.get, ("XResolution", "YResolution", "ResolutionUnit")))
    yield Page(
        pixels,
        resolutions={"JFIF": jfif, "Exif": in_exif},
        exif=exif,
        icc_profile=tags.get("icc_profile"),
        lossy=True,
    )


def bmp_pages(file: BinaryIO) -> Iterator[Page]:
    header = BmpImagePlugin.BmpImageFile(file)
    check_size(*header.size)
    pixels = _decode_with_opencv(file, alpha=header.mode == "RGBA")
    yield Page(pixels, resolutions={"BMP": header.info.get("dpi")})


def pnm_pages(file: BinaryIO) -> Iterator[Page]:
    header = PpmImagePlugin.PpmImageFile(file)
    check_size(*header.size)
    decoder, _, _, arguments = header.tile[0]
    white = arguments[-1] if decoder != "raw" and isinstance(arguments, tuple) else 255
    # OpenCV stretches an 8-bit text file to 255 by itself.
    usual = white in (255, 65535) or (decoder == "ppm_plain" and white < 255)
    yield Page(_decode_with_opencv(file), full_scale=None if usual else white)


def _decode_with_opencv(file: BinaryIO, alpha: bool = False) -> Pixels:
    flags = cv2.IMREAD_UNCHANGED if alpha else cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    if isinstance(file, io.BytesIO):
        pixels = cv2.imdecode(np.frombuffer(file.getvalue(), np.uint8), flags)
    else:  # `imread` needs a third of the memory. It crashes on a `str` that is not valid UTF-8.
        name: Any = os.fsencode(file.name)
        pixels = cv2.imread(name, None, flags)
    if pixels is None:
        raise ValueError("OpenCV cannot decode it")
    if pixels.ndim == 3:
        order = cv2.COLOR_BGRA2RGBA if pixels.shape[2] == 4 else cv2.COLOR_BGR2RGB
        for top in range(0, len(pixels), 256):  # OpenCV copies what it converts in place.
            cv2.cvtColor(pixels[top : top + 256], order, dst=pixels[top : top + 256])
    return np.asarray(pixels)


def _content(file: BinaryIO) -> bytes:
    file.seek(0)
    return file.read()


def _exif(tags: dict[Any, Any]) -> dict[str, Any]:
    if "exif" not in tags:
        return {}
    exif = Image.Exif()
    try:
        exif.load(tags["exif"])
        found = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    except (SyntaxError, ValueError, OSError, struct.error):
        return {}  # Editors often damage Exif, which does the pixels no harm.
    return {ExifTags.TAGS.get(code, ""): value for code, value in found.items()}
