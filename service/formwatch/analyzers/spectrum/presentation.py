"""Turning the estimates into the spectrum, the values and the messages that users see."""

import math
from collections.abc import Sequence

import numpy as np

from formwatch.analyzers.spectrum.declarations import Peak, Spectrum
from formwatch.analyzers.spectrum.estimate import Estimate
from formwatch.core.signals import Value

_MAX_POINTS = 160


def build_spectrum(
    short: Estimate | None, long: Estimate | None, peaks: Sequence[Peak], speed_m_min: float | None
) -> Spectrum:
    """Join the curves of the two estimators, and draw each peak at its wavelength."""
    parts = [np.empty((3, 0))]
    for estimate in short, long:
        if estimate is not None and len(estimate.wavelength_mm):
            part = [estimate.wavelength_mm, estimate.amplitude_percent, estimate.limit_percent]
            parts.append(np.array(part)[:, :: math.ceil(len(part[0]) / _MAX_POINTS)])
    curves = np.concatenate(parts, axis=1)
    curves[0] = curves[0].round(2)
    curves = curves[:, np.unique(curves[0], return_index=True)[1]]
    ends_mm = curves[0, :1].tolist() + curves[0, -1:].tolist()
    for peak in reversed(peaks):
        if peak.wavelength_mm is not None and curves.size:
            nearest = np.abs(curves[0] - peak.wavelength_mm).argmin()
            curves[:2, nearest] = peak.wavelength_mm, peak.amplitude_percent
    wavelengths, amplitudes, limits = map(tuple, curves.round(3).tolist())
    return Spectrum(
        wavelengths,
        amplitudes,
        limits,
        peaks=tuple(peak for peak in peaks if peak.wavelength_mm is not None),
        unresolved=tuple(peak for peak in peaks if peak.wavelength_mm is None),
        min_wavelength_mm=min(ends_mm, default=None),
        max_wavelength_mm=max([*ends_mm, *wavelengths[-1:]], default=None),
        speed_m_min=speed_m_min,
        note=_note(long, speed_m_min),
    )


def build_values(peaks: Sequence[Peak], short_known: bool, long_known: bool) -> dict[str, Value]:
    """Return the values of the strongest peaks. An amplitude is 0 only after a full search."""
    values: dict[str, Value] = {}
    if peaks:
        values["periodic_wavelength_mm"] = peaks[0].wavelength_mm
        values["periodic_frequency_hz"] = peaks[0].frequency_hz
    if peaks or long_known:
        values["periodic_percent"] = peaks[0].amplitude_percent if peaks else 0.0
    bars = [peak for peak in peaks if peak.kind == "barring" and peak.wavelength_mm is not None]
    if bars:
        values["barring_wavelength_mm"] = bars[0].wavelength_mm
    if bars or short_known:
        values["barring_percent"] = bars[0].amplitude_percent if bars else 0.0
    return values


def describe(peak: Peak) -> str:
    """Return a text such as "pulsation of 2.1%, period 3.77 m (3.54 Hz), matches couch roll"."""
    text = f"{peak.kind} of {peak.amplitude_percent:.2g}%"
    if peak.candidates_mm:
        return f"{text}, period {' or '.join(map(_length, peak.candidates_mm))}"
    if peak.wavelength_mm is None:
        shown = f" (it shows at {peak.apparent_hz:.3g} Hz)" if peak.apparent_hz else ""
        return f"{text}, period not known{shown}"
    text += f", period {_length(peak.wavelength_mm)}"
    if peak.frequency_hz is not None:
        text += f" ({peak.frequency_hz:.4g} Hz)"
    if peak.element is not None:
        harmonic = "" if peak.harmonic == 1 else f"harmonic {peak.harmonic} of "
        text += f", matches {harmonic}{peak.element}"
    return text


def _length(mm: float) -> str:
    return f"{mm:.3g} mm" if mm < 999.5 else f"{mm / 1000:.3g} m"


def _note(long: Estimate | None, speed_m_min: float | None) -> str | None:
    if speed_m_min is None:
        return "The speed is not known, so only wavelengths that fit into one frame are measured."
    if long is None:
        return "More frames are needed for the long wavelengths."
    if not len(long.wavelength_mm):
        return (
            "The frames show too little of the web to tell long wavelengths from their aliases. "
            "Raise the frame rate."
        )
    return None
