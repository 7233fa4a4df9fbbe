"""The forming wire, whose weave shows through the web."""

import math

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.jit import kernel
from formwatch_drivers.simulated.conditions import Conditions
from formwatch_drivers.simulated.view import Plane, View

# Plane waves: cycles for each pitch along MD and along CD, and the amplitude in optical density.
# They are the CD strands, the MD strands, and the two diagonals on which the knuckles lie.
_WEAVE = np.array(
    [(1, 0, 0.0171), (0, 0.67 / 0.53, 0.0144), *((2 / 3, s * 0.67 / 1.06, 0.0122) for s in (1, -1))]
)
_TERMS = 2 * len(_WEAVE)
_BARE_CONTRAST = 4.0


def waves(conditions: Conditions, pixel_size_mm: float) -> NDArray[np.float64]:
    """Return three rows: each wave's MD and CD frequency, in cycles per pixel, and its amplitude.

    A pixel averages the light over its area. A mesh finer than two pixels shows as a faint moiré.
    """
    fineness = 1 + conditions.severity_of("new_wire") / 100
    contrast = (1 + conditions.severity_of("worn_wire") / 100) / fineness**2
    angle = math.radians(conditions.wire_angle_deg)
    rotation = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    md, cd = rotation @ _WEAVE[:, :2].T * (pixel_size_mm * fineness / conditions.wire_pitch_mm)
    return np.array([md, cd, contrast * _WEAVE[:, 2] * np.sinc(md) * np.sinc(cd)])


def transmit(
    density: Plane,
    conditions: Conditions,
    pixel_size_mm: float,
    rng: np.random.Generator,
    gains: tuple[Plane, Plane],
    contrast: float = 1.0,
) -> None:
    """Convert the paper's optical density, in place, to the light that passes paper and wire.

    `gains` multiply the light of each row and of each column.
    """
    md, cd, amplitude = waves(conditions, pixel_size_mm)[:, :, None]
    # The wire runs with the web, so every frame shows another part of it.
    down, across = (
        2 * np.pi * frequency * (np.arange(length) + 1000 * rng.random())
        for frequency, length in zip((md, cd), density.shape, strict=True)
    )
    amplitude = contrast * amplitude
    # cos(a + b) = cos a cos b − sin a sin b makes each wave two products of a row and a column.
    by_row = np.vstack([amplitude * np.cos(down), -amplitude * np.sin(down), gains[0]], dtype="f4")
    by_column = np.vstack([np.cos(across), np.sin(across), gains[1]], dtype="f4")
    _transmit(density, by_row, by_column)


def bare_wire(view: View, conditions: Conditions, rng: np.random.Generator) -> Plane:
    """Return the light that passes the wire where there is no paper, relative to its mean."""
    scene = np.zeros((view.rows, view.columns), np.float32)
    gains = np.ones(view.rows, np.float32), np.ones(view.columns, np.float32)
    transmit(scene, conditions, view.pixel_size_mm, rng, gains, _BARE_CONTRAST)
    return scene


@kernel
def _transmit(sheet: Plane, by_row: Plane, by_column: Plane) -> None:
    for row in range(sheet.shape[0]):
        line = sheet[row]
        for term in range(0, _TERMS, 4):
            a, b = by_row[term, row], by_row[term + 1, row]
            c, d = by_row[term + 2, row], by_row[term + 3, row]
            waves = by_column[term : term + 4]
            for x in range(len(line)):
                line[x] += a * waves[0, x] + b * waves[1, x] + c * waves[2, x] + d * waves[3, x]
        row_gain, column_gains = by_row[_TERMS, row], by_column[_TERMS]
        for x in range(len(line)):
            # Beer–Lambert, with (1 − d/8)^8 for exp(−d), which would not vectorise.
            light = np.float32(1) - line[x] * np.float32(0.125)
            light *= light
            light *= light
            line[x] = light * light * row_gain * column_gains[x]
