"""The cross-validated linear classifier by which the paper chose its number of components."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import KFold

from formwatch.formation.feature_spec import Method
from formwatch.formation.learning import fit_features
from formwatch.lab.study.structure import Labels
from formwatch.mspc.pca import Floats

_MIN_IMAGES = 3
_MAX_COMPONENTS = 5
_MAX_FOLDS = 24


@dataclass(frozen=True, slots=True, eq=False)
class Classification:
    classes: list[str]
    folds: int
    accuracy: Floats
    """With one component, with two, and so on."""
    confusion: NDArray[np.int64]
    """True class by predicted class, with the paper's two components."""


def cross_validate(features: Floats, labels: Labels, method: Method) -> Classification | None:
    """Classify each image by a PCA and a discriminant that never saw it.

    Classes of one or two images take no part; without two larger ones there is no result.
    """
    classes = [n for n in dict.fromkeys(labels.tolist()) if (labels == n).sum() >= _MIN_IMAGES]
    if len(classes) < 2:
        return None
    taking_part = np.isin(labels, classes)
    features, labels = features[taking_part], labels[taking_part]
    folds = min(len(labels), _MAX_FOLDS)
    most = min(_MAX_COMPONENTS, len(labels) - 1 - len(classes), features.shape[1] - 1)
    predicted = np.empty((most, len(labels)), labels.dtype)
    for train, test in KFold(folds, shuffle=True, random_state=0).split(features):
        scores = fit_features(features[train], method, most).scores(features)
        for index in range(most):
            leading = scores[:, : index + 1]
            discriminant = LinearDiscriminantAnalysis().fit(leading[train], labels[train])
            predicted[index, test] = discriminant.predict(leading[test])
    confusion = confusion_matrix(labels, predicted[1], labels=classes)
    return Classification(classes, folds, (predicted == labels).mean(axis=1), confusion)
