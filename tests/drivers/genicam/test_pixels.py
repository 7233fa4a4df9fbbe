import numpy as np
import pytest
from harvesters.util.pfnc import Dictionary
from hypothesis import given
from hypothesis import strategies as st

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.pixels import FORMATS, Layout, decode


def pack_row(row, name):
    """The Pixel Format Naming Convention, one pixel at a time."""
    bits = int(name.removeprefix("Mono").rstrip("pPacked"))
    if name.endswith("Packed"):
        low = bits - 8
        return b"".join(
            bytes([a >> low, a % 2**low + 16 * (b % 2**low), b >> low])
            for a, b in zip(row[::2], row[1::2], strict=True)
        )
    step = bits if name.endswith("p") or bits == 8 else 16
    stream = sum(value << step * place for place, value in enumerate(row))
    return stream.to_bytes(len(row) * step // 8, "little")


@pytest.mark.parametrize("name", FORMATS)
@given(
    groups=st.integers(1, 5),
    height=st.integers(1, 4),
    padding=st.integers(0, 7),
    offset=st.integers(0, 3),
    seed=st.integers(0, 999),
)
def test_every_format_comes_out_right_with_any_padding(name, groups, height, padding, offset, seed):
    top = FORMATS[name].full_scale
    picture = np.random.default_rng(seed).integers(0, top, (height, 4 * groups), endpoint=True)
    raw = b"\xff" * offset + (b"\xff" * padding).join(pack_row(r, name) for r in picture.tolist())
    layout = Layout(name, 4 * groups, height, padding, offset)
    assert layout.end_bytes == len(raw)
    pixels = decode(raw, layout)
    assert pixels.dtype == (np.uint8 if top == 255 else np.uint16)
    np.testing.assert_array_equal(pixels, picture)


@pytest.mark.parametrize("name", ["Mono10p", "Mono12p", "Mono12Packed"])
def test_agrees_with_harvesters_where_harvesters_is_right(name):
    layout = Layout(name, 16, 3)
    raw = np.random.default_rng(0).integers(0, 256, layout.end_bytes, np.uint8)
    expected = Dictionary.get_proxy(symbolic=name).expand(raw)
    np.testing.assert_array_equal(decode(raw.tobytes(), layout).ravel(), expected)


def test_big_endian_pixels():
    assert decode(b"\x03\xff\x00\x01", Layout("Mono10", 2, 1, big_endian=True)).tolist() == [
        [1023, 1]
    ]


def test_what_cannot_be_read_is_refused_by_name():
    with pytest.raises(CameraError, match=r"sends BayerRG8.*Mono8"):
        Layout("BayerRG8", 8, 8)
    with pytest.raises(CameraError, match="Mono10p needs a width that is a multiple of 4, not 6"):
        Layout("Mono10p", 6, 8)
    with pytest.raises(CameraError, match="Mono10 pixels are above 1023"):
        decode((1023 << 6).to_bytes(2, "little"), Layout("Mono10", 1, 1))
