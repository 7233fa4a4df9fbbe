"""Holes, light spots and large dark spots."""

from formwatch.analyzers.defects.analyzer import DefectAnalyzer

__all__ = ["DefectAnalyzer"]
