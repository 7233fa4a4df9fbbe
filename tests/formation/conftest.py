import numpy as np
import pytest

from formwatch.formation.feature_spec import FeatureSpec, Optics
from formwatch.formation.sample import columns_of


@pytest.fixture(scope="session")
def spec():
    return FeatureSpec(768, 576, optics=Optics(0.2))


@pytest.fixture(scope="session")
def made_up_samples(spec):
    """Make samples without pictures: bands of 10% that scatter by 3%, plus `change`."""
    columns = columns_of(spec)

    def make(count, change=0.0, seed=0):
        samples = np.zeros((count, columns.width))
        scatter = np.random.default_rng(seed).normal(0, 0.03, (count, spec.n_bands))
        samples[:, columns.bands] = np.log(0.1) + scatter + change
        samples[:, columns.brightness] = 0.5
        return samples

    return make
