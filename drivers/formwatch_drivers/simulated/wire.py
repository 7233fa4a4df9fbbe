"""The forming wire, whose weave shows through the web."""

import numpy as np

from formwatch_drivers.jit import kernel
from formwatch_drivers.simulated.conditions import Conditions
from formwatch_drivers.simulated.view import Plane

# Periods along MD and CD in mm, and amplitude: the CD strands, the MD strands, and the knuckles.
_WEAVE = ((0.67, np.inf, 0.016), (np.inf, 0.53, 0.014), (1.005, 1.06, 0.022))
_BARE_CONTRAST = 4.0
_LENS_CUTOFF = 0.55
"""Cycles per pixel. A mesh too fine for the camera fades instead of turning into moiré."""


def harmonics(pixel_size_mm: float) -> list[tuple[float, float, float]]:
    """Give the MD and CD frequency, in cycles per pixel, and the variance of each usual wave."""
    return [
        (md, cd, amplitude**2 / (4 if md and cd else 2))
        for md, cd, amplitude in _waves(Conditions(), pixel_size_mm)
    ]


def look_through(
    density: Plane, conditions: Conditions, pixel_size_mm: float, rng: np.random.Generator
) -> None:
    """Turn the paper's optical density, in place, into the light that gets past the wire."""
    md, cd, amplitude = np.array(_waves(conditions, pixel_size_mm)).T[:, :, None]
    # The wire runs with the web, so every frame catches it at another place.
    down, across = (
        np.cos(2 * np.pi * frequency * (np.arange(length) + 1000 * rng.random()))
        for frequency, length in zip((md, cd), density.shape, strict=True)
    )
    _transmit(density, (amplitude * down).astype(np.float32), across.astype(np.float32))


def _waves(conditions: Conditions, pixel_size_mm: float) -> list[tuple[float, float, float]]:
    fineness = 1 + conditions.size_of("new_wire") / 100
    cycles = pixel_size_mm * fineness
    contrast = (1 + conditions.size_of("worn_wire") / 100) / fineness**2
    if conditions.fault == "sheet_break":
        contrast = _BARE_CONTRAST
    waves = [(cycles / md_mm, cycles / cd_mm, size) for md_mm, cd_mm, size in _WEAVE]
    return [
        (md, cd, size * contrast * np.exp(-((max(md, cd) / _LENS_CUTOFF) ** 4)))
        for md, cd, size in waves
    ]


@kernel
def _transmit(sheet: Plane, down: Plane, across: Plane) -> None:
    for row in range(sheet.shape[0]):
        line = sheet[row]
        a, b, c = down[0, row], down[1, row], down[2, row]
        for x in range(len(line)):
            density = line[x] + a * across[0, x] + b * across[1, x] + c * across[2, x]
            # Beer–Lambert, with (1 − d/8)^8 for exp(−d), which would not vectorise.
            light = np.float32(1) - density * np.float32(0.125)
            light *= light
            light *= light
            line[x] = light * light
