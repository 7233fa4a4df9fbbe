"""The paper's experiments on classification, as tables of records."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from formwatch.dirt.model import UNKNOWN, DirtModel
from formwatch.errors import ModelError
from formwatch.lab.training.confusion import Confusion
from formwatch.lab.training.examples import Examples
from formwatch.lab.training.training import (
    CANDIDATES,
    MAX_PER_TYPE,
    Trial,
    cross_validate,
    select_features,
)

Table = list[dict[str, Any]]

_FIGURE_10_CLASSIFIERS = ("3-nn", "lda", "gmm-em")
# Beyond this many types, the subsets run into the hundreds.
_MAX_TYPES_FOR_ALL_SUBSETS = 6


def study(examples: Examples) -> dict[str, Table]:
    """Cross-validate every classifier, and see how the features depend on the types."""
    examples = examples.thinned(MAX_PER_TYPE)
    trials = cross_validate(examples, CANDIDATES)
    trials.sort(key=lambda trial: -trial.confusion.balanced_accuracy)
    return _trial_tables(trials, examples.types, examples.types) | {
        "selection": _selection_table(examples),
        "new_types": _new_type_table(examples),
    }


def try_model(model: DirtModel, examples: Examples) -> dict[str, Table]:
    """Test a trained model, `unknown` and all, on other particles."""
    examples = examples.of_types(np.unique(examples.labels).tolist())
    answers = list(dict.fromkeys([*examples.types, *model.types, UNKNOWN]))
    if not set(examples.types) & set(model.types):
        raise ModelError(f"no subfolder is named for a type of the model: {', '.join(model.types)}")
    rows = examples.rows[:, [examples.features.index(name) for name in model.feature_names]]
    columns = np.array([answers.index(name) for name in (*model.types, UNKNOWN)])
    counts = Confusion.of(
        examples.labels, columns[model.predict(rows)], len(examples.types), len(answers)
    )
    return _trial_tables([Trial(model.classifier, counts)], examples.types, answers)


def _trial_tables(
    trials: Sequence[Trial], types: Sequence[str], answers: Sequence[str]
) -> dict[str, Table]:
    return {
        "classifiers": [trial.record(types) for trial in trials],
        "confusion": [
            {
                "classifier": trial.classifier,
                "type": name,
                "called": dict(zip(answers, row, strict=True)),
            }
            for trial in trials
            for name, row in zip(types, trial.confusion.counts.tolist(), strict=True)
        ],
    }


def _selection_table(examples: Examples) -> Table:
    """Table 7: the features selected for each set of types."""
    count = len(examples.types)
    sizes = range(2, count + 1) if count <= _MAX_TYPES_FOR_ALL_SUBSETS else (2, count)
    subsets = (examples.of_types(c) for size in sizes for c in combinations(range(count), size))
    return [{"types": subset.types, "features": _selected_names(subset)} for subset in subsets]


def _new_type_table(examples: Examples) -> Table:
    """Algorithm 4: as each type is added, the features selected before it against new ones."""
    table = []
    for count in range(2, len(examples.types) + 1):
        present = examples.of_types(range(count))
        for selection, seen in {"previous": count - 1, "anew": count}.items():
            if seen < 2:
                continue

            def select(known: Examples, seen: int = seen) -> list[int]:
                return select_features(known.of_types(range(seen)))

            trials = cross_validate(present, _FIGURE_10_CLASSIFIERS, select)
            table.append(
                {
                    "types": present.types,
                    "selection": selection,
                    "balanced": {
                        trial.classifier: trial.confusion.balanced_accuracy for trial in trials
                    },
                    "features": _selected_names(present.of_types(range(seen))),
                }
            )
    return table


def _selected_names(examples: Examples) -> list[str]:
    return [examples.features[column] for column in select_features(examples)]
