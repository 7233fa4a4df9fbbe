"""The passes over a frame's pixels that all analyzers share."""

from formwatch.analyzers.base import CameraSetup, Context, MeasuredFrame
from formwatch.formation.feature_spec import DEFAULT_WAVELET, FeatureSpec, Optics, spec_for
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import Sampler
from formwatch.formation.validity import why_invalid
from formwatch.texture import signature
from formwatch_drivers.frame import Frame


class FrameMeter:
    """Measures one camera's frames in the way that the reference in force was measured."""

    def __init__(self, setup: CameraSetup) -> None:
        self._setup = setup
        self._key: object = None
        self._fingerprint: int | None = None

    def prepare(self, reference: FormationModel | None) -> None:
        """Compile the kernels for frames that this reference will judge. Safe from any thread."""
        for dtype in self._setup.pixel_types:
            signature.prepare(reference.spec.wavelet if reference else DEFAULT_WAVELET, dtype)

    def spec_for(self, frame: Frame, reference: FormationModel | None) -> FeatureSpec:
        """Return how such a frame is measured for a reference. Safe from any thread."""
        geometry = self._setup.geometry
        optics = Optics(geometry.pixel_size_mm, geometry.md_axis, geometry.black_level)
        if reference is None:
            return spec_for(frame, optics)
        like = reference.spec
        return spec_for(frame, optics, like.method, like.wavelet, like.levels)

    def measure(self, frame: Frame, context: Context) -> MeasuredFrame:
        """Raise `ImageError` if the frame is too small for any signature."""
        reference = context.reference
        key = frame.pixels.shape, frame.full_scale, frame.lossy, reference
        if key != self._key:
            spec = self.spec_for(frame, reference)
            self._suitable = reference if reference and not reference.spec.mismatch(spec) else None
            self._sampler, self._key = Sampler(spec), key
        measured = self._sampler.measure(frame)
        invalid = why_invalid(measured, frame.full_scale, self._suitable)
        if invalid in (None, "no_sheet") and measured.fingerprint == self._fingerprint:
            invalid = "frozen"
        self._fingerprint = measured.fingerprint
        return MeasuredFrame(frame, (0, 0), self._sampler.spec, measured, invalid)
