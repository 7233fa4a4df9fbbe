"""Whether filled holes vary as much as the sheet around them (section 5.1 of the paper)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtr

SIGNIFICANCE = 0.02

Patches = Sequence[NDArray[np.floating[Any]]]


@dataclass(frozen=True)
class FTest:
    variance_ratio: float
    p_value: float

    @classmethod
    def of(cls, generated: Patches, original: Patches) -> Self | None:
        """Compare deviations from the local mean, a patch for each hole. None if too few."""
        if len(generated) < 2 or not any(patch.any() for patch in original):
            return None
        (variance, freedom), (usual, usual_freedom) = _variance(generated), _variance(original)
        below = fdtr(freedom, usual_freedom, variance / usual)
        return cls(variance / usual, float(2 * min(below, 1 - below)))

    @property
    def passed(self) -> bool:
        return self.p_value >= SIGNIFICANCE


def _variance(patches: Patches) -> tuple[float, float]:
    """Return the variance and its degrees of freedom.

    Neighbouring pixels are far from independent, and counting each would make the test reject a
    clean sheet against itself. So the degrees of freedom are those of a χ² that scatters as much
    as the patches do (Satterthwaite's approximation).
    """
    squares = np.array([np.square(patch).sum(dtype=np.float64) for patch in patches])
    sizes = np.array([patch.size for patch in patches])
    variance = squares.sum() / sizes.sum()
    scatter = len(patches) * (squares - variance * sizes).var(ddof=1)
    freedom = 2 * squares.sum() ** 2 / scatter if scatter else np.inf
    return float(variance), float(min(freedom, sizes.sum()))
