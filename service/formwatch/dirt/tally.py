"""Dirt added up: over a frame, a sheet, a batch or a reel."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from formwatch.dirt.settings import CountSettings


class Counted(Protocol):
    """What a tally needs to know of a particle."""

    @property
    def area_mm2(self) -> float: ...
    @property
    def black_area_mm2(self) -> float: ...
    @property
    def type(self) -> str | None: ...


@dataclass(frozen=True, slots=True)
class SizeClass:
    """The particles from one area up to the next. None where the pixels are too large to tell."""

    from_mm2: float
    to_mm2: float | None
    count: int | None = None
    area_mm2: float | None = None


@dataclass(frozen=True, slots=True)
class Tally:
    """How much dirt was found in how much paper. `Tally()` is the start of a sum."""

    inspected_m2: float = 0.0
    count: int = 0
    area_mm2: float = 0.0
    black_area_mm2: float = 0.0
    """An estimate of the area of black that would take away as much light."""
    min_area_mm2: float | None = None
    """Every particle of this area or more was looked for."""
    classes: tuple[SizeClass, ...] = ()
    type_counts: dict[str, int] = field(default_factory=dict)
    type_areas_mm2: dict[str, float] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        particles: Sequence[Counted],
        inspected_m2: float,
        pixel_size_mm: float,
        settings: CountSettings,
    ) -> "Tally":
        """Add up the particles of one image."""
        smallest = settings.smallest_mm2(pixel_size_mm)
        areas = [particle.area_mm2 for particle in particles]

        def size_class(low: float, high: float | None) -> SizeClass:
            if low < smallest:
                return SizeClass(low, high)
            within = [area for area in areas if low <= area and (high is None or area < high)]
            return SizeClass(low, high, len(within), sum(within, 0.0))

        by_type: dict[str, list[float]] = {}
        for particle in particles:
            if particle.type is not None:
                by_type.setdefault(particle.type, []).append(particle.area_mm2)
        return cls(
            inspected_m2,
            len(areas),
            sum(areas, 0.0),
            sum((particle.black_area_mm2 for particle in particles), 0.0),
            smallest,
            tuple(size_class(*bounds) for bounds in settings.size_classes()),
            {name: len(found) for name, found in by_type.items()},
            {name: sum(found) for name, found in by_type.items()},
        )

    def __add__(self, other: "Tally") -> "Tally":
        """Add two tallies. A size class is known only if both know it."""
        if self.min_area_mm2 is None or other.min_area_mm2 is None:
            return other if self.min_area_mm2 is None else self
        earlier = {(each.from_mm2, each.to_mm2): each for each in self.classes}
        return Tally(
            self.inspected_m2 + other.inspected_m2,
            self.count + other.count,
            self.area_mm2 + other.area_mm2,
            self.black_area_mm2 + other.black_area_mm2,
            max(self.min_area_mm2, other.min_area_mm2),
            tuple(
                _joined(each, earlier.get((each.from_mm2, each.to_mm2))) for each in other.classes
            ),
            _added(self.type_counts, other.type_counts),
            _added(self.type_areas_mm2, other.type_areas_mm2),
        )

    @property
    def ppm(self) -> float | None:
        """The dirt's share of the inspected area, which is also its mm² per m²."""
        return _per(self.area_mm2, self.inspected_m2)

    @property
    def count_per_m2(self) -> float | None:
        return _per(self.count, self.inspected_m2)

    def record(self, grammage_g_m2: float | None = None) -> dict[str, Any]:
        """Return every figure, ready for JSON. Those per kilogram need the grammage."""
        mass_kg = self.inspected_m2 * (grammage_g_m2 or 0) / 1000

        def amounts(count: int | None, area_mm2: float | None) -> dict[str, Any]:
            return {
                "count": count,
                "area_mm2": area_mm2,
                "count_per_m2": _per(count, self.inspected_m2),
                "ppm": _per(area_mm2, self.inspected_m2),
                "count_per_kg": _per(count, mass_kg),
                "area_mm2_per_kg": _per(area_mm2, mass_kg),
            }

        low, high = poisson_interval(self.count)
        return amounts(self.count, self.area_mm2) | {
            "count_per_m2_low": _per(low, self.inspected_m2),
            "count_per_m2_high": _per(high, self.inspected_m2),
            "black_area_mm2": self.black_area_mm2,
            "black_ppm": _per(self.black_area_mm2, self.inspected_m2),
            "inspected_m2": self.inspected_m2,
            "min_area_mm2": self.min_area_mm2,
            "classes": [
                {"from_mm2": each.from_mm2, "to_mm2": each.to_mm2}
                | amounts(each.count, each.area_mm2)
                for each in self.classes
            ],
            "types": [
                {"type": name} | amounts(count, self.type_areas_mm2[name])
                for name, count in sorted(self.type_counts.items())
            ],
        }


def poisson_interval(count: int) -> tuple[float, float]:
    """Return Garwood's exact 95% interval for the mean behind a count."""
    from scipy.special import gammaincinv

    return float(gammaincinv(count, 0.025)) if count else 0.0, float(gammaincinv(count + 1, 0.975))


def _joined(one: SizeClass, other: SizeClass | None) -> SizeClass:
    if other is None or one.count is None or other.count is None:
        return SizeClass(one.from_mm2, one.to_mm2)
    area_mm2 = (one.area_mm2 or 0.0) + (other.area_mm2 or 0.0)
    return SizeClass(one.from_mm2, one.to_mm2, one.count + other.count, area_mm2)


def _added(one: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    return one | {name: one.get(name, 0) + value for name, value in other.items()}


def _per(amount: float | None, whole: float) -> float | None:
    return amount / whole if amount is not None and whole > 0 else None
