"""PCA and clusters of the images, without their labels: section 4.1 of the paper."""

from dataclasses import dataclass
from functools import cache
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from formwatch.formation.feature_spec import Method
from formwatch.formation.learning import fit_features
from formwatch.mspc.pca import Floats, principal_axes

Labels = NDArray[np.str_]

_SMALLEST_SUBCLASS = 2
_MAX_SPLITS = 3
_CHANCE = 0.02
_NULL_SAMPLES = 2000


@dataclass(frozen=True, slots=True, eq=False)
class Structure:
    """A two-component PCA of all the whole images."""

    profiles: Floats
    """Each image's features (figure 8)."""
    explained: float
    """The share of their variance in the two components."""
    loadings: Floats
    """Features by components (figure 9)."""
    scores: Floats
    """Images by components (figure 10)."""
    subclasses: list[str]
    """Each image's class, with a letter added where the class falls into clusters."""


def find_structure(features: Floats, labels: Labels, method: Method) -> Structure:
    """Project the images on two components, and look for clusters within each class."""
    pca = fit_features(features, method, n_components=2)
    scores = pca.scores(features)
    explained = scores.var(axis=0).sum() / (features / pca.scale).var(axis=0).sum()
    subclasses = labels.tolist()
    for name in set(subclasses):
        groups = clusters(scores, np.flatnonzero(labels == name))
        if len(groups) > 1:
            for letter, members in zip(ascii_uppercase, sorted(groups, key=min), strict=False):
                for member in members:
                    subclasses[member] += letter if name[-1].isdigit() else f" {letter}"
    return Structure(features, float(explained), pca.loadings, scores, subclasses)


def clusters(
    points: Floats, members: NDArray[np.intp], splits: int = _MAX_SPLITS
) -> list[NDArray[np.intp]]:
    """Split the members by two-means along their longest axis, for as long as there is a gap.

    Two-means splits anything. So a split stands only if it is tighter than nearly all splits of
    evenly spread points, which is the least favourable way for one group to lie.
    """
    if len(members) < 2 * _SMALLEST_SUBCLASS or not splits:
        return [members]
    along = points[members] @ principal_axes(np.cov(points[members].T))[1][:, 0]
    explained = _explained_by_cuts(np.sort(along))
    if explained.max() <= _explained_by_chance(min(len(members), 200)):
        return [members]
    halves = np.split(members[along.argsort()], [_SMALLEST_SUBCLASS + int(explained.argmax())])
    return [group for half in halves for group in clusters(points, half, splits - 1)]


def _explained_by_cuts(ordered: Floats) -> Floats:
    """Return the share of the variance between the two sides of each allowed cut."""
    n = ordered.shape[-1]
    centred = ordered - ordered.mean(axis=-1, keepdims=True)
    below = np.arange(_SMALLEST_SUBCLASS, n - _SMALLEST_SUBCLASS + 1)
    between = centred.cumsum(axis=-1)[..., below - 1] ** 2 * n / (below * (n - below))
    return np.asarray(between / (centred**2).sum(axis=-1, keepdims=True))


@cache
def _explained_by_chance(n: int) -> float:
    even = np.sort(np.random.default_rng(0).random((_NULL_SAMPLES, n)))
    return float(np.quantile(_explained_by_cuts(even).max(axis=-1), 1 - _CHANCE))
