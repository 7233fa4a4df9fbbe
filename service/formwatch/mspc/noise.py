"""How a reference varies in time: what averaging removes, and what it does not."""

from dataclasses import dataclass

import numpy as np

from formwatch.mspc.pca import Floats

_MIN_BLOCKS = 10
_LONGEST_BLOCK = 60


@dataclass(frozen=True, slots=True, eq=False)
class Noise:
    """Normal variation, split by how long it lasts."""

    mean: Floats
    n_rows: int
    """How many distinct rows the mean rests on."""
    quick: Floats
    """The covariance of what changes from each row to the next."""
    lasting: Floats
    """Each variable's variance that outlasts many rows."""


def measure_noise(rows: Floats) -> Noise:
    """Split the variation of rows that are in the order of their time."""
    # Successive differences are blind to anything slow (von Neumann).
    steps = np.diff(rows, axis=0)
    quick = steps.T @ steps / (2 * len(steps))
    size = min(max(len(rows) // _MIN_BLOCKS, 1), _LONGEST_BLOCK)
    blocks = rows[: len(rows) // size * size].reshape(-1, size, rows.shape[1]).mean(axis=1)
    # Twice what quick noise explains is taken off, so that chance is not mistaken for memory.
    lasting = np.maximum(blocks.var(axis=0, ddof=1) - 2 * quick.diagonal() / size, 0)
    return Noise(rows.mean(axis=0), len(np.unique(rows.sum(axis=1))), quick, lasting)
