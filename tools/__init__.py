"""Generators of the files that follow from the declared values. Run `python -m tools`."""
