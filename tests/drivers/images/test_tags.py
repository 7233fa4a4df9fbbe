"""Gamma, resolution, pages, transparency and bit depth, in files that other libraries wrote."""

import struct

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageCms
import pytest
import tifffile
from PIL.PngImagePlugin import PngInfo

from formwatch_drivers.errors import ImageError
from formwatch_drivers.images import (
    common_bit_depth,
    decode_image,
    decode_pages,
    encode_image,
    read_image,
    read_pages,
    write_image,
)
from tests.drivers.images.test_reading import COLOUR, DEEP, GREY, TEXTURE, by_pillow, by_tifffile

SRGB = PIL.ImageCms.ImageCmsProfile(PIL.ImageCms.createProfile("sRGB")).tobytes()
SCANNED = {"dpi": (300, 300)}


def chunk(kind, data):
    tags = PngInfo()
    tags.add(kind, data)
    return tags


def exif(dpi=None, **camera):
    tags = PIL.Image.Exif()
    if dpi:
        tags.update({282: dpi, 283: dpi, 296: 2})
    codes = {"ColorSpace": 0xA001, "FNumber": 0x829D}
    tags.get_ifd(0x8769).update({codes[name]: value for name, value in camera.items()})
    return tags


def calibrated(per_unit, unit):
    return by_tifffile(GREY, imagej=True, resolution=(per_unit,) * 2, metadata={"unit": unit})


def cases(name, *rows):
    return pytest.mark.parametrize(name, rows, ids=range(len(rows)))


@cases(
    "content, gamma, source",
    (by_pillow(GREY, "png"), 1, "assumed"),
    (by_pillow(GREY, "bmp"), 1, "assumed"),
    (by_pillow(GREY, "png", **SCANNED), "sRGB", "assumed"),
    (by_pillow(DEEP, "png", **SCANNED), 1, "assumed"),
    (calibrated(5, "mm"), 1, "assumed"),
    (calibrated(300 / 25.4, "mm"), "sRGB", "assumed"),
    (by_pillow(GREY, "png", pnginfo=chunk(b"gAMA", struct.pack(">I", 45455))), 2.2, "file"),
    (
        by_pillow(GREY, "png", pnginfo=chunk(b"gAMA", struct.pack(">I", 10**5)), **SCANNED),
        1,
        "file",
    ),
    (by_pillow(DEEP, "png", pnginfo=chunk(b"sRGB", b"\0")), "sRGB", "file"),
    (by_pillow(COLOUR, "jpeg", exif=exif(ColorSpace=1)), "sRGB", "file"),
    (by_pillow(COLOUR, "jpeg", icc_profile=SRGB), "sRGB", "file"),
    (by_tifffile(GREY, iccprofile=imagecodecs.cms_profile("gray", gamma=1.8)), 1.8, "file"),
    (by_tifffile(COLOUR, iccprofile=imagecodecs.cms_profile("adobergb")), 2.2, "file"),
)
def test_gamma_follows_the_tag_or_else_the_kind_of_file(content, gamma, source):
    image = decode_image(content, "x")
    assert (image.gamma, image.gamma_source) == (gamma, source)
    assert decode_image(content, "x", gamma=1.5).gamma == 1.5


@pytest.mark.parametrize("extension", [".png", ".tif"])
@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
@pytest.mark.parametrize("gamma", [1, 2.2, "sRGB"])
def test_the_gamma_that_we_write_is_read_back(extension, pixels, gamma):
    assert decode_image(encode_image(pixels, extension, 600, gamma), "x").gamma == gamma


def test_a_frame_is_in_light():
    ramp = np.array([[0, 10, 128, 188, 255]], np.uint8)
    frame = decode_image(by_pillow(ramp, "png", **SCANNED), "x").to_frame()
    published = [0, 0.003035, 0.215861, 0.502886, 1]
    assert frame.pixels[0] / frame.full_scale == pytest.approx(published, abs=1e-5)
    assert frame.gamma == "sRGB"


@cases(
    "content, expected",
    (by_pillow(GREY, "jpeg", exif=exif(72), **SCANNED), 300),
    (by_pillow(GREY, "jpeg", exif=exif(600), dpi=(96, 96)), 600),
    (calibrated(20, "mm"), 508),
    (calibrated(0.05, "um"), 1270),
    (by_tifffile(GREY, ome=True, metadata={"PhysicalSizeX": 50, "PhysicalSizeY": 50}), 508),
    (by_pillow(GREY, "jpeg", exif=exif(600), **SCANNED), "300 dpi (JFIF) and 600 dpi (Exif)"),
    (by_pillow(GREY, "jpeg", exif=exif(350, FNumber=5.6), dpi=(350, 350)), "photo camera"),
    (by_tifffile(GREY, resolution=(10, 10), resolutionunit=3), "25.4 dpi is a placeholder"),
    (by_tifffile(GREY, resolution=(28.35, 28.35), resolutionunit=3), "72 dpi is a placeholder"),
    (by_tifffile(GREY, resolution=(28, 28), resolutionunit=3), "placeholder"),
    (by_tifffile(GREY, resolution=(300, 600)), "not square"),
    (calibrated(1, "um"), "does not state"),
)
def test_a_resolution_is_trusted_or_the_reason_is_given(content, expected):
    image = decode_image(content, "x")
    if isinstance(expected, str):
        assert image.dpi is None
        assert expected in image.dpi_problem
    else:
        assert image.dpi == expected


@cases(
    "options",
    {},
    {"compression": "lzw"},
    {"truncate": True},
    {"imagej": True},
    {"imagej": True, "truncate": True, "byteorder": ">"},
    {"ome": True, "tile": (48, 48)},
)
def test_every_page_of_a_stack_is_read_or_its_loss_is_reported(options):
    stack = np.stack([DEEP, DEEP[::-1], DEEP // 2, DEEP[:, ::-1], DEEP // 3])
    content = by_tifffile(stack, **options)
    pages = list(decode_pages(content, "x"))
    assert [image.page for image in pages] == [1, 2, 3, 4, 5]
    assert np.array_equal([image.pixels for image in pages], stack)
    for share in 0.3, 0.5, 0.7, 0.9:
        with pytest.raises(ImageError, match="truncated"):
            list(decode_pages(content[: int(share * len(content))], "x"))


@cases("options", {"subfiletype": 1}, {"subfiletype": 1, "subifds": 1}, {})
def test_a_thumbnail_is_not_the_image(tmp_path, options):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[::4, ::4], metadata=None, **options)
        tiff.write(GREY, metadata=None)
    assert np.array_equal(read_image(tmp_path / "a.tif").pixels, GREY)


def test_an_imagej_display_table_leaves_the_values_alone():
    ramp = np.arange(256)
    hot = (np.clip([3 * ramp, 3 * ramp - 255, 3 * ramp - 510], 0, 255) * 257).astype(np.uint16)
    assert np.array_equal(decode_image(by_tifffile(GREY, imagej=True, colormap=hot), "x"), GREY)


@pytest.mark.parametrize("kind", ["png", "tiff"])
@pytest.mark.parametrize("pixels", [GREY, COLOUR], ids=["grey", "colour"])
def test_transparent_parts_are_marked_and_the_colours_are_kept(kind, pixels):
    alpha = np.full_like(GREY, 255)
    assert decode_image(by_pillow(np.dstack([pixels, alpha]), kind), "x").opaque is None
    alpha[10:20, 30:50] = 0
    image = decode_image(by_pillow(np.dstack([pixels, alpha]), kind), "x")
    assert np.array_equal(image.opaque, alpha > 0)
    assert np.array_equal(image.pixels, pixels)


def test_a_jpeg_with_zeroed_scan_parameters_is_read():
    content = by_pillow(COLOUR, "jpeg")
    end = content.index(b"\xff\xda") + 14
    zeroed = content[: end - 3] + bytes(3) + content[end:]
    assert np.array_equal(decode_image(zeroed, "x"), decode_image(content, "x"))


@pytest.mark.parametrize("bit_depth", [None, 10, 12])
def test_ten_bits_padded_to_twelve_keep_their_brightness(bit_depth):
    frame = decode_image(by_tifffile(DEEP >> 6 << 2), "x", bit_depth=bit_depth).to_frame()
    assert frame.pixels.mean() / frame.full_scale == pytest.approx(TEXTURE.mean(), abs=0.002)


def test_the_bit_depth_comes_from_the_option_or_a_tag_before_the_pixels():
    dim = DEEP >> 7
    tagged = by_tifffile(dim, extratags=[(281, "H", 1, 4095)])
    for content, option, bits, source in [
        (by_tifffile(dim), None, 10, "assumed"),
        (tagged, None, 12, "file"),
        (by_tifffile(dim, ome=True, metadata={"SignificantBits": 12}), None, 12, "file"),
        (tagged, 14, 14, "option"),
    ]:
        image = decode_image(content, "x", bit_depth=option)
        assert (image.to_frame().full_scale, image.bit_depth_source) == (2**bits - 1, source)
    with pytest.raises(ImageError, match="which 8 bits cannot hold"):
        decode_image(tagged, "x", bit_depth=8)


def test_dim_frames_of_one_camera_share_one_bit_depth(tmp_path):
    paths = [tmp_path / f"{level}.png" for level in (900, 1000, 1100)]
    for path in paths:
        write_image(path, (TEXTURE / TEXTURE.max() * int(path.stem)).astype(np.uint16))
    bits = common_bit_depth(paths)
    assert [next(read_pages(path, reference_bit_depth=bits)).bits for path in paths] == [12] * 3
