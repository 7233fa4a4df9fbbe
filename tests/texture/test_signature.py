import os
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest
import pywt
from hypothesis import assume, given
from hypothesis import strategies as st

import formwatch
from formwatch.errors import FormwatchError
from formwatch.texture.signature import difference_deviations, measure, signature
from formwatch_drivers.images import list_images, read_frame

seeds = st.integers(0, 2**32 - 1)


def reference(image, wavelet="db4", levels=5):
    with warnings.catch_warnings(action="ignore"):  # It warns when the filter outgrows the picture.
        coarse, *details = pywt.wavedec2(np.asarray(image, float), wavelet, "periodization", levels)
    bands = [band for level in reversed(details) for band in level]
    return np.array([band.std(ddof=1) for band in (*bands, coarse)])


def assert_matches(image, wavelet="db4", levels=5):
    # Where a band is empty, both sides give their own float64 rounding.
    nothing = 1e-7 * np.ptp(np.asarray(image, float))
    expected = reference(image, wavelet, levels)
    np.testing.assert_allclose(signature(image, wavelet, levels), expected, 1e-4, nothing)


def noise(shape=(96, 128), dtype=np.uint8, seed=0):
    top = 65535 if dtype == np.uint16 else 127
    return np.random.default_rng(seed).uniform(0, top, shape).astype(dtype)


def grid(shape):
    return np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in shape), indexing="ij")


def sheet(shape=(192, 256), seed=0):
    """Look-through around 1, as white noise."""
    rng = np.random.default_rng(seed)
    return 1 + 0.04 * rng.standard_normal(shape)


def expose(look_through, light, black=0):
    return np.rint(look_through * light + black).astype(np.uint16)


@given(st.integers(1, 90), st.integers(1, 90), st.integers(1, 6), seeds, st.data())
def test_any_size_and_type_matches_pywavelets(height, width, levels, seed, data):
    assume(max(height, width) > 2**levels)
    dtype = data.draw(st.sampled_from([np.uint8, np.uint16, np.float32, np.float64]))
    assert_matches(noise((height, width), dtype, seed), levels=levels)


def test_every_small_size_matches_pywavelets():
    for height in range(1, 20):
        for width in range(3, 20):
            assert_matches(noise((height, width)), levels=1)


# Wavelets of one length share their compiled code; the others' steps are tested in test_lifting.
@pytest.mark.parametrize(
    "wavelet", ["haar", "db2", "db3", "coif1", "sym4", "db5", "bior4.4", "db6", "sym8"]
)
def test_other_wavelets_match_pywavelets(wavelet):
    for shape, levels in [((576, 768), 5), ((201, 333), 4), ((300, 5), 2), ((7, 1301), 3)]:
        assert_matches(noise(shape, np.float32), wavelet, levels)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int16, ">u2", np.int64, np.float16])
def test_other_kinds_of_number_match_pywavelets(dtype):
    assert_matches((noise() // 64 if dtype is bool else noise()).astype(dtype))


def test_views_lists_and_read_only_arrays_are_pictures_too():
    image = noise((150, 170))
    image.setflags(write=False)
    for view in image, image.T, image[::-1, ::2], image[7:90, 11:133], image.tolist():
        assert_matches(view)
    assert formwatch.signature is signature


def hard_pictures():
    y, x = grid((256, 384))
    rng = np.random.default_rng(1)
    hot = rng.integers(1000, 1003, x.shape)
    hot[128, 192] = 65535
    checks = np.indices(x.shape).sum(axis=0) % 2
    return {
        "bright and faint": (65000 + rng.integers(0, 3, x.shape)).astype(np.uint16),
        "hot pixel": hot.astype(np.uint16),
        "smooth": (32000 + 30000 * np.cos(np.pi * x) * np.cos(np.pi * y)).astype(np.uint16),
        "ramp": (100 + 80 * x).astype(np.uint8),
        "mosaic": (20000 * checks + rng.integers(0, 9, x.shape)).astype(np.uint16),
        "wide stripes": np.tile(np.uint8([3, 250, 77, 9]), (8, 50_000)),
        "huge": noise(dtype=np.float32) * np.float32(1e30),
        "minute": noise(dtype=np.float32) * np.float32(1e-30),
        "below float32": noise(dtype=np.float64) * 1e-60,
        "above float32": noise(dtype=np.float64) * 1e60,
        "far from zero": 1e9 + noise(dtype=np.float64),
    }


@pytest.mark.parametrize("name", hard_pictures())
def test_pictures_that_strain_float32_match_pywavelets(name):
    assert_matches(hard_pictures()[name])


def test_a_blank_picture_has_no_texture_at_all():
    assert not signature(np.full((70, 50), 201, np.uint8)).any()


def test_real_textures_match_pywavelets(outside_data):
    for folder in sorted((outside_data / "steel_textures").glob("*/")):
        for path in list_images(folder)[:10]:
            assert_matches(read_frame(path).pixels)


@pytest.mark.parametrize(
    ("image", "options", "complaint"),
    [
        (np.zeros((64, 64, 3)), {}, r"shape \(64, 64, 3\)"),
        (np.zeros(64), {}, "rows and columns"),
        (np.zeros((0, 64)), {}, "too few"),
        (np.zeros((32, 32)), {}, "32×32 pixels are too few for 5 levels"),
        (np.zeros((64, 64), complex), {}, "real numbers"),
        (np.diag(np.float32([1, 1, np.nan] * 20)), {}, "NaN"),
        (np.diag([1, np.inf] * 30), {}, "infinity"),
        (np.eye(64) * 1e300, {}, "too large"),
        (noise(), {"wavelet": "dmey"}, "'dmey' is not one of haar"),
        (noise(), {"levels": 0}, "from 1 to"),
        (noise(), {"levels": 2.5}, "whole number"),
    ],
)
def test_bad_input_is_named(image, options, complaint):
    with pytest.raises(ValueError, match=complaint) as raised:
        signature(image, **options)
    assert isinstance(raised.value, FormwatchError)


@given(st.integers(1, 80), st.integers(9, 80), st.booleans(), seeds)
def test_corrections_match_least_squares_and_pywavelets(height, width, turned, seed):
    y, x = grid((width, height) if turned else (height, width))
    pixels = expose(sheet(x.shape, seed), 700 * (1 + 0.1 * x - 0.2 * y * y + 0.1 * x * y), 30)
    terms = np.stack([x**0, x, y, x * x, x * y, y * y], axis=-1)
    fit = np.linalg.lstsq(terms.reshape(-1, 6), pixels.ravel() - 30.0)[0]
    light = terms @ fit
    for correction, flat in (
        ("divide", (pixels - 30) / light - 1),
        ("subtract", pixels - 30 - light),
    ):
        measured = measure(pixels, 1023, 30, levels=3, correction=correction)
        expected = reference(flat, levels=3)
        np.testing.assert_allclose(measured.deviations, expected, 1e-4, 1e-4 * expected.max())
        assert measured.mean == pytest.approx(pixels.mean() - 30)
        np.testing.assert_allclose(measured.row_light, light.mean(axis=1), 1e-5)
        np.testing.assert_allclose(measured.column_light, light.mean(axis=0), 1e-5)


@given(st.integers(1, 150), st.integers(3, 150), st.sampled_from([np.uint8, np.uint16]), seeds)
def test_profiles_and_cell_extremes_match_numpy(height, width, dtype, seed):
    top = np.iinfo(dtype).max
    pixels = np.random.default_rng(seed).integers(0, top, (height, width), dtype, endpoint=True)
    measured = measure(pixels, top - 9, 7, levels=1)
    np.testing.assert_allclose(measured.row_means + 7, pixels.mean(axis=1), 1e-6)
    np.testing.assert_allclose(measured.column_means + 7, pixels.mean(axis=0), 1e-6)
    starts = range(0, height, 8)
    np.testing.assert_array_equal(measured.cell_minima, np.minimum.reduceat(pixels, starts))
    np.testing.assert_array_equal(measured.cell_maxima, np.maximum.reduceat(pixels, starts))
    assert measured.saturated_share == (pixels >= top - 9).mean()


def test_a_very_wide_bright_frame_does_not_overflow_the_sums():
    pixels = np.full((17, 9001), 255, np.uint8)
    measured = measure(pixels, 255, levels=1)
    assert set(measured.row_means) == set(measured.column_means) == {255}
    assert measured.saturated_share == 1


def test_the_lamp_is_found_and_leaves_no_trace():
    y, x = grid((192, 256))
    profile = 1 + 0.25 * x - 0.05 * y - 0.2 * (x * x - 1 / 3) + 0.04 * x * y - 0.1 * (y * y - 1 / 3)
    even = measure(expose(sheet(), 30000), 65535)
    uneven = measure(expose(sheet(), 9000 * profile, black=500), 65535, black_level=500)
    np.testing.assert_allclose(uneven.lamp, [0.25, -0.05, -0.2, 0.04, -0.1], atol=0.003)
    np.testing.assert_allclose(uneven.deviations, even.deviations, rtol=0.02)


def test_bit_depth_changes_nothing():
    pixels = expose(sheet(), 150, black=8)
    shallow, deep = measure(pixels.astype(np.uint8), 255, 8), measure(pixels * 257, 65535, 8 * 257)
    np.testing.assert_allclose(deep.deviations, shallow.deviations, rtol=1e-5)


@pytest.mark.parametrize("value", [0, 5, 255])
@pytest.mark.parametrize("black_level", [0, 5])
def test_blank_frames_give_numbers(value, black_level):
    measured = measure(np.full((64, 80), value, np.uint8), 255, black_level)
    assert np.isfinite([*measured.deviations, *measured.lamp]).all()
    assert (measured.mean, measured.saturated_share) == (value - black_level, value == 255)


def test_saturated_pixels_are_counted():
    pixels = np.minimum(expose(sheet(), 1000), 1023)
    assert measure(pixels, 1023).saturated_share == (pixels == 1023).mean() > 0.1


def test_the_fingerprint_sees_one_count_in_one_pixel():
    pixels = noise((576, 768))
    before = measure(pixels, 255).fingerprint
    assert measure(np.asfortranarray(pixels), 255).fingerprint == before
    pixels[300, 401] += 1
    assert measure(pixels, 255).fingerprint != before


def test_a_difference_drops_what_stays_put():
    smudge = 3 * np.kron(sheet((25, 33), seed=9) - 1, np.ones((8, 8)))[:197, :259]
    first, second = (sheet(smudge.shape, seed) for seed in (1, 2))
    pair = [measure(expose(each + smudge, 30000), 65535) for each in (first, second)]
    moving = reference(first - second)[6:]
    assert (pair[0].deviations[9:] > 3 * moving[3:]).all()
    np.testing.assert_allclose(difference_deviations(*pair, "db4"), moving, rtol=0.1)


def test_other_threads_run_meanwhile():
    pixels = noise((2000, 2000))
    measure(pixels, 255), signature(pixels)
    for work in lambda: signature(pixels), lambda: measure(pixels, 255):
        assert runs_without_the_gil(work)


def runs_without_the_gil(work):
    """With switching turned off, this thread gets a turn only when the other lets go."""
    seen, deadline = threading.Event(), time.monotonic() + 10

    def repeat():
        while not seen.is_set() and time.monotonic() < deadline:
            work()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(60)
    try:
        worker = threading.Thread(target=repeat)
        worker.start()
        in_time = time.monotonic() < deadline
        seen.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    return in_time


def test_a_second_process_compiles_nothing():
    work = """
import numpy as np
from formwatch.texture.signature import prepare, signature
prepare("db4", np.uint8)
signature(np.eye(64, dtype=np.uint8), levels=2)
"""
    exec(work)
    watched = f"""
from numba.core.event import install_recorder
with install_recorder("numba:compile") as compiles:
    exec({work!r})
print(len(compiles.buffer))
"""
    second = subprocess.run([sys.executable, "-c", watched], capture_output=True, text=True)
    assert second.stdout == "0\n", second.stderr


def test_a_processor_with_no_wide_vectors_gets_the_same_signature(tmp_path):
    picture = np.random.default_rng(0).integers(0, 256, (75, 131), np.uint8)
    np.save(tmp_path / "picture.npy", picture)
    program = (
        "import numpy, formwatch.texture.signature as texture\n"
        "print(texture.LANES, *texture.signature(numpy.load('picture.npy')))"
    )
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=plain)
    lanes, *deviations = map(float, printed.split())
    assert lanes == 8
    np.testing.assert_allclose(deviations, signature(picture), rtol=1e-5)
