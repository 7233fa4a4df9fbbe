"""How a classifier's answers compare with the truth."""

from dataclasses import dataclass

import numpy as np

from formwatch.dirt.decision_rules import Floats, Indices


@dataclass(frozen=True)
class Confusion:
    counts: Indices
    """A row per true type, a column per answer. Further columns are answers that are never true."""

    @classmethod
    def of(cls, truth: Indices, answers: Indices, types: int, columns: int = 0) -> "Confusion":
        counts = np.zeros((types, max(types, columns)), np.intp)
        np.add.at(counts, (truth, answers), 1)
        return cls(counts)

    @property
    def recalls(self) -> Floats:
        return np.asarray(self.counts.diagonal() / self.counts.sum(axis=1))

    @property
    def accuracy(self) -> float:
        return float(self.counts.trace() / self.counts.sum())

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the types' recalls, which a common type cannot dominate."""
        return float(self.recalls.mean())
