"""Sheets whose dirt is known: semisynthetic ones from scans, and wholly simulated ones."""
