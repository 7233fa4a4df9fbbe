"""Rendering a frame: the web, then the window, the lens, the strobe and the sensor."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame
from formwatch_drivers.simulated import marks, optics
from formwatch_drivers.simulated.conditions import Conditions, Fault
from formwatch_drivers.simulated.sensor import Sensor
from formwatch_drivers.simulated.sheets import Sheets
from formwatch_drivers.simulated.view import Plane, View
from formwatch_drivers.simulated.web import ROUNDING_S, Web

MdAxis = Literal["vertical", "horizontal"]

PASSING_PERIOD_S = 3.0
"""A droplet or the seam passes when its fault begins, and then this often."""
_SEAM_IN_VIEW_S = 1 / 60
_WINDOW_LINE_MM = 5.0
_DROPLET_STAYS_S = 0.4
_SIDES_PX = range(32, 8193)


class FrameRenderer:
    """A lamp, a wire and a camera, which take pictures of the paper that `sheets` supplies."""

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
        self._web = Web(self._view, sheets(self._view), seed)
        self._seed = seed
        self._rng = np.random.default_rng(seed)
        self._recent: deque[Frame] = deque(maxlen=2)
        self._fault: tuple[Fault, float | None] = ("none", None)
        self._fault_since_s = 0.0
        self._passes = -1
        self._lighting = optics.lamp_profile(self._view, 0.0)

    def render(self, conditions: Conditions, wander: NDArray[np.float64], time_s: float) -> Frame:
        """Return the next frame. `wander` is the change in the logarithm of each band."""
        if conditions.fault == "disconnect":
            raise CameraError("the simulated camera is disconnected")
        if conditions.fault == "freeze" and self._recent:
            return replace(self._recent[-1], time_s=time_s)
        if conditions.fault == "stuck_buffer" and len(self._recent) == 2:
            self._recent.rotate()
            return replace(self._recent[-1], time_s=time_s)
        if (conditions.fault, conditions.severity) != self._fault:
            self._begin_fault(conditions, time_s)
        pixel_size_mm, rng = self._view.pixel_size_mm, self._rng

        scene = self._web.draw(conditions, wander, time_s, rng)
        self._draw_passing(scene, conditions, abs(time_s - self._fault_since_s))
        if sigma_px := conditions.severity_of("defocus"):
            scene = optics.defocus(scene, sigma_px)
        pulse = optics.pulse(conditions, pixel_size_mm, rng)
        pixels = self._sensor.expose(scene, self._lighting, pulse, rng)
        if self._turned:
            pixels = np.asarray(cv2.transpose(pixels))
        self._recent.append(Frame(pixels, self._sensor.full_scale, time_s))
        return self._recent[-1]

    def show_passing_marks(self, time_s: float) -> None:
        """Make the frame at `time_s` show the droplet, the seam and the periodic defect."""
        self._fault_since_s = time_s - (self._passes + 1) * PASSING_PERIOD_S
        self._web.restart_defects()

    def _begin_fault(self, conditions: Conditions, time_s: float) -> None:
        self._fault = conditions.fault, conditions.severity
        self._fault_since_s, self._passes = time_s, -1
        lighting = optics.lamp_profile(self._view, conditions.severity_of("tilted_lamp"))
        window_rng = np.random.default_rng([self._seed, 1])
        if rms_percent := conditions.severity_of("fouling"):
            lighting = lighting * optics.smudges(self._view, rms_percent, window_rng)
        if area_mm2 := conditions.severity_of("window_speck"):
            lighting = lighting.copy()
            marks.draw_speck(lighting, area_mm2, self._view.pixel_size_mm, window_rng)
        if darker := conditions.severity_of("window_line"):
            line = marks.line_profile(self._view, 0.7 * self._view.width_mm, _WINDOW_LINE_MM)
            lighting = lighting * (1 - darker / 100 * line)
        self._lighting = lighting

    def _draw_passing(self, scene: Plane, conditions: Conditions, elapsed_s: float) -> None:
        pixel_size_mm = self._view.pixel_size_mm
        passes, into_s = divmod(elapsed_s + ROUNDING_S, PASSING_PERIOD_S)
        seam_in_view = passes != self._passes and into_s < _SEAM_IN_VIEW_S + 2 * ROUNDING_S
        if (darker := conditions.severity_of("seam")) and seam_in_view:
            marks.draw_seam(scene, self._rng.random(), darker / 100, pixel_size_mm)
        if (diameter_mm := conditions.severity_of("droplet")) and into_s < _DROPLET_STAYS_S:
            md, cd = np.random.default_rng([self._seed, 2, int(passes)]).uniform(0.1, 0.9, 2)
            md += (1 - md) * into_s / _DROPLET_STAYS_S
            marks.draw_droplet(scene, md, cd, diameter_mm / pixel_size_mm)
        self._passes = int(passes)
