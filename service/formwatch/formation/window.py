"""The frames of a third of a second, which are assessed together."""

from collections import Counter, deque
from dataclasses import dataclass, field

from formwatch.formation.assessment import Invalid
from formwatch.formation.static import Pair
from formwatch.mspc.pca import Floats

WINDOW_S = 1 / 3


@dataclass(slots=True)
class Window:
    """At a low frame rate, a window is a single frame."""

    start_s: float
    pairs: deque[Pair]
    """The last few valid frames, each with the valid one before it."""
    samples: list[Floats] = field(default_factory=list)
    invalid: Counter[Invalid] = field(default_factory=Counter)
    brightness_sum: float = 0.0

    @property
    def n_frames(self) -> int:
        return len(self.samples) + self.invalid.total()

    @property
    def mostly_invalid(self) -> Invalid | None:
        """Give the commonest reason, if most frames are invalid."""
        return self.invalid.most_common(1)[0][0] if 2 * len(self.samples) < self.n_frames else None
