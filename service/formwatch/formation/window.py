"""The frames of a quarter of a second, which are assessed together."""

from collections import Counter
from dataclasses import dataclass, field

from formwatch.formation.assessment import Invalid
from formwatch.formation.static import Pair
from formwatch.mspc.pca import Floats

WINDOW_S = 0.25


@dataclass(slots=True)
class Window:
    """At a low frame rate, a window is a single frame."""

    start_s: float
    samples: list[Floats] = field(default_factory=list)
    pairs: list[Pair] = field(default_factory=list)
    """Valid frames, each with the valid one before it."""
    invalid: Counter[Invalid] = field(default_factory=Counter)
    brightness_sum: float = 0.0

    @property
    def n_frames(self) -> int:
        return len(self.samples) + self.invalid.total()

    @property
    def mostly_invalid(self) -> Invalid | None:
        """Give the commonest reason, if most frames are invalid."""
        return self.invalid.most_common(1)[0][0] if 2 * len(self.samples) < self.n_frames else None
