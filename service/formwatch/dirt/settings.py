"""What counts as dirt."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

Box = tuple[int, int, int, int]
"""Left, top, width and height, in pixels."""

EBA_RANGE_MM2 = 0.02, 3.0
"""The particle areas over which a scan's equivalent black area is also reported."""

# Fewer pixels than this have no measurable size, and sensor noise alone can make them.
_MIN_PIXELS = 3


@dataclass(frozen=True, slots=True)
class CountSettings:
    """The limits of a dirt count, and what is known of the sheet."""

    dpi: float | None = None
    """Overrides the resolution that the file states."""
    min_area_mm2: float = 0.04
    min_contrast: float = 0.1
    """How far a particle must differ from the paper around it: 0 is not at all, 1 is black."""
    class_edges_mm2: tuple[float, ...] = (0.04, 0.15, 0.4, 1.0, 5.0)
    """Where each size class begins. The last has no end."""
    exclude: tuple[Box, ...] = ()
    grammage_g_m2: float | None = None
    method: Literal["default", "paper"] = "default"
    """`paper` is Kittler's threshold on the grey levels of the whole image, with no safeguard."""

    def __post_init__(self) -> None:
        if self.dpi is not None and not 10 <= self.dpi <= 50_000:
            raise ValueError(f"the resolution must be from 10 to 50000 dpi, not {self.dpi:g}")
        if not 0 < self.min_area_mm2 <= 100:
            raise ValueError("the minimum area must be above 0 and at most 100 mm²")
        if not 0.02 <= self.min_contrast <= 0.9:
            raise ValueError("the minimum contrast must be from 0.02 to 0.9")
        if not all(low < high for low, high in pairwise((0, *self.class_edges_mm2, math.inf))):
            raise ValueError("the size class edges must be above 0, each larger than the last")
        if self.grammage_g_m2 is not None and not 1 <= self.grammage_g_m2 <= 100_000:
            raise ValueError("the grammage must be from 1 to 100000 g/m²")
        if any(min(box[:2]) < 0 or min(box[2:]) < 1 for box in self.exclude):
            raise ValueError(
                "an excluded region needs left and top from 0, width and height from 1"
            )

    def smallest_mm2(self, pixel_size_mm: float) -> float:
        """Return the area of the smallest particle that is counted with pixels of this size."""
        return max(self.min_area_mm2, _MIN_PIXELS * pixel_size_mm**2)

    def covers_eba_range(self, pixel_size_mm: float) -> bool:
        """Return whether particles are looked for down to the lower end of `EBA_RANGE_MM2`."""
        pixels = math.ceil(EBA_RANGE_MM2[0] / pixel_size_mm**2)
        return self.method == "default" and pixels >= _MIN_PIXELS

    def size_classes(self) -> list[tuple[float, float | None]]:
        """Return the bounds of each size class. The first begins at the minimum area."""
        above = [edge for edge in self.class_edges_mm2 if edge > self.min_area_mm2]
        return list(zip([self.min_area_mm2, *above], [*above, None], strict=True))
