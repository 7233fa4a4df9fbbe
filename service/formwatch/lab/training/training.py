"""Choosing features and a classifier by cross-validation, and making a model of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from formwatch.dirt.decision_rules import Floats, Gaussian, frozen
from formwatch.dirt.descriptors import TRAITS
from formwatch.dirt.model import DirtModel, Envelope, Feature
from formwatch.lab.training.classifiers import RIDGE, WITHOUT_SELECTION, classifiers, to_rule
from formwatch.lab.training.confusion import Confusion
from formwatch.lab.training.examples import MIN_PER_TYPE, Examples
from formwatch.lab.training.selection import ForwardSelector
from formwatch_drivers.frame import Gamma

# More adds minutes to an SVM's training, and next to nothing to its accuracy.
MAX_PER_TYPE = 1500
CANDIDATES = tuple(classifiers(2))

# Features are logarithms or shares, so that a smaller spread than this is mere rounding.
_SMALLEST_SCALE = 0.01
# An envelope reaches this many times the squared distance that holds most of the type. The
# farthest particles do not set it, since some of them are strays of another type.
_ENVELOPE_SHARE, _ENVELOPE_REACH = 0.8, 4.0
# Ten examples show little of a type's spread, and come from one pulp. Each feature therefore gets
# this standard deviation besides its own. It falls in proportion as the examples grow in number.
# Hue gets little, because it is all that sets grey plastic apart from other dirt.
_UNSEEN_SHAPE = 0.08
_UNSEEN_SPREADS = {
    "mean_intensity": 0.12,
    "core_brightness": 0.15,
    "core_grain": 0.35,
    "hue_std_deg": 0.9,
    **dict.fromkeys(("hue_cos", "hue_sin", "red_tint", "blue_tint"), 0.04),
    **dict.fromkeys(("red_loss", "blue_loss"), 0.06),
}


@dataclass(frozen=True)
class Trial:
    classifier: str
    confusion: Confusion
    """Of particles that were held out."""

    def record(self, types: Sequence[str]) -> dict[str, Any]:
        return {
            "classifier": self.classifier,
            "accuracy": self.confusion.accuracy,
            "balanced_accuracy": self.confusion.balanced_accuracy,
            "recall": dict(zip(types, self.confusion.recalls.tolist(), strict=True)),
        }


def train_model(
    examples: Examples,
    dpi: float,
    colour: bool,
    candidates: Sequence[str] = CANDIDATES,
    gamma: Gamma = 1.0,
) -> tuple[DirtModel, Trial]:
    """Return the model of the best candidate, with that candidate's trial."""
    examples = examples.thinned(MAX_PER_TYPE)
    trial = max(
        cross_validate(examples, candidates), key=lambda trial: trial.confusion.balanced_accuracy
    )
    standard, centre, scale = _standardise(examples)
    name = trial.classifier
    columns = range(len(centre)) if name in WITHOUT_SELECTION else select_features(examples)
    rows = standard.rows[:, columns]
    fitted = classifiers(len(examples.types))[name].fit(rows, examples.labels)
    model = DirtModel(
        types=examples.types,
        dpi=dpi,
        colour=colour,
        features=tuple(map(Feature, examples.features, centre.tolist(), scale.tolist())),
        selected=tuple(examples.features[column] for column in columns),
        classifier=name,
        rule=to_rule(fitted, rows, examples.labels),
        envelopes=tuple(
            _envelopes(standard.of_types([k]), scale) for k in range(len(examples.types))
        ),
        gamma=gamma,
    )
    return model, trial


def select_features(examples: Examples) -> list[int]:
    """Return the columns that forward selection adds, in its order."""
    standard, _, _ = _standardise(examples)
    selector = ForwardSelector(cv=list(examples.splits()))
    return selector.fit(standard.rows, standard.labels).order_


def cross_validate(
    examples: Examples,
    candidates: Sequence[str],
    select: Callable[[Examples], list[int]] = select_features,
) -> list[Trial]:
    """Test each candidate on each fold, with scaling and selection learnt from the other folds."""
    types = len(examples.types)
    answers = {name: np.empty_like(examples.labels) for name in candidates}
    for train, test in examples.splits():
        known, centre, scale = _standardise(examples.take(train))
        held_out = (examples.rows[test] - centre) / scale
        selected = select(examples.take(train))
        for name in candidates:
            columns = slice(None) if name in WITHOUT_SELECTION else selected
            estimator = classifiers(types)[name]
            estimator.fit(known.rows[:, columns], known.labels)
            answers[name][test] = estimator.predict(held_out[:, columns])
    return [Trial(name, Confusion.of(examples.labels, answers[name], types)) for name in candidates]


def _standardise(examples: Examples) -> tuple[Examples, Floats, Floats]:
    centre, scale = examples.rows.mean(axis=0), examples.rows.std(axis=0).clip(_SMALLEST_SCALE)
    return replace(examples, rows=(examples.rows - centre) / scale), centre, scale


def _envelopes(one_type: Examples, scale: Floats) -> tuple[Envelope, ...]:
    """Fit a type's ellipsoids to its rows, which were standardised by `scale`."""
    spreads = np.array([_UNSEEN_SPREADS.get(name, _UNSEEN_SHAPE) for name in one_type.features])
    unseen = (spreads / scale * MIN_PER_TYPE / len(one_type.rows)) ** 2
    envelopes = []
    for traits in TRAITS:
        names = tuple(name for name in traits if name in one_type.features)
        columns = [one_type.features.index(name) for name in names]
        rows, added = one_type.rows[:, columns], RIDGE + unseen[columns]
        distances = np.concatenate(
            [
                _gaussian(rows[train], added).squared_distance(rows[test])
                for train, test in one_type.splits()
            ]
        )
        usual = max(
            np.quantile(distances, _ENVELOPE_SHARE), chdtri(len(names), 1 - _ENVELOPE_SHARE)
        )
        limit = float(_ENVELOPE_REACH * usual)
        envelopes.append(Envelope(names, _gaussian(rows, added), limit))
    return tuple(envelopes)


def _gaussian(rows: Floats, added_variances: Floats) -> Gaussian:
    covariance = np.cov(rows, rowvar=False) + np.diag(added_variances)
    return Gaussian(frozen(rows.mean(axis=0)), frozen(covariance))
