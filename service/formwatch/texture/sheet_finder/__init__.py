"""Finding the sheets of paper in a scan or a photograph."""

from formwatch.texture.sheet_finder.sheets import Hole, Sheet, SheetLayout, find_sheets

__all__ = ["Hole", "Sheet", "SheetLayout", "find_sheets"]
