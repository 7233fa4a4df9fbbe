"""The mark of the forming wire: its pitch, angle and strength."""

from formwatch.analyzers.wire_mark.analyzer import WireMark, WireMarkAnalyzer, WireMarkSettings

__all__ = ["WireMark", "WireMarkAnalyzer", "WireMarkSettings"]
