"""Which peaks are normal for one reference.

For each wavelength, the baseline is the largest amplitude that the paper can have had: that of a
peak which was found, or else the detection limit. The first estimate sets it. During the learning
time it falls, as the noise averages out, and then it is fixed. A fault that starts or grows is
therefore not learnt.

A strong line, or its alias, can hide another one from the first searches. A line that is found
later is therefore measured again in the first paper, at the frequency that is now known.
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
    Recording,
    is_close,
)

LEARNING_S = 300.0

_GRID_MM = np.geomspace(MIN_WAVELENGTH_MM, MAX_WAVELENGTH_MM, 48)
_ALIAS_WANDER_HZ = 1.0
_MAX_LINES = 32
_SIGMAS = 3
_BETTER = 0.8
_HIDDEN_BINS = 5


@dataclass(slots=True)
class Baseline:
    """The normal amplitudes of one estimator's wavelengths."""

    limits_percent: Floats
    """The lowest detection limit during learning, at each wavelength of a fixed grid."""
    lines: list[Line]
    """Each amplitude is the upper end of its confidence interval."""
    resolution_hz: float
    learnt_s: float = 0.0
    standing: tuple[Line, ...] = ()
    """What stood still in the first pictures. At another speed, it may show as barring."""
    recordings: list[Recording] = field(default_factory=list)
    """The first paper, at each resolution. It is kept during learning, and is not stored."""

    @classmethod
    def start(cls, estimate: Estimate) -> Self:
        lines = [_upper_bound(line) for line in estimate.lines]
        recordings = [estimate.recording] if estimate.recording else []
        limits = _limits_on_grid(estimate)
        return cls(limits, lines, estimate.resolution_hz, 0.0, estimate.standing, recordings)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        limits = np.array(stored["limits_percent"], float).reshape(_GRID_MM.shape)
        lines = [Line(**line) for line in stored["lines"]]
        standing = tuple(Line(**line) for line in stored["standing"])
        resolution_hz, learnt_s = float(stored["resolution_hz"]), float(stored["learnt_s"])
        return cls(limits, lines, resolution_hz, learnt_s, standing)

    def to_json(self) -> dict[str, Any]:
        return {
            "limits_percent": self.limits_percent.round(3).tolist(),
            "lines": [asdict(line) for line in self.lines],
            "standing": [asdict(line) for line in self.standing],
            "resolution_hz": self.resolution_hz,
            "learnt_s": self.learnt_s,
        }

    def learn(self, estimate: Estimate) -> None:
        """Refine the baseline with a later estimate."""
        is_finer = estimate.resolution_hz < _BETTER * self.resolution_hz
        lines = self.lines.copy()
        if is_finer and self.recordings and estimate.recording:
            self.recordings.append(estimate.recording)
        for line in map(_upper_bound, estimate.lines):
            index = next((i for i, known in enumerate(self.lines) if _is_same(line, known)), None)
            if is_finer and self._was_hidden(line, index):
                lines.append(line)
            elif index is None:
                normal = max(self.normal_percent(line), self._first_percent(line))
                lines.append(_capped(line, normal))
            else:
                lines[index] = _refined(lines[index], line)
        self.lines = lines[:_MAX_LINES]
        self.limits_percent = np.minimum(self.limits_percent, _limits_on_grid(estimate))
        self.resolution_hz = min(self.resolution_hz, estimate.resolution_hz)
        self.learnt_s += estimate.duration_s
        if self.learnt_s >= LEARNING_S:
            self.recordings.clear()

    def normal_percent(self, line: Line) -> float:
        """Return the largest amplitude that this peak can have had during learning."""
        stood = [each for each in self.standing if _is_other_speed(line, each)]
        alike = [known.amplitude_percent for known in stood if _is_same(line, known)]
        if same := [known.amplitude_percent for known in self.lines if _is_same(line, known)]:
            return max(same + alike)
        alike += [known.amplitude_percent for known in self.lines if _may_be_same(line, known)]
        if line.wavelength_mm is None:
            return max([float(np.median(self.limits_percent)), *alike])
        return max([float(np.interp(line.wavelength_mm, _GRID_MM, self.limits_percent)), *alike])

    def can_judge(self, estimate: Estimate, growth: float, min_percent: float) -> bool:
        """Return whether an estimate is sensitive enough to show that no peak is over its limit."""
        limits = np.maximum(growth * self.limits_percent, min_percent)
        return estimate.is_settled or bool((_limits_on_grid(estimate) <= limits).mean() >= 0.5)

    def _first_percent(self, line: Line) -> float:
        """Return the amplitude that all of the first paper had at a line. Noise seldom does."""
        return min((each.amplitude_of(line) for each in self.recordings), default=0.0)

    def _was_hidden(self, line: Line, own_index: int | None) -> bool:
        """Return whether shorter segments could not separate a line from 0 Hz or another line."""
        position = (line.apparent_hz or 0) / self.resolution_hz
        return position < _HIDDEN_BINS or any(
            abs(position - (known.apparent_hz or 0) / self.resolution_hz)
            < max(_HIDDEN_BINS, 2 * known.amplitude_percent / line.amplitude_percent)
            for index, known in enumerate(self.lines)
            if index != own_index and known.amplitude_percent > line.amplitude_percent / 2
        )


def _limits_on_grid(estimate: Estimate) -> Floats:
    if not len(estimate.wavelength_mm):
        return np.full(len(_GRID_MM), estimate.limit_percent[0])
    return np.interp(_GRID_MM, estimate.wavelength_mm, estimate.limit_percent)


def _upper_bound(line: Line) -> Line:
    return replace(line, amplitude_percent=line.amplitude_percent + _SIGMAS * line.error_percent)


def _capped(line: Line, max_percent: float) -> Line:
    return replace(line, amplitude_percent=min(line.amplitude_percent, max_percent))


def _refined(known: Line, line: Line) -> Line:
    """Lower a bound, but not below the amplitude first measured, so that a dip is not learnt."""
    if line.error_percent < _BETTER * known.error_percent:
        lowest = known.amplitude_percent - _SIGMAS * (known.error_percent - line.error_percent)
        amplitude = min(max(line.amplitude_percent, lowest), known.amplitude_percent)
        known = replace(known, amplitude_percent=amplitude, error_percent=line.error_percent)
    if line.wavelength_mm is not None and (
        known.wavelength_mm is None or _is_same_speed(line, known)
    ):
        known = replace(known, wavelength_mm=line.wavelength_mm, speed_m_min=line.speed_m_min)
    return known


def _is_same(line: Line, known: Line) -> bool:
    """At another speed, a roll keeps its wavelength and a pump keeps its frequency."""
    if line.wavelength_mm is not None and known.wavelength_mm is not None:
        return is_close(line.wavelength_mm, known.wavelength_mm, line.tolerance) or is_close(
            line.frequency_hz, known.frequency_hz, line.tolerance
        )
    return is_close(line.apparent_hz, known.apparent_hz, line.tolerance) and (
        known.speed_m_min is None or _is_same_speed(line, known)
    )


def _may_be_same(line: Line, known: Line) -> bool:
    """Without its wavelength, nobody can say where a line goes when the speed changes."""
    if line.wavelength_mm is not None and known.wavelength_mm is not None:
        return False
    if line.apparent_hz is None or known.apparent_hz is None or not _is_same_speed(line, known):
        return True
    return abs(line.apparent_hz - known.apparent_hz) < _ALIAS_WANDER_HZ


def _is_same_speed(line: Line, known: Line) -> bool:
    return is_close(line.speed_m_min, known.speed_m_min, SAME_SPEED)


def _is_other_speed(line: Line, known: Line) -> bool:
    return None not in (line.speed_m_min, known.speed_m_min) and not _is_same_speed(line, known)
