"""Finding particles random places where they touch nothing (Algorithm 3 of Strokina et al.)."""

import numpy as np
from numpy.typing import NDArray

from formwatch.errors import UsageError

Box = tuple[slice, slice]

_ATTEMPTS = 2000


def claim_place(free: NDArray[np.bool_], room: NDArray[np.bool_], rng: np.random.Generator) -> Box:
    """Choose a box in which every pixel of `room` is free, and mark those pixels as taken."""
    height, width = room.shape
    spare = np.subtract(free.shape, room.shape)
    for _ in range(_ATTEMPTS if spare.min() >= 0 else 0):
        top, left = rng.integers(spare + 1).tolist()
        box = slice(top, top + height), slice(left, left + width)
        if free[box][room].all():
            free[box][room] = False
            return box
    raise UsageError("the sheet has no room for so many particles apart; ask for less dirt")


def grown(box: Box, margin_px: int, shape: tuple[int, ...]) -> Box:
    """Add a margin to a box, as far as an image of this shape allows."""
    rows, columns = (
        slice(max(side.start - margin_px, 0), min(side.stop + margin_px, end))
        for side, end in zip(box, shape, strict=False)
    )
    return rows, columns
