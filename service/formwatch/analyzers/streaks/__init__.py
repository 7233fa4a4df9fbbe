"""Streaks along MD, and the CD profile of the look-through."""

from formwatch.analyzers.streaks.analyzer import StreakAnalyzer
from formwatch.analyzers.streaks.declarations import CdProfile, Streak, StreakSettings

__all__ = ["CdProfile", "Streak", "StreakAnalyzer", "StreakSettings"]
