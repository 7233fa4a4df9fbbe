"""Particles of known type as rows of numbers, dealt into folds for cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.decision_rules import Floats, Indices
from formwatch.dirt.descriptors import COLUMNS, GREY_COLUMNS, describe
from formwatch.dirt.model import check_type_names
from formwatch.errors import ModelError
from formwatch.lab.synthesis.library import Library
from formwatch_drivers.frame import Gamma

FOLDS = 5
# Four folds of ten particles are enough for the paper's mixture of seven Gaussians.
MIN_PER_TYPE = 10


@dataclass(frozen=True)
class Examples:
    types: tuple[str, ...]
    features: tuple[str, ...]
    rows: Floats
    labels: Indices
    """Indices into `types`."""
    folds: Indices

    def take(self, chosen: NDArray[np.bool_] | Indices) -> "Examples":
        rows, labels, folds = self.rows[chosen], self.labels[chosen], self.folds[chosen]
        return replace(self, rows=rows, labels=labels, folds=folds)

    def of_types(self, labels: Sequence[int]) -> "Examples":
        """Keep these types, given in rising order."""
        kept = self.take(np.isin(self.labels, labels))
        types = tuple(self.types[label] for label in labels)
        return replace(kept, types=types, labels=np.searchsorted(labels, kept.labels))

    def thinned(self, most_per_type: int) -> "Examples":
        """Keep an even spread of any type that has more examples than this."""
        members = [np.flatnonzero(self.labels == label) for label in range(len(self.types))]
        kept = [
            each[np.linspace(0, len(each) - 1, min(len(each), most_per_type)).astype(int)]
            for each in members
        ]
        return self.take(np.concatenate(kept))

    def splits(self) -> Iterator[tuple[Indices, Indices]]:
        """Yield the rows to learn from, and the rows to test on, for each fold."""
        for fold in np.unique(self.folds):
            yield np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)


def examples_of(library: Library, gamma: Gamma | None = None) -> Examples:
    """Describe the accepted particles, in the encoding of `gamma` or else of the first sheet."""
    entries = library.accepted
    features = COLUMNS if library.colour else GREY_COLUMNS
    labels = np.array([library.types.index(entry.type) for entry in entries])
    folds = deal_folds(labels, [each.origin for each in entries], [each.name for each in entries])
    rows = describe(
        [entry.particle.with_gamma(gamma or library.gamma) for entry in entries], features
    )
    return Examples(library.types, features, rows, labels, folds)


def require_learnable(library: Library) -> None:
    try:
        check_type_names(library.types)
    except ValueError as error:
        raise ModelError(f"{error}; each subfolder of sheets is a type") from error
    for dirt_type in library.types:
        found = len({entry.name for entry in library.accepted if entry.type == dirt_type})
        if found < MIN_PER_TYPE:
            raise ModelError(
                f"{dirt_type} has {found} particles, and a type needs at least {MIN_PER_TYPE}; "
                "scan more sheets, or lower --min-area-mm2 or --min-contrast"
            )


def deal_folds(labels: Indices, sheets: Sequence[str], particles: Sequence[str]) -> Indices:
    """Assign each example to a fold, from the sheet and the particle that it first came from.

    Copies of a particle always share a fold. Whole sheets do too where each type has enough of
    them, which also tests how well the model carries over to another sheet.
    """
    by_sheet = _deal(labels, sheets)
    counts = np.zeros((labels.max() + 1, FOLDS), int)
    np.add.at(counts, (labels, by_sheet), 1)
    enough = counts.all() and (counts.sum(axis=1) - counts.max(axis=1)).min() >= MIN_PER_TYPE
    return by_sheet if enough else _deal(labels, particles)


def _deal(labels: Indices, groups: Sequence[str]) -> Indices:
    in_type_order = dict.fromkeys(groups[index] for index in np.argsort(labels, kind="stable"))
    folds = {group: turn % FOLDS for turn, group in enumerate(in_type_order)}
    return np.array([folds[group] for group in groups])
