"""Finding the sheets of paper in a scan or a photograph."""

from formwatch.texture.sheet_finder.preview import PREVIEW_MM, Preview
from formwatch.texture.sheet_finder.sheets import (
    Hole,
    Sheet,
    SheetLayout,
    find_in_preview,
    find_sheets,
    preview_side,
)

__all__ = [
    "PREVIEW_MM",
    "Hole",
    "Preview",
    "Sheet",
    "SheetLayout",
    "find_in_preview",
    "find_sheets",
    "preview_side",
]
