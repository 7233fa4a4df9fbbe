import numpy as np
import pytest

from formwatch.texture.indices import Indices, band_variances, formation_indices
from formwatch.texture.signature import measure, signature
from formwatch_drivers.images import list_images, read_frame
from formwatch_drivers.simulated import Conditions, independent_frames

PIXEL_MM = 0.2
Y_MM, X_MM = np.indices((512, 512)) * PIXEL_MM


def indices_of(pattern, pixel_size_mm=PIXEL_MM, **options):
    return formation_indices(signature(pattern), pixel_size_mm, **options)


def waves(wavelength_mm, along_x, along_y):
    """Crossed sine waves, each given by its root mean square."""
    x, y = (np.sqrt(2) * np.sin(2 * np.pi * place / wavelength_mm) for place in (X_MM, Y_MM))
    return along_x * x + along_y * y


def flocs(md_mm, cd_mm):
    """Noise smoothed by a Gaussian, MD being vertical."""
    fy, fx = np.meshgrid(*[np.fft.fftfreq(512, PIXEL_MM)] * 2, indexing="ij")
    spectrum = np.fft.fft2(np.random.default_rng(0).standard_normal(fx.shape))
    return np.fft.ifft2(
        spectrum * np.exp(-2 * np.pi**2 * ((md_mm * fy) ** 2 + (cd_mm * fx) ** 2))
    ).real


def assert_agrees_with_fourier(pixels):
    """Work the same figures out from rings and sectors of the power spectrum."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in pixels.shape), indexing="ij")
    terms = np.stack([x**0, x, y, x * x, x * y, y * y], axis=-1)
    light = terms @ np.linalg.lstsq(terms.reshape(-1, 6), pixels.ravel().astype(float))[0]
    power = np.abs(np.fft.fft2(pixels / light - 1) / pixels.size) ** 2
    fy, fx = np.meshgrid(*(abs(np.fft.fftfreq(n, PIXEL_MM)) for n in pixels.shape), indexing="ij")
    wavelength_mm = 1 / np.maximum(np.hypot(fx, fy), 1e-9)

    def variation(from_mm, to_mm, sector=True):
        ring = (from_mm <= wavelength_mm) & (wavelength_mm < to_mm)
        return 100 * np.sqrt(power[ring & sector].sum())

    sizes = np.log(np.minimum(wavelength_mm, 25.6))
    ours = formation_indices(measure(pixels, 255).deviations, PIXEL_MM)
    assert ours.formation_index == pytest.approx(variation(1, 8), rel=0.03)
    floc_size_mm = np.exp(np.average(sizes, weights=power * (wavelength_mm >= 1)))
    assert ours.floc_size_mm == pytest.approx(floc_size_mm, rel=0.1)
    anisotropy = variation(1, 8, fx > 2 * fy) / variation(1, 8, fy > 2 * fx)
    assert ours.anisotropy == pytest.approx(anisotropy, rel=0.08)
    for octave in ours.octaves[1:]:
        # Only two thirds of the last octave are within reach.
        tolerance = 0.3 if octave.to_mm == 16 else 0.15
        assert octave.value == pytest.approx(variation(octave.from_mm, octave.to_mm), rel=tolerance)


@pytest.mark.parametrize("formation", ["good", "poor", "cloudy", "bad"])
def test_simulated_sheets_agree_with_fourier(formation):
    assert_agrees_with_fourier(next(independent_frames(1, Conditions(formation=formation))).pixels)


def test_real_paper_agrees_with_fourier(outside_data):
    for path in list_images(outside_data / "paper_scans" / "mypaint")[:3]:
        assert_agrees_with_fourier(read_frame(path).pixels)


def test_the_bands_add_up_to_the_variance():
    pattern = flocs(0.5, 0.3)
    assert band_variances(signature(pattern)).sum() == pytest.approx(pattern.var(), rel=0.003)


@pytest.mark.parametrize("wavelength_mm", [1.42, 2.84, 5.69])
def test_a_wave_shows_in_its_own_octave_at_its_own_size(wavelength_mm):
    found = indices_of(waves(wavelength_mm * PIXEL_MM / 0.25, 0.03, 0.04), pixel_size_mm=0.25)
    strongest = max(found.octaves, key=lambda octave: octave.value or 0)
    assert strongest.from_mm < wavelength_mm < strongest.to_mm
    assert found.formation_index == pytest.approx(5, rel=0.07)
    assert found.floc_size_mm == pytest.approx(wavelength_mm, rel=0.1)
    assert found.anisotropy == pytest.approx(3 / 4, rel=0.01)


@pytest.mark.parametrize("wavelength_mm", [0.45, 51.2])
def test_wire_mark_and_clouds_are_outside_the_index(wavelength_mm):
    assert indices_of(waves(wavelength_mm, 0.03, 0.04)).formation_index < 0.25


def test_white_noise_has_the_variance_of_its_share_of_the_spectrum():
    found = indices_of(np.random.default_rng(0).normal(0, 0.01, X_MM.shape), pixel_size_mm=0.25)
    assert found.formation_index == pytest.approx(np.sqrt(1 / 2**2 - 1 / 16**2), rel=0.01)
    assert found.anisotropy == pytest.approx(1, abs=0.02)


def test_flocs_twice_as_large_read_nearly_so():
    small, large = (indices_of(flocs(size, size)).floc_size_mm for size in (0.5, 1.0))
    assert large / small == pytest.approx(2, rel=0.1)


@pytest.mark.parametrize("pixel_size_mm", [PIXEL_MM, None])
def test_anisotropy_follows_the_machine_direction(pixel_size_mm):
    pattern = flocs(md_mm=1.0, cd_mm=0.5)
    upright = indices_of(pattern, pixel_size_mm).anisotropy
    assert upright > 1.5
    assert indices_of(pattern.T, pixel_size_mm, md_axis="horizontal").anisotropy == pytest.approx(
        upright, rel=1e-4
    )
    assert indices_of(pattern.T, pixel_size_mm).anisotropy == pytest.approx(1 / upright, rel=1e-4)


@pytest.mark.parametrize(
    ("pixel_size_mm", "reached_from_mm", "has_index"),
    [
        (0.2, [0.5, 1, 2, 4, 8], True),
        (0.1, [0.25, 0.5, 1, 2, 4], True),
        (0.02, [0.25, 0.5], False),
        (1.0, [2, 4, 8], False),
        (None, [], False),
    ],
)
def test_what_is_out_of_reach_is_unknown(pixel_size_mm, reached_from_mm, has_index):
    found = formation_indices(np.ones(16), pixel_size_mm)
    assert [each.from_mm for each in found.octaves if each.value is not None] == reached_from_mm
    assert (found.formation_index is not None) == (found.floc_size_mm is not None) == has_index


def test_a_blank_sheet_has_no_flocs():
    found = formation_indices(np.zeros(16), PIXEL_MM)
    assert found == Indices(0, None, None, found.octaves)
