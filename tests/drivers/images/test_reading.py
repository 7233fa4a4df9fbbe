import io
import os
import struct
import zlib

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame
from formwatch_drivers.images import (
    decode_image,
    encode_image,
    list_images,
    read_frame,
    read_image,
    write_frame,
    write_image,
)

EXTENSIONS = [".png", ".tif", ".bmp", ".pgm", ".jpg"]
TEXTURE = 0.5 + gaussian_filter(np.random.default_rng(0).normal(0, 0.25, (60, 80)), 1.5)
GREY = (255 * TEXTURE).astype(np.uint8)
DEEP = (65535 * TEXTURE).astype(np.uint16)
COLOUR = np.dstack([GREY, GREY // 2, GREY[::-1]])
DEEP_COLOUR = np.dstack([DEEP, DEEP // 2, DEEP[::-1]])
TURNED = PIL.Image.Exif()
TURNED[274] = 6


def by_tifffile(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def by_pillow(pixels, kind, **options):
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def as_8_bit_rgb(pixels):
    return np.atleast_3d(pixels / np.iinfo(pixels.dtype).max * 255)


@pytest.mark.parametrize("suite", ["pngsuite", "bmp", "exif", "libtiff"])
def test_outside_files_read_as_pillow_reads_them(outside_data, suite, capfd):
    paths = [p for p in list_images(outside_data / "formats" / suite) if "alpha" not in p.name]
    for path in paths:
        with PIL.Image.open(path) as opened:
            upright = PIL.ImageOps.exif_transpose(opened)
        deep = upright.mode.startswith("I")
        expected = np.asarray(upright, np.uint16) if deep else np.asarray(upright.convert("RGBA"))
        difference = as_8_bit_rgb(read_image(path).pixels) - as_8_bit_rgb(expected)[..., :3]
        assert abs(difference).max() <= 1, path
    assert capfd.readouterr().err == ""


def test_one_picture_in_every_kind_of_tiff_is_right_or_refused_by_name(outside_data, capfd):
    folder = outside_data / "formats" / "exampletiffs"
    truth = tifffile.imread(folder / "shapes_uncompressed.tif")
    refused = set()
    for path in set(folder.glob("shapes_*")) - {folder / "shapes_uncompressed_half.tif"}:
        try:
            image = read_image(path)
        except ImageError as error:
            assert path.name in str(error)
            refused.add(path.stem.removeprefix("shapes_"))
        else:
            error = abs(np.atleast_3d(image.pixels / image.full_scale * 255) - truth).mean()
            assert error < (5 if "palette" in path.name else 1)
            assert image.lossy == ("jpg" in path.name)
    unusual = {"hyper", "lzw_predictor3", "multi_color", "tiled_multi"}
    assert refused <= unusual
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (by_tifffile(~DEEP, photometric="miniswhite"), DEEP),
        (by_tifffile(~GREY, photometric="miniswhite"), GREY),
        (by_tifffile(DEEP, byteorder=">", bigtiff=True), DEEP),
        (by_tifffile(DEEP_COLOUR, rowsperstrip=7), DEEP_COLOUR),
        (by_tifffile(DEEP_COLOUR, tile=(32, 32), compression="zlib"), DEEP_COLOUR),
        (by_tifffile(COLOUR.transpose(2, 0, 1), photometric="rgb", planarconfig=2), COLOUR),
        (by_tifffile(GREY, extratags=[(274, "H", 1, 6)]), np.rot90(GREY, -1)),
        (by_pillow(COLOUR, "png", exif=TURNED), np.rot90(COLOUR, -1)),
    ],
    ids=["negative16", "negative8", "big", "strips", "tiles", "planar", "turned", "png"],
)
def test_awkward_layouts_come_out_right(tmp_path, content, expected):
    path = tmp_path / os.fsdecode(b"not utf-8 \xe4.tif")
    path.write_bytes(content)
    pixels = read_image(path).pixels
    assert pixels.dtype == expected.dtype
    assert np.array_equal(pixels, expected)


def test_a_large_jpeg_is_turned_upright_too(tmp_path):
    (tmp_path / "a.jpg").write_bytes(by_pillow(GREY, "jpeg", exif=TURNED, quality=100))
    assert abs(read_image(tmp_path / "a.jpg").pixels - np.rot90(GREY, -1).astype(int)).max() <= 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (by_tifffile(np.dstack([GREY] * 4), photometric="separated"), "neither grey nor RGB"),
        (by_tifffile(TEXTURE.astype(np.float32)), "floating-point"),
        (by_tifffile(GREY.astype(np.int16)), "signed"),
        (by_tifffile(np.stack([GREY, GREY])), "several pages"),
        (by_tifffile(GREY)[:-9], "truncated"),
        (b"", "empty"),
        (b"<html>", "not a PNG"),
        (b"P5 30000 30000 255\n", "limit is 320 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_correctly_is_refused(content, cause):
    with pytest.raises(ImageError, match=f"^odd.tif .*{cause}"):
        decode_image(content, "odd.tif")


@pytest.mark.parametrize(("side", "cause"), [(10_000, "truncated"), (20_000, "20000×20000")])
def test_a_small_file_that_claims_a_huge_picture_is_refused_from_its_header(side, cause, capfd):
    content = bytearray(encode_image(GREY, ".png"))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(ImageError, match=cause):
        decode_image(bytes(content), "bomb.png")
    assert capfd.readouterr().err == ""


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(ImageError, match=r"gone\.png: No such file"):
        read_frame(tmp_path / "gone.png")
    with pytest.raises(ImageError, match="is not a file"):
        read_frame(tmp_path)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_truncated_file_is_refused_without_noise(extension, capfd):
    content = encode_image(GREY, extension)
    for length in [*range(0, len(content) - 8, 37), len(content) - 8]:
        with pytest.raises(ImageError, match=r"^cut "):
            decode_image(content[:length], "cut")
    assert capfd.readouterr().err == ""


@given(st.sampled_from(EXTENSIONS), st.integers(-200, 200), st.binary(min_size=1, max_size=3))
def test_a_damaged_header_gives_a_picture_or_an_image_error(extension, at, damage):
    content = bytearray(encode_image(GREY, extension))
    content[at : at + len(damage)] = damage
    try:
        assert decode_image(bytes(content), "x").pixels.dtype in (np.uint8, np.uint16)
    except ImageError as error:
        assert "\n" not in str(error)


def test_a_faulty_colour_profile_is_passed_over_in_silence(capfd):
    content = by_pillow(GREY, "png", icc_profile=b"x" * 200)
    assert np.array_equal(decode_image(content, "x").pixels, GREY)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["png", "tiff", "bmp", "jpeg"])
@pytest.mark.parametrize(
    ("written", "read"),
    [
        ((600, 600), 600),
        ((1250, 1250), 1250),
        ((72, 72), None),
        ((96, 96), None),
        ((300, 600), None),
    ],
)
def test_resolution_is_the_files_unless_a_placeholder(kind, written, read):
    image = decode_image(by_pillow(GREY, kind, dpi=written), "x")
    assert (image.dpi, image.lossy) == (read, kind == "jpeg")


def test_resolution_in_exif_and_in_centimetres():
    exif = PIL.Image.Exif()
    exif.update({282: 400.0, 283: 400.0, 296: 2})
    assert decode_image(by_pillow(GREY, "jpeg", exif=exif), "x").dpi == 400
    metric = by_tifffile(GREY, resolution=(200, 200), resolutionunit="CENTIMETER")
    assert decode_image(metric, "x").dpi == 508


@pytest.mark.parametrize("extension", [".png", ".TIF"])
def test_pillow_reads_what_we_write(tmp_path, extension):
    write_image(tmp_path / f"a{extension}", COLOUR, dpi=600)
    with PIL.Image.open(tmp_path / f"a{extension}") as opened:
        assert np.array_equal(opened, COLOUR)
        assert opened.info["dpi"] == pytest.approx((600, 600), abs=0.02)


@pytest.mark.parametrize(("name", "pixels"), [("a.jpg", GREY), ("a.bmp", DEEP), ("no/a.png", GREY)])
def test_a_write_that_would_lose_pixels_is_refused(tmp_path, name, pixels):
    with pytest.raises(ImageError):
        write_image(tmp_path / name, pixels)


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        *((f"a{extension}", GREY) for extension in EXTENSIONS[:-1]),
        ("colour.bmp", np.dstack([GREY] * 3)),
        ("stretched.png", GREY * np.uint16(257)),
        ("stretched colour.tif", np.dstack([GREY * np.uint16(257)] * 3)),
        ("shifted.pgm", GREY * np.uint16(256)),
        ("unshifted.tif", GREY.astype(np.uint16)),
    ],
)
def test_the_same_pixels_give_the_same_frame(tmp_path, name, pixels):
    write_image(tmp_path / name, pixels)
    frame = read_frame(tmp_path / name)
    assert (frame.full_scale, frame.pixels.dtype) == (255, np.uint8)
    assert np.array_equal(frame.pixels, GREY)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_deep_pixels_keep_their_depth_shifted_or_not(tmp_path, bits):
    pixels, full_scale = DEEP >> (16 - bits), 2**bits - 1
    write_image(tmp_path / "plain.png", pixels)
    write_frame(tmp_path / "shifted.png", Frame(pixels, full_scale))
    header = f"P5\n# a comment\n80 60\n{full_scale}\n".encode()
    (tmp_path / "stated.pgm").write_bytes(header + pixels.astype(">u2").tobytes())
    for path in list_images(tmp_path):
        frame = read_frame(path)
        assert frame.full_scale == full_scale
        assert np.array_equal(frame.pixels, pixels)


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((60, 80)),
        np.random.default_rng(0).poisson(4, (60, 80)),
        TEXTURE * 40,
        (TEXTURE * 20).astype(int) << 6,
    ],
    ids=["black", "noise in 10 bits", "faint", "faint and shifted"],
)
def test_a_dark_frame_is_not_taken_for_one_of_few_bits(tmp_path, pixels):
    write_image(tmp_path / "dark.png", pixels.astype(np.uint16))
    frame = read_frame(tmp_path / "dark.png")
    assert frame.pixels.mean() / frame.full_scale < 0.025


@pytest.mark.parametrize("level", [1023, 4095, 65472, 65535])
def test_a_saturated_frame_stays_saturated(tmp_path, level):
    write_image(tmp_path / "white.png", np.full((60, 80), level, np.uint16))
    frame = read_frame(tmp_path / "white.png")
    assert (frame.pixels == frame.full_scale).all()


def test_a_jpeg_with_a_piece_missing_from_its_middle_is_refused(tmp_path, capfd):
    whole = by_pillow(GREY, "jpeg", quality=100)
    (tmp_path / "a.jpg").write_bytes(whole[:-400] + whole[-100:])
    with pytest.raises(ImageError, match=r"a\.jpg is damaged"):
        read_image(tmp_path / "a.jpg")
    assert capfd.readouterr().err == ""
