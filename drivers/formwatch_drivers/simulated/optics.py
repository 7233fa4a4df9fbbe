"""The strobe, the lamp's profile, the window and the lens."""

import math
from functools import lru_cache

import cv2
import numpy as np

from formwatch_drivers.simulated.conditions import Conditions
from formwatch_drivers.simulated.view import Plane, View

_EXPOSURE_US = 200.0
_ROOM_LIGHT = 0.01
"""The share of the light that remains when the flash misses the exposure."""
_USUAL_LEVEL = 0.5
_SMUDGE_SIZES_MM = (0.8, 2.5)


def pulse(conditions: Conditions, pixel_size_mm: float, rng: np.random.Generator) -> Plane:
    """Return the flash's light, spread over the rows that the web passes during the flash.

    The sum is the share of full scale in the brightest part. The iris suits any pulse width.
    """
    lit_us, severity = _lit_time_us(conditions, rng), conditions.severity_of
    lamp = 1 + (severity("saturation") + severity("sheet_break") - severity("dim_lamp")) / 100
    lamp *= conditions.light_percent / 100
    if conditions.flicker_percent:
        lamp *= 1 + conditions.flicker_percent / 100 * rng.standard_normal()
    light = _USUAL_LEVEL * max(_ROOM_LIGHT, lamp * lit_us / conditions.pulse_width_us)
    travel_px = conditions.speed_m_min / 60_000 * lit_us / pixel_size_mm
    return np.float32(light) * _blur_taps(travel_px, 0.0)


def _lit_time_us(conditions: Conditions, rng: np.random.Generator) -> float:
    """Return how much of this frame's pulse falls within the exposure."""
    if conditions.fault == "strobe" or 100 * rng.random() < conditions.severity_of("missed_strobe"):
        return 0.0
    start_us = conditions.pulse_delay_us
    return max(0.0, min(start_us + conditions.pulse_width_us, _EXPOSURE_US) - max(start_us, 0.0))


def defocus(scene: Plane, sigma_px: float) -> Plane:
    """Return the scene through a lens that is out of focus."""
    taps = _blur_taps(0.0, sigma_px)
    return np.asarray(cv2.sepFilter2D(scene, -1, taps, taps))


@lru_cache(maxsize=32)
def _blur_taps(travel_px: float, sigma_px: float) -> Plane:
    """Return a filter made from its frequency response, which is exact also under one pixel."""
    count = 2 * math.ceil(travel_px / 2 + 4 * sigma_px) + 1
    frequency = np.fft.rfftfreq(count)
    response = np.sinc(frequency * travel_px) * np.exp(-2 * (np.pi * sigma_px * frequency) ** 2)
    return np.fft.fftshift(np.fft.irfft(response, count)).astype(np.float32)


@lru_cache(maxsize=4)
def lamp_profile(view: View, tilt_percent: float) -> Plane:
    """Return the lamp's brightness, which peaks a little off centre. Callers share the array."""
    down = np.linspace(-1, 1, view.rows, dtype=np.float32)
    across = np.linspace(-1, 1, view.columns, dtype=np.float32)
    tilted = np.exp(-0.16 * (across - 0.1) ** 2) * (1 + tilt_percent / 200 * across)
    return np.outer(np.exp(-0.1 * (down + 0.08) ** 2), tilted).astype(np.float32)


def smudges(view: View, rms_percent: float, rng: np.random.Generator) -> Plane:
    """Return the transmission of a fouled window: clear in places, with blotches of floc size."""
    film = np.zeros((view.rows, view.columns), np.float32)
    for size_mm in _SMUDGE_SIZES_MM:
        coarseness = max(1.0, size_mm / view.pixel_size_mm / 2)
        shape = int(view.rows / coarseness) + 3, int(view.columns / coarseness) + 3
        sigma = size_mm / view.pixel_size_mm / coarseness
        blotches = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), sigma) * sigma
        film += cv2.resize(blotches, film.shape[::-1], interpolation=cv2.INTER_CUBIC)
    film = np.logaddexp(0, 2 * film / film.std())
    # The second term makes up for the exponential, which flattens thick smudges.
    depth = rms_percent / 100 * (1 + rms_percent / 150)
    return np.asarray(np.exp(-depth * film / film.std()), np.float32)
