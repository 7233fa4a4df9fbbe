"""The way from paper to pixels: sheet, wire, marks, lens, strobe, sensor."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame
from formwatch_drivers.simulated import marks, optics, wire
from formwatch_drivers.simulated.balance import layer_weights
from formwatch_drivers.simulated.conditions import Conditions, Fault
from formwatch_drivers.simulated.sensor import Sensor
from formwatch_drivers.simulated.sheets import Sheets
from formwatch_drivers.simulated.view import Plane, View

MdAxis = Literal["vertical", "horizontal"]

PASSING_PERIOD_S = 3.0
"""A droplet or the seam passes as its fault begins, and then this often."""
_DROPLET_STAYS_S = 0.4
_SIDES_PX = range(32, 8193)


class Rig:
    """A lamp, a wire and a camera, photographing whatever paper `sheets` supplies."""

    def __init__(
        self,
        sheets: Callable[[View], Sheets],
        seed: int,
        *,
        bit_depth: int = 8,
        width: int = 768,
        height: int = 576,
        pixel_size_mm: float = 0.2,
        md_axis: MdAxis = "vertical",
        black_level: float = 0,
    ) -> None:
        if width not in _SIDES_PX or height not in _SIDES_PX:
            raise ValueError(f"width and height must be from {_SIDES_PX[0]} to {_SIDES_PX[-1]}")
        if not 0.02 <= pixel_size_mm <= 2:
            raise ValueError("the simulator's pixel_size_mm must be from 0.02 to 2")
        self._turned = md_axis == "horizontal"
        rows, columns = (width, height) if self._turned else (height, width)
        self._view = View(rows, columns, pixel_size_mm)
        self._sensor = Sensor(bit_depth, black_level)
        self._sheets = sheets(self._view)
        self._seed = seed
        self._rng = np.random.default_rng(seed)
        self._last: Frame | None = None
        self._fault: tuple[Fault, float | None] = ("none", None)
        self._fault_since_s = 0.0
        self._passes = -1
        self._lighting = optics.lamp_profile(self._view, 0.0)

    def photograph(
        self, conditions: Conditions, wander: NDArray[np.float64], time_s: float
    ) -> Frame:
        """Take the next frame. `wander` is the change in each log band."""
        if conditions.fault == "disconnect":
            raise CameraError("the simulated camera is disconnected")
        if conditions.fault == "freeze" and self._last:
            return replace(self._last, time_s=time_s)
        if (conditions.fault, conditions.severity) != self._fault:
            self._begin_fault(conditions, time_s)
        pixel_size_mm, rng = self._view.pixel_size_mm, self._rng

        scene = self._web(conditions, wander)
        self._draw_passing(scene, conditions, abs(time_s - self._fault_since_s))
        if sigma_px := conditions.size_of("defocus"):
            scene = optics.defocus(scene, sigma_px)
        pulse = optics.pulse(conditions, optics.lit_time_us(conditions, rng), pixel_size_mm)
        pixels = self._sensor.expose(scene, self._lighting, pulse, rng)
        if self._turned:
            pixels = np.asarray(cv2.transpose(pixels))
        self._last = Frame(pixels, self._sensor.full_scale, time_s)
        return self._last

    def _web(self, conditions: Conditions, wander: NDArray[np.float64]) -> Plane:
        pixel_size_mm, rng = self._view.pixel_size_mm, self._rng
        has_paper = conditions.fault != "sheet_break"
        weights = layer_weights(conditions, wander, pixel_size_mm) * has_paper
        scene = self._sheets.density(weights, rng)
        wire.look_through(scene, conditions, pixel_size_mm, rng)
        for _ in range(rng.poisson(conditions.dirt_per_m2 * self._view.area_m2 * has_paper)):
            marks.draw_speck(scene, conditions.dirt_area_mm2, pixel_size_mm, rng)
        return scene

    def _begin_fault(self, conditions: Conditions, time_s: float) -> None:
        self._fault = conditions.fault, conditions.severity
        self._fault_since_s, self._passes = time_s, -1
        lighting = optics.lamp_profile(self._view, conditions.size_of("tilted_lamp"))
        window_rng = np.random.default_rng([self._seed, 1])
        if rms_percent := conditions.size_of("fouling"):
            lighting = lighting * optics.smudges(self._view, rms_percent, window_rng)
        if area_mm2 := conditions.size_of("window_speck"):
            lighting = lighting.copy()
            marks.draw_speck(lighting, area_mm2, self._view.pixel_size_mm, window_rng)
        self._lighting = lighting

    def _draw_passing(self, scene: Plane, conditions: Conditions, elapsed_s: float) -> None:
        pixel_size_mm = self._view.pixel_size_mm
        passes, into_s = divmod(elapsed_s, PASSING_PERIOD_S)
        if (darker := conditions.size_of("seam")) and passes != self._passes:
            marks.draw_seam(scene, self._rng.random(), darker / 100, pixel_size_mm)
        if (diameter_mm := conditions.size_of("droplet")) and into_s < _DROPLET_STAYS_S:
            md, cd = np.random.default_rng([self._seed, 2, int(passes)]).uniform(0.1, 0.9, 2)
            md += (1 - md) * into_s / _DROPLET_STAYS_S
            marks.draw_droplet(scene, md, cd, diameter_mm / pixel_size_mm)
        self._passes = int(passes)
