"""T² and Q on quadrants, and how often they are right: section 4.2 of the paper."""

from dataclasses import dataclass

import numpy as np

from formwatch.formation.feature_spec import Method
from formwatch.formation.learning import fit_features
from formwatch.lab.study.structure import Labels
from formwatch.mspc.limits import t2_limit_as_published, t2_limit_for_new_rows
from formwatch.mspc.pca import Floats

ALPHA = 0.01
_LIMIT_FACTORS = 10 ** (np.arange(-300, 601) / 100)
"""The ROC curve's thresholds, as multiples of the limits."""


@dataclass(frozen=True, slots=True, eq=False)
class Chart:
    """Every quadrant, in a model of all the reference's quadrants (figures 13 and 14)."""

    components: int
    scores: Floats
    """On the first two components."""
    ellipse: Floats
    """The half axes of the 99% ellipse of those two."""
    t2: Floats
    q: Floats
    t2_limit: float
    q_limit: float


@dataclass(frozen=True, slots=True, eq=False)
class Roc:
    """Rates over all the trials, as both limits are scaled together (figure 12)."""

    fpr: Floats
    tpr: Floats
    area: float


@dataclass(frozen=True, slots=True, eq=False)
class MonteCarlo:
    """False and true positive rates over random halves of the reference (table 2)."""

    trials: int
    reference_quadrants: int
    fpr: float
    fpr_sd: float
    tpr: float
    tpr_sd: float
    flagged: dict[str, float]
    """The mean share of each class's tested quadrants."""
    fpr_by_trial: Floats
    tpr_by_trial: Floats
    roc: Roc


def fit_chart(features: Floats, labels: Labels, reference: str, method: Method) -> Chart:
    """Fit a model to the reference's rows, and return T² and Q of all rows."""
    normal = features[labels == reference]
    pca = fit_features(normal, method, alpha=ALPHA)
    plane = fit_features(normal, method, n_components=2)
    limit = t2_limit_as_published if method == "paper" else t2_limit_for_new_rows
    return Chart(
        components=len(pca.variances),
        scores=plane.scores(features),
        ellipse=np.sqrt(plane.variances * limit(2, len(normal), ALPHA)),
        t2=pca.t2(features),
        q=pca.q(features),
        t2_limit=pca.t2_limit,
        q_limit=pca.q_limit,
    )


def run_trials(
    features: Floats, labels: Labels, reference: str, method: Method, trials: int
) -> MonteCarlo:
    """Learn from a random half of the reference's rows and test on all the others, many times.

    Every method meets the same halves.
    """
    rng = np.random.default_rng(0)
    is_normal = labels == reference
    half = int(is_normal.sum()) // 2
    fpr, tpr, times_flagged = np.empty(trials), np.empty(trials), np.zeros(len(labels))
    passed = np.zeros((2, len(_LIMIT_FACTORS)))
    for trial in range(trials):
        learnt, held_out = np.split(rng.permutation(np.flatnonzero(is_normal)), [half])
        pca = fit_features(features[np.sort(learnt)], method, alpha=ALPHA)
        excess = np.maximum(pca.t2(features) / pca.t2_limit, pca.q(features) / pca.q_limit)
        flagged = excess > 1
        fpr[trial], tpr[trial] = flagged[held_out].mean(), flagged[~is_normal].mean()
        times_flagged += flagged
        for kind, tested in enumerate((excess[held_out], excess[~is_normal])):
            passed[kind] += np.searchsorted(np.sort(tested), _LIMIT_FACTORS, "right") / len(tested)

    by_class = {
        n: times_flagged[labels == n].mean() / trials for n in dict.fromkeys(labels.tolist())
    }
    return MonteCarlo(
        trials=trials,
        reference_quadrants=half,
        fpr=float(fpr.mean()),
        fpr_sd=float(fpr.std(ddof=1)),
        tpr=float(tpr.mean()),
        tpr_sd=float(tpr.std(ddof=1)),
        flagged=by_class | {reference: float(fpr.mean())},
        fpr_by_trial=fpr,
        tpr_by_trial=tpr,
        roc=_roc(1 - passed / trials),
    )


def _roc(rates: Floats) -> Roc:
    fpr, tpr = np.unique(np.column_stack([(0, 0), rates, (1, 1)]), axis=1)
    return Roc(fpr, tpr, float(np.trapezoid(tpr, fpr)))
