"""Periodic variation along MD: pulsation and barring."""

from formwatch.analyzers.spectrum.analyzer import SpectrumAnalyzer
from formwatch.analyzers.spectrum.declarations import Peak, Spectrum, SpectrumSettings

__all__ = ["Peak", "Spectrum", "SpectrumAnalyzer", "SpectrumSettings"]
