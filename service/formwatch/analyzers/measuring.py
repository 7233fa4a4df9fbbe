"""The passes over a frame's pixels that all analyzers share."""

from collections import deque
from dataclasses import replace

import numpy as np

from formwatch.analyzers.base import CameraSetup, Context, MeasuredFrame
from formwatch.core.geometry import CameraGeometry, Region
from formwatch.formation.feature_spec import (
    DEFAULT_WAVELET,
    FeatureSpec,
    Optics,
    max_levels,
    spec_for,
)
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import Sampler
from formwatch.formation.validity import why_invalid
from formwatch.texture import signature
from formwatch.texture.indices import count_wire_levels, min_levels
from formwatch_drivers.errors import ImageError
from formwatch_drivers.frame import Frame

# A stuck grabber cycles through its buffers. A working camera's noise never repeats.
_MAX_BUFFERS = 64
_MAX_PIXEL_MM = 4.0


class FrameMeter:
    """Measures one camera's frames in the way that the reference in force was measured."""

    def __init__(self, setup: CameraSetup) -> None:
        self._setup = setup
        self._optics = optics_of(setup.geometry)
        self._key: object = None
        self._fingerprints: deque[int] = deque(maxlen=_MAX_BUFFERS if setup.live else 1)

    def prepare(self, reference: FormationModel | None) -> None:
        """Compile the kernels for frames that this reference will judge. Safe from any thread."""
        for dtype in self._setup.pixel_types:
            signature.prepare(reference.spec.wavelet if reference else DEFAULT_WAVELET, dtype)

    def spec_for(self, frame: Frame, reference: FormationModel | None) -> FeatureSpec:
        """Return how a camera's frame is measured for a reference. Safe from any thread."""
        part = _crop(frame, self._setup.geometry.region)
        if reference:
            return reference.spec.for_frame(part, self._optics)
        spec = spec_for(part, self._optics)
        if problem := _field_of_view_problem(spec.width, spec.height, self._optics):
            raise ImageError(problem)
        return spec

    def measure(self, frame: Frame, context: Context, paper: Region | None = None) -> MeasuredFrame:
        """Measure the configured region, or `paper` within it if the web's edge is in view.

        Raise `ImageError` if the frame is too small for the region, or to show formation.
        """
        reference = context.reference
        if context.learning and reference and not self._has_present_levels(reference.spec):
            reference = None
        key = frame.pixels.shape, frame.full_scale, frame.lossy, reference
        if key != self._key:
            spec = self.spec_for(frame, reference)
            self._model = reference if reference and not reference.spec.mismatch(spec) else None
            self._sampler, self._key = Sampler(spec), key
        spec = self._sampler.spec
        is_too_narrow = paper is not None and max_levels(*paper[2:]) < spec.levels
        region = paper if paper and not is_too_narrow else self._setup.geometry.region
        part = _crop(frame, region)
        measured = self._sampler.measure(part)
        invalid = (
            "no_sheet" if is_too_narrow else why_invalid(measured, part.full_scale, self._model)
        )
        if invalid in (None, "no_sheet") and measured.fingerprint in self._fingerprints:
            invalid = "frozen"
        self._fingerprints.append(measured.fingerprint)
        return MeasuredFrame(part, region[:2] if region else (0, 0), spec, measured, invalid)

    def _has_present_levels(self, spec: FeatureSpec) -> bool:
        """Return False for a reference, such as one of format 1, with other wire-mark levels."""
        optics = self._optics
        return spec.wire_levels == count_wire_levels(
            optics.pixel_size_mm, optics.wire_mark_below_mm
        )


def optics_of(geometry: CameraGeometry) -> Optics:
    return Optics(
        geometry.pixel_size_mm, geometry.md_axis, geometry.black_level, geometry.wire_mark_below_mm
    )


def check_geometry(geometry: CameraGeometry) -> None:
    """Raise `ValueError`, naming the cause, if formation cannot be measured in this way."""
    optics = optics_of(geometry)
    if (optics.pixel_size_mm or 0) > _MAX_PIXEL_MM:
        raise ValueError(
            f"pixels of {optics.pixel_size_mm:g} mm are too coarse to show flocs: pixel_size_mm "
            f"must be at most {_MAX_PIXEL_MM:g}"
        )
    if geometry.region and (problem := _field_of_view_problem(*geometry.region[2:], optics)):
        raise ValueError(f"region is too small: {problem}")


def _field_of_view_problem(width: int, height: int, optics: Optics) -> str | None:
    pixel_size_mm = optics.pixel_size_mm
    levels = min_levels(pixel_size_mm, optics.wire_mark_below_mm)
    if pixel_size_mm is None or max_levels(width, height) >= levels:
        return None
    return (
        f"{width}×{height} pixels of {pixel_size_mm:g} mm show too little paper to measure flocs "
        f"of up to 8 mm: each side needs over {3 << levels} pixels; check pixel_size_mm, or widen "
        "the view"
    )


def _crop(frame: Frame, region: Region | None) -> Frame:
    if region is None:
        return frame
    x, y, width, height = region
    pixels = frame.pixels[y : y + height, x : x + width]
    if pixels.shape != (height, width):
        rows, columns = frame.pixels.shape
        raise ImageError(f"region {list(region)} does not lie within the frame of {columns}×{rows}")
    return replace(frame, pixels=np.ascontiguousarray(pixels))
