"""The header of a TIFF or BigTIFF file, and a JPEG's Exif block, which is laid out alike."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from itertools import accumulate

from formwatch_drivers.errors import ImageError
from formwatch_drivers.images.header import CM_PER_INCH, Content, Header, PlainPixels

_MAX_PAGES = 16  # A damaged file's pages may form a ring.
_MAX_VALUES = 2**17
_TYPE_CODES = {1: "B", 3: "H", 4: "I", 5: "I", 16: "Q"}
_RATIONAL = 5
_JPEG_COMPRESSIONS = (6, 7)
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2


class _Tag(IntEnum):
    IS_PREVIEW = 254
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    FILL_ORDER = 266
    STRIP_OFFSETS = 273
    ORIENTATION = 274
    SAMPLES = 277
    STRIP_BYTES = 279
    X_RESOLUTION = 282
    Y_RESOLUTION = 283
    PLANAR = 284
    RESOLUTION_UNIT = 296
    SAMPLE_FORMAT = 339


_WANTED = frozenset(_Tag)


class _Page(dict[int, tuple[int, ...]]):
    def first(self, tag: _Tag, default: int = 1) -> int:
        return self.get(tag, (default,))[0]


def tiff_header(content: Content) -> Header:
    """Describe the first page, refusing what OpenCV would misread without complaint."""
    page, *later = _pages(content)
    width, height = page[_Tag.WIDTH][0], page[_Tag.HEIGHT][0]
    bits, samples = page.first(_Tag.BITS), page.first(_Tag.SAMPLES)
    photometric = page.first(_Tag.PHOTOMETRIC)
    if page.first(_Tag.SAMPLE_FORMAT) != 1 or bits > 16:
        raise ImageError("has signed, floating-point or 32-bit pixels; save it with 8 or 16 bits")
    if samples > 4:
        raise ImageError(f"has {samples} channels; save it as grey or RGB")
    if bits > 8 and samples > 1 and (page.first(_Tag.PLANAR) == 2 or photometric != _RGB):
        raise ImageError(f"has {bits}-bit channels that are not interleaved RGB; save it as PNG")
    if any(not p.first(_Tag.IS_PREVIEW, 0) & 1 and 2 * p.first(_Tag.WIDTH) > width for p in later):
        raise ImageError("has several pages; save each as a file of its own")
    return Header(
        width,
        height,
        _dpi(page),
        lossy=page.first(_Tag.COMPRESSION) in _JPEG_COMPRESSIONS,
        inverted=bits > 8 and photometric == _WHITE_IS_ZERO,
        sideways=page.first(_Tag.ORIENTATION) > 4,
        plain=_plain_pixels(page, _byte_order(content)),
    )


def exif_dpi(exif: bytes) -> tuple[float, float] | None:
    """Give the resolution across and down, if there is one."""
    try:
        return _dpi(next(_pages(exif), _Page()))
    except (struct.error, LookupError, OverflowError):
        return None  # Editors often mangle Exif, which does the picture no harm.


def _dpi(page: _Page) -> tuple[float, float] | None:
    factor = {2: 1, 3: CM_PER_INCH}.get(page.first(_Tag.RESOLUTION_UNIT, 2))
    across = page.get(_Tag.X_RESOLUTION, ())
    down = page.get(_Tag.Y_RESOLUTION, across)
    if not factor or len(across) != 2 or len(down) != 2 or 0 in across + down:
        return None
    return factor * across[0] / across[1], factor * down[0] / down[1]


def _plain_pixels(page: _Page, order: str) -> PlainPixels | None:
    bits, samples = page.first(_Tag.BITS), page.first(_Tag.SAMPLES)
    height, width = page.first(_Tag.HEIGHT), page.first(_Tag.WIDTH)
    offsets, sizes = page.get(_Tag.STRIP_OFFSETS), page.get(_Tag.STRIP_BYTES, ())
    usual = _Tag.COMPRESSION, _Tag.FILL_ORDER, _Tag.ORIENTATION, _Tag.PLANAR
    if (
        offsets
        and bits in (8, 16)
        and (samples, page.first(_Tag.PHOTOMETRIC)) in ((1, _BLACK_IS_ZERO), (3, _RGB))
        and all(page.first(tag) == 1 for tag in usual)
        and offsets == tuple(accumulate(sizes[:-1], initial=offsets[0]))
        and 8 * sum(sizes) == height * width * samples * bits
    ):
        shape = (height, width) if samples == 1 else (height, width, samples)
        return PlainPixels(offsets[0], shape, f"{order}u{bits // 8}", sum(sizes))
    return None


def _byte_order(content: Content) -> str:
    return "<" if content[:2] == b"II" else ">"


def _pages(content: Content) -> Iterator[_Page]:
    order = _byte_order(content)

    def read(code: str, at: int) -> tuple[int, ...]:
        return struct.unpack_from(order + code, content, at)

    big = read("H", 2) == (43,)
    count_code, count_size, word, word_size = ("Q", 8, "Q", 8) if big else ("H", 2, "I", 4)
    link = word_size
    for _ in range(_MAX_PAGES):
        (start,) = read(word, link)
        if not start:
            return
        first, entry_size = start + count_size, 4 + 2 * word_size
        link = first + entry_size * min(read(count_code, start)[0], 4096)
        page = _Page()
        for entry in range(first, link, entry_size):
            tag, kind, count, elsewhere = read("HH" + 2 * word, entry)
            if tag in _WANTED and tag not in page and kind in _TYPE_CODES:
                values = f"{2 if kind == _RATIONAL else min(count, _MAX_VALUES)}{_TYPE_CODES[kind]}"
                inline = struct.calcsize(order + values) <= word_size
                page[tag] = read(values, entry + 4 + word_size if inline else elsewhere)
        yield page
