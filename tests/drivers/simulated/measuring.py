"""Measuring simulated frames with PyWavelets, apart from the product's own signature."""

import numpy as np
import pywt

from formwatch_drivers.simulated import Conditions, SimulatedCamera
from formwatch_drivers.simulated.optics import lamp_profile
from formwatch_drivers.simulated.view import View

SIZE = {"width": 384, "height": 288}


def live(count=1, seed=0, **conditions):
    """Return frames a sixtieth of a second apart, with the usual lamp profile divided out."""
    camera = SimulatedCamera(seed=seed, wander=0, **SIZE)
    camera.conditions = Conditions(**conditions)
    return flattened(camera.render(index / 60) for index in range(count))


def flattened(frames):
    lamp = lamp_profile(View(288, 384, 0.2), 0.0)
    return np.array([frame.pixels / lamp for frame in frames])


def log_bands(pictures, levels=5):
    """Return the log of each picture's variation in each octave, finest first, and the rest."""
    relative = pictures / pictures.mean(axis=(1, 2), keepdims=True)
    rest, *levels = pywt.wavedec2(relative, "db4", "periodization", level=levels)
    variances = [sum(band.var(axis=(1, 2)) for band in level) for level in reversed(levels)]
    return np.log([*variances, rest.var(axis=(1, 2))]).T / 2


def change_percent(count=12, **conditions):
    """Compare the bands with those of good paper made of the same fibres."""
    change = log_bands(live(count, **conditions)) - log_bands(live(count))
    return 100 * np.expm1(change.mean(axis=0))
