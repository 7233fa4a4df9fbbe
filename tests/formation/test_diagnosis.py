import numpy as np
import pytest

from formwatch.formation.diagnosis import contributions, describe
from formwatch.formation.feature_spec import FeatureSpec, Optics
from formwatch.formation.sample import Sampler
from formwatch_drivers.frame import Frame


@pytest.mark.parametrize(
    ("rises", "optics", "sentence"),
    [
        ([1, 1, 1, 1.4, 1.4, 1.4, 1, 1, 1, 1], Optics(0.2), "flocs of 3–6 mm up 40%"),
        ([1.2] * 6 + [1] * 4, Optics(0.2), "flocs of 1.6–6 mm up 20%"),
        ([0.9] * 9 + [1.54], Optics(0.2), "clouds over 13 mm up 54%"),
        ([1] * 6 + [1.3] * 4, Optics(), "flocs over 32 px up 30%"),
    ],
)
def test_the_sentence_names_the_sizes_that_rose(rises, optics, sentence):
    assert describe(FeatureSpec(768, 576, optics=optics), np.log(rises)) == sentence


@pytest.mark.parametrize(("md_axis", "along"), [("vertical", "MD"), ("horizontal", "CD")])
def test_upright_streaks_of_a_known_size_are_told_as_that(md_axis, along):
    spec = FeatureSpec(256, 256, optics=Optics(0.2, md_axis))
    sampler = Sampler(spec)
    plain = np.random.default_rng(0).normal(128, 20, (256, 256))
    streaked = plain + 3 * np.sin(2 * np.pi * np.arange(256) / (4.4 / 0.2))
    frames = [Frame(pixels.clip(0, 255).astype(np.uint8), 255) for pixels in (plain, streaked)]
    before, after = (sampler.sample(frame, sampler.measure(frame)) for frame in frames)
    changes = (after - before)[sampler.columns.formation]

    sentence = describe(spec, changes)
    assert sentence.startswith("flocs of 3–6 mm up")
    assert sentence.endswith(f"stretched along {along}")
    largest = max(contributions(spec, changes, changes, changes), key=lambda part: part.change)
    assert (largest.scale, largest.direction) == ("3.2–6.4 mm", along)
