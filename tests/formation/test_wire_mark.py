from itertools import product

import cv2
import numpy as np
import pytest
import pywt

from formwatch.formation.feature_spec import Optics, spec_for
from formwatch.formation.learning import learn_model
from formwatch.formation.sample import Sampler, indices_of
from formwatch.formation.scoring import Scorer
from formwatch_drivers.frame import Frame


def sheet(side, pixel_size_mm, seed=0):
    """Return random paper with 2% in every octave from 0.25 to 32 mm."""
    per_mm = np.hypot(*np.meshgrid(*[np.fft.fftfreq(side, pixel_size_mm)] * 2)).clip(1e-9)
    amplitude = ((per_mm > 1 / 32) & (per_mm < 4)) * 0.02 / per_mm / pixel_size_mm
    noise = np.fft.fft2(np.random.default_rng(seed).standard_normal((side, side)))
    return np.fft.ifft2(noise * amplitude).real / np.sqrt(2 * np.pi * np.log(2))


def sample_of(pattern, pixel_size_mm):
    frame = Frame((20_000 * (1 + pattern)).round().astype(np.uint16), 65535)
    sampler = Sampler(spec_for(frame, Optics(pixel_size_mm)))
    return sampler.sample(frame, sampler.measure(frame)), sampler


@pytest.mark.parametrize("seed", range(4))
def test_the_marks_part_is_the_signature_of_the_mark_alone(seed):
    rng = np.random.default_rng(seed)
    pitch_mm, angle = rng.uniform(0.5, 1.3), rng.uniform(0, np.pi)
    y, x = np.indices((512, 512)) * 0.2
    mark = 0.06 * np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / pitch_mm)
    paper = sheet(512, 0.2, seed)
    sample, sampler = sample_of(paper + mark, 0.2)
    _, *levels = pywt.wavedec2(mark, "db4", "periodization", 3)
    expected = np.array([band.std() for level in reversed(levels) for band in level])
    assert sample[sampler.columns.mark][:-1] == pytest.approx(expected, abs=0.1 * expected.max())
    plain = indices_of(sample_of(paper, 0.2)[0], sampler.spec).formation_index
    assert indices_of(sample, sampler.spec).formation_index == pytest.approx(plain, rel=0.04)


@pytest.mark.parametrize("pitch_px", [4, 4.03, 7.95])
@pytest.mark.parametrize("phase", [0, 0.8, 1.6, 2.4])
def test_a_mark_in_step_with_the_transform_leaves_the_index_alone(pitch_px, phase):
    wave = 0.04 * np.sin(2 * np.pi * np.arange(256) / pitch_px + phase)
    paper = sheet(256, 0.2)
    plain, sampler = sample_of(paper, 0.2)
    marked, _ = sample_of(paper + wave + wave[:, None], 0.2)
    expected = indices_of(plain, sampler.spec).formation_index
    assert indices_of(marked, sampler.spec).formation_index == pytest.approx(expected, rel=0.04)


def test_one_sheet_has_one_index_at_every_pixel_size_with_or_without_noise():
    paper, rng, indices = sheet(1536, 0.08), np.random.default_rng(0), []
    for binning, noise in product((1, 2, 3, 4, 6), (0, 0.02)):
        binned = cv2.resize(paper, None, None, 1 / binning, 1 / binning, cv2.INTER_AREA)
        sample, sampler = sample_of(rng.normal(binned, noise), 0.08 * binning)
        indices.append(indices_of(sample, sampler.spec).formation_index)
    assert indices[0] == pytest.approx(2 * np.sqrt(3), rel=0.03)
    assert max(indices) < 1.05 * min(indices)


def test_score_does_not_call_a_coarse_wire_mark_flocs():
    wave = np.sin(2 * np.pi * np.arange(256) / 7)
    samples, samplers = zip(
        *(sample_of(sheet(256, 0.2, seed) + 0.01 * wave, 0.2) for seed in range(30)), strict=True
    )
    model = learn_model(np.array(samples), range(30), samplers[0].spec, grade="", source="replay")
    pixels = 20_000 * (1 + sheet(256, 0.2, 99) + 0.05 * wave)
    assert "wire-mark" in Scorer(model).score(pixels.round().astype(np.uint16)).diagnosis
