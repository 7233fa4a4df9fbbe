"""The running web: its formation, and the streak, waves, defects and edge that it carries."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.simulated import marks, wire
from formwatch_drivers.simulated.balance import layer_weights
from formwatch_drivers.simulated.conditions import Conditions
from formwatch_drivers.simulated.sheets import Sheets
from formwatch_drivers.simulated.view import Plane, View

ROUNDING_S = 1e-6
STREAK_WANDER_PERIOD_S = 10.0
_EDGE_ROUGHNESS_MM = 0.3


class Web:
    """Draws the light that passes through the web. The web moves towards higher rows."""

    def __init__(self, view: View, sheets: Sheets, seed: int) -> None:
        self._view = view
        self._sheets = sheets
        # With a generator of their own, defects do not change which fibres are laid.
        self._defect_rng = np.random.default_rng([seed, 4])
        self._time_s: float | None = None
        self._travel_mm = 0.0
        self._frames = 0
        self._defect_due_s: float | None = None

    def draw(
        self,
        conditions: Conditions,
        wander: NDArray[np.float64],
        time_s: float,
        rng: np.random.Generator,
    ) -> Plane:
        """Return the look-through at `time_s`, which is about 1 for normal paper."""
        view = self._view
        moved_rows = self._advance(conditions.speed_m_min, time_s)
        if conditions.fault == "sheet_break":
            return wire.bare_wire(view, conditions, rng)
        weights = layer_weights(self._present_paper(conditions, time_s), wander)
        scene = self._sheets.density(weights * np.float32(conditions.contrast), rng, moved_rows)
        gains = self._md_gain(conditions), self._cd_gain(conditions, time_s)
        wire.transmit(scene, conditions, view.pixel_size_mm, rng, gains)
        for _ in range(rng.poisson(conditions.dirt_per_m2 * view.area_m2)):
            marks.draw_speck(scene, conditions.dirt_area_mm2, view.pixel_size_mm, rng)
        self._draw_defects(scene, conditions, time_s)
        if conditions.edge_percent:
            self._draw_edge(scene, conditions)
        return scene

    def restart_defects(self) -> None:
        """Make the next frame show the periodic defect."""
        self._defect_due_s = None

    def _advance(self, speed_m_min: float, time_s: float) -> int | None:
        """Move the web. Return by how many rows, or None if no time has passed."""
        last_s, self._time_s = self._time_s, time_s
        moved_mm = speed_m_min * 1000 / 60 * (time_s - (last_s or 0.0))
        self._travel_mm += moved_mm
        self._frames += 1
        if last_s is None or time_s <= last_s:
            return None
        return round(moved_mm / self._view.pixel_size_mm)

    def _present_paper(self, conditions: Conditions, time_s: float) -> Conditions:
        """Return the conditions, with good paper between the bursts of an intermittent upset."""
        share, period_s = conditions.intermittent_percent / 100, conditions.intermittent_period_s
        cycles = (time_s + ROUNDING_S) / period_s if period_s else self._frames * share + 1e-9
        if cycles % 1 < share:
            return conditions
        return replace(conditions, formation="good", step_percent=0)

    def _md_gain(self, conditions: Conditions) -> Plane:
        view, wavelength_mm = self._view, conditions.periodic_wavelength_mm
        along_web_mm = self._travel_mm - np.arange(view.rows) * view.pixel_size_mm
        amplitude = conditions.periodic_percent / 100 * np.sinc(view.pixel_size_mm / wavelength_mm)
        return np.asarray(1 + amplitude * np.sin(2 * np.pi * along_web_mm / wavelength_mm), "f4")

    def _cd_gain(self, conditions: Conditions, time_s: float) -> Plane:
        view = self._view
        if not conditions.streak_percent:
            return np.ones(view.columns, np.float32)
        swing = math.sin(2 * math.pi * time_s / STREAK_WANDER_PERIOD_S)
        centre_mm = conditions.streak_position_percent / 100 * view.width_mm
        centre_mm += conditions.streak_wander_mm * swing
        shape = marks.line_profile(view, centre_mm, conditions.streak_width_mm)
        return np.asarray(1 + conditions.streak_percent / 100 * shape, np.float32)

    def _draw_defects(self, scene: Plane, conditions: Conditions, time_s: float) -> None:
        if conditions.defect == "none":
            self.restart_defects()
            return
        rng, period_s = self._defect_rng, conditions.defect_period_s
        diameter_px = conditions.defect_size_mm / self._view.pixel_size_mm
        places = list(rng.random((rng.poisson(conditions.defects_per_m2 * self._view.area_m2), 2)))
        due_s = time_s if self._defect_due_s is None else self._defect_due_s
        if period_s and time_s + ROUNDING_S >= due_s:
            self._defect_due_s = due_s + period_s * (1 + (time_s + ROUNDING_S - due_s) // period_s)
            # A periodic defect lies wholly within the picture, if it fits.
            margins = np.minimum((diameter_px / 2 + 2) / np.array(scene.shape), 0.5)
            places.append(rng.uniform(margins, 1 - margins))
        for md, cd in places:
            marks.draw_defect(scene, conditions.defect, md, cd, diameter_px)

    def _draw_edge(self, scene: Plane, conditions: Conditions) -> None:
        view, rng = self._view, self._defect_rng
        towards_edge = scene if conditions.edge_percent > 0 else scene[:, ::-1]
        edge_px = view.columns * (1 - abs(conditions.edge_percent) / 100)
        roughness_px = min(_EDGE_ROUGHNESS_MM / view.pixel_size_mm, edge_px)
        first = max(0, int(edge_px - roughness_px) - 1)
        along_mm = np.arange(view.rows) * view.pixel_size_mm
        knots_mm = np.arange(0, along_mm[-1] + 3, 3)
        rough = np.interp(along_mm, knots_mm, rng.uniform(-1, 1, len(knots_mm))) * roughness_px
        from_edge = np.arange(first + 1, view.columns + 1, dtype=np.float32) - np.float32(edge_px)
        uncovered = np.clip(from_edge - rough.astype(np.float32)[:, None], 0, 1)
        beyond = wire.bare_wire(replace(view, columns=view.columns - first), conditions, rng)
        beyond *= conditions.edge_light_percent / 100
        towards_edge[:, first:] += uncovered * (beyond - towards_edge[:, first:])
