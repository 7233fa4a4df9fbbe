"""The tags of a TIFF or BigTIFF file, and of a JPEG's Exif block, which is laid out alike."""

import struct
from collections.abc import Iterator
from enum import IntEnum
from mmap import mmap

_MOST_PAGES = 16  # A damaged file's pages may form a ring.
_MOST_TAGS = 4096
_TYPE_CODES = {1: "B", 3: "H", 4: "I", 5: "II", 16: "Q"}


class Tag(IntEnum):
    IS_PREVIEW = 254
    WIDTH = 256
    HEIGHT = 257
    BITS = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    SAMPLES = 277
    X_RESOLUTION = 282
    Y_RESOLUTION = 283
    PLANAR = 284
    RESOLUTION_UNIT = 296
    SAMPLE_FORMAT = 339


_WANTED = frozenset(Tag)


def read_pages(content: bytes | mmap) -> Iterator[dict[int, float]]:
    """Give the first value of each `Tag`, page by page. Damage raises `struct.error`."""
    order = "<" if content[:2] == b"II" else ">"

    def read(code: str, at: int) -> tuple[int, ...]:
        return struct.unpack_from(order + code, content, at)

    big = read("H", 2) == (43,)
    count_code, count_size, word, word_size = ("Q", 8, "Q", 8) if big else ("H", 2, "I", 4)
    link = word_size
    for _ in range(_MOST_PAGES):
        (page,) = read(word, link)
        if not page:
            return
        first, entry_size = page + count_size, 4 + 2 * word_size
        link = first + entry_size * min(read(count_code, page)[0], _MOST_TAGS)
        tags: dict[int, float] = {}
        for entry in range(first, link, entry_size):
            tag, kind, count, elsewhere = read("HH" + 2 * word, entry)
            if tag in _WANTED and (code := _TYPE_CODES.get(kind)):
                inline = count * struct.calcsize(order + code) <= word_size
                value, *divisor = read(code, entry + 4 + word_size if inline else elsewhere)
                tags[tag] = value / (divisor[0] or 1) if divisor else value
        yield tags
