"""The formation indices, and the verdict on formation."""

from formwatch.analyzers.formation.analyzer import FormationAnalyzer

__all__ = ["FormationAnalyzer"]
