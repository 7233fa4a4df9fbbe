"""Counting and classifying dirt in pulp and paper."""
