"""The decoder for TIFF and BigTIFF, with ImageJ's and OME's stacks and calibration."""

import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

import cv2
import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Pixels
from formwatch_drivers.images.page import Dpi, Page, check_size, tagged_dpi

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)
_UNITS_PER_INCH = {"inch": 1, "in": 1, "m": 0.0254, "cm": 2.54, "mm": 25.4, "nm": 25.4e6}
_UNITS_PER_INCH |= dict.fromkeys(("um", "µm", "\\u00b5m", "micron", "microns"), 25_400)
_MAX_THUMBNAIL_SIDE = 256


def tiff_pages(file: BinaryIO) -> Iterator[Page]:
    """Yield every page but thumbnails and masks."""
    with TiffFile(file, name="image") as tiff:
        pages = _full_pages(tiff)
        count = _contiguous_count(tiff) if len(pages) == 1 else len(pages)
        ome = _ome_pixels(tiff)
        for index in range(count):
            page = pages[min(index, len(pages) - 1)]
            _check_kind(page)
            if count > len(pages) and not page.is_final:
                raise ValueError("pages are missing")
            if count > len(pages):
                start = page.dataoffsets[0] + index * page.nbytes
                dtype = np.dtype(page.dtype).newbyteorder(tiff.byteorder)
                stored = tiff.filehandle.read_array(dtype, page.size, start).reshape(page.shape)
            elif count == 1 and _suits_libtiff(page):
                file.seek(0)
                stored = imagecodecs.tiff_decode(file.read()).reshape(page.shape)
            else:
                stored = page.asarray()
            number = index + 1 if count > 1 else None
            yield _described(_colours(stored, page, tiff.is_imagej), number, page, ome)
        if count == len(pages) and not _ends_properly(tiff):
            raise ImageError(f"is truncated or damaged after page {count}")


def _full_pages(tiff: TiffFile) -> list[TiffPage]:
    found = [each.aspage() for page in tiff.pages for each in (page, *(page.pages or ()))]
    found = [page for page in found if not page.is_reduced and not page.is_mask] or found[:1]
    largest = max(found, key=lambda page: page.imagewidth)
    return [page for page in found if not _is_thumbnail(page, largest)]


def _is_thumbnail(page: TiffPage, largest: TiffPage) -> bool:
    """Recognise a thumbnail that is not marked as one: the same shape, and much smaller."""
    scale = page.imagewidth / largest.imagewidth
    small = max(page.imagewidth, page.imagelength) <= _MAX_THUMBNAIL_SIDE
    same_shape = abs(page.imagelength - scale * largest.imagelength) <= 2
    return same_shape and scale <= (0.5 if small else 0.25)


def _contiguous_count(tiff: TiffFile) -> int:
    """Count the pages of a stack that has one header, as ImageJ writes large ones."""
    if tiff.is_imagej:
        return max(1, int((tiff.imagej_metadata or {}).get("images", 1)))
    if "truncated" in tiff.pages.first.description or tiff.is_stk:
        return tiff.series[0].size // tiff.pages.first.size
    return 1


def _suits_libtiff(page: TiffPage) -> bool:
    """libtiff decodes LZW, the usual compression of scanners, twice as fast as tifffile."""
    plain = page.treeindex == (0,) and page.bitspersample in (8, 16) and not page.is_tiled
    return plain and page.compression == COMPRESSION.LZW


def _ends_properly(tiff: TiffFile) -> bool:
    """tifffile stops without an error at a link to a page that is cut off."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    link = tiff.filehandle.read(tiff.tiff.offsetsize)
    return not struct.unpack(tiff.tiff.offsetformat, link)[0]


def _check_kind(page: TiffPage) -> None:
    check_size(page.imagewidth, page.imagelength)
    check_size(page.tilewidth or 1, page.tilelength or 1)
    if page.sampleformat != 1 or page.dtype is None or page.dtype.itemsize > 2:
        raise ImageError("has signed, floating-point or 32-bit pixels; save it with 8 or 16 bits")
    rgb = page.photometric == PHOTOMETRIC.RGB or (
        page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG
    )
    channels = (3, 4) if rgb else (1, 2) if page.photometric in _GREY else ()
    if page.samplesperpixel not in channels or page.imagedepth != 1:
        raise ImageError("has channels that are neither grey nor RGB; save it as grey or RGB")
    # tifffile would fill a missing strip or tile with zeros.
    parts = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    size = page.parent.filehandle.size
    if not all(0 < start < start + length <= size for start, length in parts) or (
        len(parts) < np.prod(page.chunked) and not page.is_contiguous
    ):
        raise ValueError("data is missing")


def _colours(stored: Any, page: TiffPage, imagej: bool) -> Pixels:
    """Return grey or RGB with black at zero, and the alpha channel if there is one."""
    pixels = np.moveaxis(stored, 0, -1) if page.axes.startswith("S") else stored
    pixels = np.atleast_3d(pixels.view(np.uint8) if pixels.dtype == bool else pixels)
    if page.extrasamples == (EXTRASAMPLE.UNSPECIFIED,):
        pixels = pixels[..., :-1]
    if page.photometric == PHOTOMETRIC.PALETTE:
        palette = np.asarray(page.colormap).T
        palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
        # ImageJ stores a display table as a palette. Unlike a real palette, it changes gradually.
        if not imagej or np.median(np.abs(np.diff(palette.astype(int), axis=0)).max(axis=1)) > 12:
            return np.asarray(palette[pixels[..., 0]])
    if page.bitspersample < 8:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / (2**page.bitspersample - 1))
        pixels = np.atleast_3d(pixels)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels[..., 0] ^= 2 ** max(page.bitspersample, 8) - 1
    return np.asarray(pixels)


def _described(pixels: Pixels, number: int | None, page: TiffPage, ome: dict[str, Any]) -> Page:
    tag = page.tags.valueof
    across, down = (_ratio(tag(name)) for name in ("XResolution", "YResolution"))
    exif = dict(tag("ExifTag") or {}, Orientation=tag("Orientation"))
    exif["Gamma"] = _ratio(exif.get("Gamma"))
    packed = pixels.itemsize == 2 and page.bitspersample < 16
    # Many programs put the brightest pixel in MaxSampleValue, so only a sensor's range counts.
    ranges = {2**bits - 1: bits for bits in (8, 10, 12, 14)}
    bits = ome.get("SignificantBits") or ranges.get(np.max(tag("MaxSampleValue", 0)))
    return Page(
        pixels,
        number,
        resolutions={"TIFF": tagged_dpi(across, down, tag("ResolutionUnit"))},
        calibration_dpi=_calibration(page, across, down, ome),
        exif=exif,
        icc_profile=page.iccprofile,
        full_scale=2**page.bitspersample - 1 if packed else None,
        bit_depth=bits if bits in ranges.values() else None,
        lossy=page.compression in _JPEG,
    )


def _calibration(
    page: TiffPage, across: float | None, down: float | None, ome: dict[str, Any]
) -> Dpi | None:
    if size := ome.get("PhysicalSizeX"):
        unit = ome.get("PhysicalSizeXUnit", "µm")
        across, down = 1 / size, 1 / ome.get("PhysicalSizeY", size)
    else:
        unit = (page.parent.imagej_metadata or {}).get("unit")
    factor = _UNITS_PER_INCH.get(str(unit).lower())
    # One pixel per unit is what these programs write until a scale is set.
    return (factor * across, factor * down) if factor and across and down and across != 1 else None


def _ome_pixels(tiff: TiffFile) -> dict[str, Any]:
    if not tiff.ome_metadata:
        return {}
    image = tifffile.xml2dict(tiff.ome_metadata)["OME"].get("Image", {})
    return dict((image[0] if isinstance(image, list) else image).get("Pixels", {}))


def _ratio(value: Any) -> float | None:
    return value[0] / value[1] if isinstance(value, tuple) and value[1] else None
