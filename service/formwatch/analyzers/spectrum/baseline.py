"""Which peaks are normal for one reference.

For each wavelength, the baseline is the largest amplitude that the paper can have had: that of a
peak which was found, or else the detection limit. The first estimate sets it. During the learning
time it can only fall, and after that it is fixed. A fault that starts or grows is never learnt.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from formwatch.analyzers.spectrum.estimate import (
    MAX_WAVELENGTH_MM,
    MIN_WAVELENGTH_MM,
    SAME_SPEED,
    Estimate,
    Floats,
    Line,
    is_close,
)

LEARNING_S = 300.0

_GRID_MM = np.geomspace(MIN_WAVELENGTH_MM, MAX_WAVELENGTH_MM, 48)
_SAME_PEAK = 0.025
_MAX_LINES = 32


@dataclass(slots=True)
class Baseline:
    """The normal amplitudes of one estimator's wavelengths."""

    limits_percent: Floats
    """The lowest detection limit during learning, at each wavelength of a fixed grid."""
    lines: list[Line] = field(default_factory=list)
    learnt_s: float = 0.0

    @classmethod
    def start(cls, estimate: Estimate) -> Self:
        return cls(_limits_on_grid(estimate), [_upper_bound(line) for line in estimate.lines])

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        limits = np.array(stored["limits_percent"], float).reshape(_GRID_MM.shape)
        return cls(
            limits,
            [_upper_bound(Line(**line)) for line in stored["lines"]],
            float(stored["learnt_s"]),
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "limits_percent": self.limits_percent.round(3).tolist(),
            "lines": [asdict(line) for line in self.lines],
            "learnt_s": self.learnt_s,
        }

    def learn(self, estimate: Estimate) -> None:
        """Lower the baseline to what a later estimate shows."""
        for line in map(_upper_bound, estimate.lines):
            same = [known for known in self.lines if _is_same(line, known, strictly=True)]
            amplitude = min(line.amplitude_percent, self.normal_percent(line))
            if same or len(self.lines) < _MAX_LINES:
                self.lines = [known for known in self.lines if known not in same]
                self.lines.append(replace(line, amplitude_percent=amplitude))
        self.limits_percent = np.minimum(self.limits_percent, _limits_on_grid(estimate))
        self.learnt_s += estimate.duration_s

    def normal_percent(self, line: Line) -> float:
        """Return the largest amplitude that this peak can have had during learning."""
        for strictly in True, False:
            same = [k.amplitude_percent for k in self.lines if _is_same(line, k, strictly)]
            if same and strictly:
                return max(same)
        if line.wavelength_mm is None:
            return max([float(np.median(self.limits_percent)), *same])
        return max([float(np.interp(line.wavelength_mm, _GRID_MM, self.limits_percent)), *same])

    def can_judge(self, estimate: Estimate, growth: float, min_percent: float) -> bool:
        """Return whether an estimate is sensitive enough to show that no peak is over its limit."""
        limits = np.maximum(growth * self.limits_percent, min_percent)
        return estimate.is_settled or bool((_limits_on_grid(estimate) <= limits).mean() >= 0.5)


def _limits_on_grid(estimate: Estimate) -> Floats:
    if not len(estimate.wavelength_mm):
        return np.full(len(_GRID_MM), estimate.limit_percent[0])
    return np.interp(_GRID_MM, estimate.wavelength_mm, estimate.limit_percent)


def _upper_bound(line: Line) -> Line:
    amplitude = line.amplitude_percent + 3 * line.error_percent
    return replace(line, amplitude_percent=amplitude, error_percent=0.0, candidates_mm=())


def _is_same(line: Line, known: Line, strictly: bool) -> bool:
    """Return whether two lines are, or if not `strictly` may be, from the same cause.

    At another speed, a roll keeps its wavelength and a pump keeps its frequency.
    """
    if line.wavelength_mm is not None and known.wavelength_mm is not None:
        return is_close(line.wavelength_mm, known.wavelength_mm, _SAME_PEAK) or is_close(
            line.frequency_hz, known.frequency_hz, _SAME_PEAK
        )
    if is_close(line.apparent_hz, known.apparent_hz, _SAME_PEAK):
        return True
    # An alias moves with the speed in a way that cannot be predicted without its wavelength.
    is_comparable = line.apparent_hz and is_close(line.speed_m_min, known.speed_m_min, SAME_SPEED)
    return not strictly and not is_comparable
