"""Checks of the light, the focus and the black level, with advice for setting a camera up."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from formwatch.errors import FormwatchError
from formwatch.formation.feature_spec import max_levels
from formwatch.formation.validity import why_invalid
from formwatch.texture.indices import count_levels, sharpness
from formwatch.texture.signature import Measurement, measure
from formwatch_drivers.camera import Losses
from formwatch_drivers.frame import Frame

_MIN_LEVELS = 3
# Rules of thumb, in per cent. They leave room for the lamp to age and the grammage to change.
_BRIGHTNESS = (30, 75)
_MAX_SATURATED = 0.1
_MAX_FLICKER = 3
_MIN_RATE = 90
_MIN_SHARPNESS = (
    20  # Between what simulated paper gives at its coarsest, and at a blur of two pixels.
)
_FULL_DETAIL_MM = 0.1  # With smaller pixels, paper itself has less contrast at a few pixels.
_MAX_BLACK = 20
_MAX_AT_ZERO = 10


@dataclass(frozen=True, slots=True)
class LightCheck:
    """The figures of a camera that is looking at paper."""

    frames: int
    fps: float | None
    brightness_percent: float
    """Of the range from the black level to full scale."""
    saturated_percent: float
    sharpness: float | None
    flicker_percent: float | None
    """How much the lit frames' brightness varies, as a coefficient of variation."""
    dark_frames: int
    """The frames under half as bright as the lit ones."""
    repeated_frames: int
    no_sheet: bool

    def advice(
        self, expected_fps: float | None, pixel_size_mm: float | None = None
    ) -> Iterator[str]:
        if self.fps and expected_fps and 100 * self.fps < _MIN_RATE * expected_fps:
            yield (
                f"{self.fps:.3g} frames a second came, not {expected_fps:g}: "
                "check the trigger's rate, and that the exposure fits between two triggers"
            )
        if self.saturated_percent > _MAX_SATURATED:
            yield "parts of the picture are saturated: close the iris or shorten the pulse"
        elif self.brightness_percent > _BRIGHTNESS[1]:
            yield "the picture is too bright: close the iris or shorten the pulse"
        elif self.sharpness is None and self.brightness_percent < _BRIGHTNESS[0]:
            yield "the picture is dark: uncap the lens; check that the strobe fires in the exposure"
        elif self.brightness_percent < _BRIGHTNESS[0]:
            yield "the picture is dim: open the iris or add light, and raise the gain last"
        if self.dark_frames:
            yield "some frames got no flash: check the strobe's trigger and its highest rate"
        if self.flicker_percent and self.flicker_percent > _MAX_FLICKER:
            yield "the light is unsteady: keep the pulse within the exposure, and room light out"
        if 2 * self.repeated_frames > self.frames and self.sharpness is not None:
            yield "the same picture keeps coming: turn off any test pattern, and check the grabber"
        detail = min((pixel_size_mm or _FULL_DETAIL_MM) / _FULL_DETAIL_MM, 1)
        if self.no_sheet:
            yield "there are no flocs to see: is the sheet there?"
        elif self.sharpness is not None and self.sharpness < _MIN_SHARPNESS * detail:
            yield "the picture is soft: focus for the highest sharpness, and shorten the pulse"


@dataclass(frozen=True, slots=True)
class DarkCheck:
    """The figures of a camera with its lens capped. Levels are in the camera's own counts."""

    frames: int
    black_level: float
    black_percent: float
    noise: float
    at_zero_percent: float

    def advice(self, configured_black_level: float) -> Iterator[str]:
        if self.black_percent > _MAX_BLACK:
            yield "this is too bright for a black level: cap the lens and turn the strobe off"
            return
        if self.at_zero_percent > _MAX_AT_ZERO:
            yield "black is clipped at zero: raise the camera's own offset a little, and try again"
        if abs(self.black_level - configured_black_level) > 0.5:
            yield f"set black_level = {self.black_level:.0f} in the configuration"


def check_light(
    frames: Iterable[Frame], black_level: float, pixel_size_mm: float | None = None
) -> LightCheck:
    """Measure one frame or more, keeping none of them."""
    times_s, brightness, saturated, sharpnesses = [], [], [], []
    invalid: Counter[str | None] = Counter()
    repeated, previous = 0, None
    for frame in frames:
        measured = _measure(frame, black_level, pixel_size_mm)
        times_s.append(frame.time_s)
        brightness.append(max(100 * measured.mean / (frame.full_scale - black_level), 0))
        saturated.append(100 * measured.saturated_share)
        reason = why_invalid(measured, frame.full_scale)
        invalid[reason] += 1
        if reason in (None, "no_sheet"):
            sharpnesses.append(sharpness(measured.deviations))
        repeated += measured.fingerprint == previous
        previous = measured.fingerprint
    count, span_s = len(times_s), times_s[-1] - times_s[0]
    lit = np.array(brightness)
    if sharpnesses:
        lit = lit[lit >= np.percentile(lit, 90) / 2]
    return LightCheck(
        frames=count,
        fps=(count - 1) / span_s if span_s else None,
        brightness_percent=float(lit.mean()),
        saturated_percent=float(np.mean(saturated)),
        sharpness=float(np.median(sharpnesses)) if sharpnesses else None,
        flicker_percent=float(100 * lit.std() / lit.mean()) if len(sharpnesses) > 1 else None,
        dark_frames=count - len(lit),
        repeated_frames=repeated,
        no_sheet=2 * invalid["no_sheet"] > count,
    )


def check_dark(frames: Iterable[Frame]) -> DarkCheck:
    """Measure one frame or more, taken with the lens capped."""
    rows = [
        (frame.pixels.mean(), frame.pixels.std(), np.mean(frame.pixels == 0), frame.full_scale)
        for frame in frames
    ]
    level, noise, at_zero, full_scale = np.mean(rows, axis=0).tolist()
    return DarkCheck(len(rows), level, 100 * level / full_scale, noise, 100 * at_zero)


def loss_advice(losses: Losses) -> Iterator[str]:
    if losses.missed:
        yield "frames were lost: lower the rate, or give this computer less else to do"
    if losses.incomplete:
        yield "frames came incomplete: check the cable, and that the frame size is the camera's"


def _measure(frame: Frame, black_level: float, pixel_size_mm: float | None) -> Measurement:
    height, width = frame.pixels.shape
    levels = min(count_levels(pixel_size_mm), max_levels(width, height))
    if levels < _MIN_LEVELS:
        raise FormwatchError(f"a frame of {width}×{height} is too small to judge")
    if black_level >= frame.full_scale:
        raise FormwatchError(
            f"black_level is {black_level:g}, but the camera's full scale is {frame.full_scale}"
        )
    return measure(frame.pixels, frame.full_scale, black_level, levels=levels)
