"""Faults of the lamp, the strobe, the lens and the window."""

from formwatch.analyzers.image_quality.analyzer import ImageQualityAnalyzer

__all__ = ["ImageQualityAnalyzer"]
