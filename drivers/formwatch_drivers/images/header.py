"""What a file says about itself, read before any pixel is decoded.

OpenCV tells neither size nor resolution beforehand. Pillow does, but cannot open 10- to 14-bit
TIFFs, warns about damaged files, and takes longer over a header than OpenCV over a small frame.
"""

import re
import struct
import zlib
from dataclasses import dataclass
from mmap import mmap

from formwatch_drivers.errors import ImageError
from formwatch_drivers.images.tiff import Tag, read_pages

Content = bytes | mmap

_INCHES_PER_M = 1 / 0.0254
_CM_PER_INCH = 2.54
_PNM_GAP = rb"(?:\s|#[^\r\n]*+)++"
_PNM = re.compile(rb"P(?:[14]%b(\d+)%b(\d+)|[2356]%b(\d+)%b(\d+)%b(\d+))\s" % ((_PNM_GAP,) * 5))
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TIFF_JPEG_COMPRESSIONS = (6, 7)


@dataclass(frozen=True, slots=True)
class Header:
    width: int
    height: int
    dpi: tuple[float, float] | None = None
    """Across and down."""
    lossy: bool = False
    inverted: bool = False
    """Whether the decoder will hand over a negative."""
    full_scale: int | None = None
    """The value of white, if the file states an unusual one."""


def read_header(content: Content) -> Header:
    """Raise `ImageError`, without the file's name, for what cannot be decoded correctly."""
    start = content[:4]
    try:
        if start == b"\x89PNG":
            return _png(content)
        if start in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
            return _tiff(content)
        if start[:2] == b"\xff\xd8":
            return _jpeg(content)
        if start[:2] == b"BM":
            return _bmp(content)
        if match := _PNM.match(content[:4096]):
            return _pnm(match)
    except (struct.error, LookupError, ValueError, OverflowError) as error:
        raise ImageError("is truncated or damaged") from error
    raise ImageError("is not a PNG, TIFF, BMP, JPEG or PGM image" if start else "is empty")


def _png(content: Content) -> Header:
    width, height = struct.unpack_from(">II", content, 16)
    dpi, at, kind = None, 8, b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", content, at)
        end = at + 8 + length
        # libpng would notice too, but says so on standard error.
        if struct.unpack_from(">I", content, end)[0] != zlib.crc32(content[at + 4 : end]):
            raise ValueError("wrong checksum")
        if kind == b"pHYs":
            across, down, in_metres = struct.unpack_from(">II?", content, at + 8)
            dpi = (across / _INCHES_PER_M, down / _INCHES_PER_M) if in_metres else None
        at = end + 4
    return Header(width, height, dpi)


def _jpeg(content: Content) -> Header:
    size, dpi, at, marker = (0, 0), None, 2, 0
    while marker != 0xDA:  # start of scan
        while content[at + 1] == 0xFF:  # padding
            at += 1
        marker, length = struct.unpack_from(">xBH", content, at)
        body = content[at + 4 : at + 2 + length]
        if marker in _JPEG_FRAME_MARKERS:
            size = struct.unpack_from(">HH", body, 1)
        elif body.startswith(b"JFIF\0"):
            unit, across, down = struct.unpack_from(">BHH", body, 7)
            factor = _CM_PER_INCH if unit == 2 else 1
            dpi = (across * factor, down * factor) if unit else dpi
        elif body.startswith(b"Exif\0\0"):
            dpi = _exif_dpi(body[6:]) or dpi
        at += 2 + length
    if content.rfind(b"\xff\xd9", at) < 0:
        raise ValueError("no end of image")
    return Header(size[1], size[0], dpi, lossy=True)


def _exif_dpi(exif: bytes) -> tuple[float, float] | None:
    try:
        return _tagged_dpi(next(read_pages(exif)))
    except (struct.error, LookupError, StopIteration, OverflowError):
        return None  # Editors often mangle Exif, which does the picture no harm.


def _bmp(content: Content) -> Header:
    if content[14] == 12:  # the OS/2 header
        return Header(*struct.unpack_from("<HH", content, 18))
    width, height, across, down = struct.unpack_from("<ii12xii", content, 18)
    return Header(width, abs(height), (across / _INCHES_PER_M, down / _INCHES_PER_M))


def _pnm(match: re.Match[bytes]) -> Header:
    width, height, *rest = (int(number) for number in match.groups() if number)
    white = rest[0] if rest else 255
    stretched = white < 255 and match[0][1:2] in b"23"  # as OpenCV does with 8-bit text files
    return Header(width, height, full_scale=None if stretched or white in (255, 65535) else white)


def _tiff(content: Content) -> Header:
    pages = read_pages(content)
    tags = next(pages, {})
    width, height = int(tags[Tag.WIDTH]), int(tags[Tag.HEIGHT])
    bits, photometric = tags.get(Tag.BITS, 1), tags.get(Tag.PHOTOMETRIC, 1)
    if tags.get(Tag.SAMPLE_FORMAT, 1) != 1 or bits > 16:
        raise ImageError("has signed, floating-point or 32-bit pixels; save it with 8 or 16 bits")
    if tags.get(Tag.SAMPLES, 1) > 4:
        raise ImageError(f"has {tags[Tag.SAMPLES]} channels; save it as grey or RGB")
    # OpenCV returns nonsense for these, without complaint.
    if (
        bits > 8
        and tags.get(Tag.SAMPLES, 1) > 1
        and (tags.get(Tag.PLANAR) == 2 or photometric != 2)
    ):
        raise ImageError(f"has {bits}-bit channels that are not interleaved RGB; save it as PNG")
    if any(not page.get(Tag.IS_PREVIEW) and page[Tag.WIDTH] * 2 > width for page in pages):
        raise ImageError("has several pages; save each as a file of its own")
    return Header(
        width,
        height,
        _tagged_dpi(tags),
        lossy=tags.get(Tag.COMPRESSION) in _TIFF_JPEG_COMPRESSIONS,
        inverted=bits > 8 and photometric == 0,
    )


def _tagged_dpi(tags: dict[int, float]) -> tuple[float, float] | None:
    unit = tags.get(Tag.RESOLUTION_UNIT, 2)
    if unit not in (2, 3) or Tag.X_RESOLUTION not in tags:
        return None
    factor = _CM_PER_INCH if unit == 3 else 1
    across = tags[Tag.X_RESOLUTION]
    return across * factor, tags.get(Tag.Y_RESOLUTION, across) * factor
