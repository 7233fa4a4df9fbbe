"""Comparing each peak with its alarm limit."""

from collections.abc import Mapping

from formwatch.analyzers.spectrum.baseline import Baseline
from formwatch.analyzers.spectrum.declarations import (
    BARRING_BELOW_MM,
    Peak,
    PeakKind,
    SpectrumSettings,
)
from formwatch.analyzers.spectrum.elements import ElementTable
from formwatch.analyzers.spectrum.estimate import Line
from formwatch.analyzers.spectrum.presentation import describe
from formwatch.core.alarm_rules import Condition
from formwatch.core.geometry import MachineElement

_MARGIN_SIGMAS = 3
"""It keeps the noise of a short average from raising the alarm."""
_PEAKS_IN_MESSAGE = 3


def judge(
    line: Line,
    baseline: Baseline,
    settings: SpectrumSettings,
    elements: Mapping[str, MachineElement],
) -> tuple[float, Peak]:
    """Return a line's alarm level, and the line as users see it."""
    limit = min(settings.growth * baseline.normal_percent(line), settings.max_percent)
    limit = max(limit + _MARGIN_SIGMAS * line.error_percent, settings.min_percent)
    match = None
    if line.wavelength_mm is not None:
        is_barring = line.wavelength_mm < BARRING_BELOW_MM
        match = ElementTable(elements, line.speed_m_min).match(line.wavelength_mm)
    elif line.candidates_mm:
        is_barring = max(line.candidates_mm) < BARRING_BELOW_MM
    else:
        is_barring = line.apparent_hz is None
    element, harmonic = match or (None, None)
    return line.amplitude_percent / limit, Peak(
        wavelength_mm=line.wavelength_mm and _rounded(line.wavelength_mm),
        frequency_hz=line.frequency_hz and _rounded(line.frequency_hz),
        amplitude_percent=round(line.amplitude_percent, 3),
        element=element,
        harmonic=harmonic,
        kind="barring" if is_barring else "pulsation",
        limit_percent=round(limit, 3),
        apparent_hz=line.apparent_hz and _rounded(line.apparent_hz),
        candidates_mm=tuple(map(_rounded, line.candidates_mm)),
    )


def condition(kind: PeakKind, judged: list[tuple[float, Peak]], can_judge: bool) -> Condition:
    """Return the condition of one cause, from its peaks in falling order of level."""
    level = judged[0][0] if judged else 0.0
    if level <= 1 and not can_judge:
        return Condition(None, cause=kind)
    worst = judged[:1] + [each for each in judged[1:_PEAKS_IN_MESSAGE] if each[0] > 1]
    return Condition(level, "; ".join(describe(peak) for _, peak in worst), kind)


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
