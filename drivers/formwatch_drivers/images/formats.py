"""Reading the header of each format, before any pixel is decoded.

OpenCV tells neither size nor resolution beforehand. Pillow does, but cannot open 10- to 14-bit
TIFFs, warns about damaged files, and takes longer over a header than OpenCV over a small frame.
"""

import re
import struct
import zlib

import simplejpeg

from formwatch_drivers.errors import ImageError
from formwatch_drivers.images.header import CM_PER_INCH, Content, Header
from formwatch_drivers.images.tiff import exif_dpi, tiff_header

_INCHES_PER_M = 100 / CM_PER_INCH
_PNM_GAP = rb"(?:\s|#[^\r\n]*+)++"
_PNM = re.compile(rb"P(?:[14]%b(\d+)%b(\d+)|[2356]%b(\d+)%b(\d+)%b(\d+))\s" % ((_PNM_GAP,) * 5))
_PNG_START, _PNG_BITS_AT = b"\x89PNG", 24
_DEFLATE_AT_BEST = 1032  # to one
_JPEG_START = b"\xff\xd8"
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def read_header(content: Content) -> Header:
    """Raise `ImageError`, without the file's name, for what cannot be decoded correctly."""
    start = content[:4]
    try:
        if start == _PNG_START:
            return _png(content)
        if start in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
            return tiff_header(content)
        if start[:2] == _JPEG_START:
            return _jpeg(content)
        if start[:2] == b"BM":
            return _bmp(content)
        if match := _PNM.match(content[:4096]):
            return _pnm(match)
    except (struct.error, LookupError, ValueError, OverflowError) as error:
        raise ImageError("is truncated or damaged") from error
    raise ImageError("is not a PNG, TIFF, BMP, JPEG or PGM image" if start else "is empty")


def check_data(content: Content, header: Header) -> None:
    """Refuse a file whose header is sound, but whose data cannot make the picture."""
    if content[:4] == _PNG_START:
        least_bytes = header.width * header.height * content[_PNG_BITS_AT] // 8
        if least_bytes > _DEFLATE_AT_BEST * len(content):
            raise ImageError("is truncated or damaged")
    elif content[:2] == _JPEG_START:
        try:  # OpenCV would make up what is missing. An eighth of the size still reads every byte.
            simplejpeg.decode_jpeg(content, "GRAY", min_height=1, min_factor=8, strict=True)
        except ValueError as error:
            raise ImageError(f"is damaged, or an unusual JPEG ({error})") from error


def _png(content: Content) -> Header:
    width, height = struct.unpack_from(">II", content, 16)
    dpi, profile, at, kind = None, None, 8, b""
    while kind != b"IEND":
        length, kind = struct.unpack_from(">I4s", content, at)
        end = at + 8 + length
        # libpng would notice too, but says so on standard error.
        if struct.unpack_from(">I", content, end)[0] != zlib.crc32(content[at + 4 : end]):
            raise ValueError("wrong checksum")
        if kind == b"pHYs":
            across, down, in_metres = struct.unpack_from(">II?", content, at + 8)
            dpi = (across / _INCHES_PER_M, down / _INCHES_PER_M) if in_metres else None
        elif kind == b"iCCP":
            profile = slice(at, end + 4)
        at = end + 4
    return Header(width, height, dpi, noisy_part=profile)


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
            factor = CM_PER_INCH if unit == 2 else 1
            dpi = (across * factor, down * factor) if unit else dpi
        elif body.startswith(b"Exif\0\0"):
            dpi = exif_dpi(body[6:]) or dpi
        at += 2 + length
    if content.rfind(b"\xff\xd9", at) < 0:
        raise ValueError("no end of image")
    return Header(size[1], size[0], dpi, lossy=True)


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
