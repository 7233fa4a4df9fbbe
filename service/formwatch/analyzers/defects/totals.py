"""Defects added up: over a window, a reel, or since the start."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from formwatch.core.events import Counter

KINDS = "hole", "light_spot", "dark_spot"


@dataclass(frozen=True, slots=True)
class DefectTotals:
    """How many defects were found in how much paper. `DefectTotals()` is the start of a sum."""

    holes: int = 0
    light_spots: int = 0
    dark_spots: int = 0
    unlisted: int = 0
    """Those of the defects above that were beyond the quota, and have no event."""
    ignored_marks: int = 0
    """Marks that were not defects of the paper. One that stays is counted in each frame."""
    largest_hole_mm2: float = 0.0
    inspected_m2: float = 0.0
    passed_m: float = 0.0
    """The length of web that passed while its speed was known."""
    seen_m: float = 0.0
    """The part of that length which was inspected."""

    def __add__(self, other: "DefectTotals") -> "DefectTotals":
        sums = {name: getattr(self, name) + getattr(other, name) for name in _FIELDS}
        sums["largest_hole_mm2"] = max(self.largest_hole_mm2, other.largest_hole_mm2)
        return DefectTotals(**sums)

    @property
    def counts(self) -> tuple[int, int, int]:
        """In the order of `KINDS`."""
        return self.holes, self.light_spots, self.dark_spots

    @property
    def in_view_percent(self) -> float | None:
        """The share of the web's length that was inspected."""
        return min(100 * self.seen_m / self.passed_m, 100.0) if self.passed_m else None

    def record(self) -> dict[str, Any]:
        """Return the figures for a reel report. The counts are None if nothing was inspected."""
        found = {
            "count": sum(self.counts),
            "holes": self.holes,
            "light_spots": self.light_spots,
            "dark_spots": self.dark_spots,
            "largest_hole_mm2": self.largest_hole_mm2,
        }
        return (found if self.inspected_m2 else dict.fromkeys(found)) | {
            "unlisted": self.unlisted,
            "ignored_marks": self.ignored_marks,
            "inspected_m2": self.inspected_m2,
            "in_view_percent": self.in_view_percent,
        }

    def counters(self) -> Iterable[Counter]:
        """Return the figures for Prometheus."""
        for kind, count in zip(KINDS, self.counts, strict=True):
            yield Counter("defects", "Defects found, listed or not.", count, (("kind", kind),))
        yield Counter("defects_unlisted", "Defects beyond the quota of events.", self.unlisted)
        yield Counter(
            "defect_marks_ignored",
            "Marks taken for the window, a droplet, a streak, the seam or the edge.",
            self.ignored_marks,
        )
        yield Counter(
            "defect_inspected_square_meters", "Paper inspected for defects.", self.inspected_m2
        )


_FIELDS = tuple(field.name for field in fields(DefectTotals))
