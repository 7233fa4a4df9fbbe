"""The edge of the web, and anything else in the picture that is not paper."""

from formwatch.analyzers.edge.analyzer import EdgeAnalyzer, EdgeSettings

__all__ = ["EdgeAnalyzer", "EdgeSettings"]
