"""The whole study, and its JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

import numpy as np

from formwatch.formation.feature_spec import FeatureSpec, Method
from formwatch.lab.study.classifier import Classification, cross_validate
from formwatch.lab.study.monitoring import Chart, MonteCarlo, fit_chart, run_trials
from formwatch.lab.study.specimens import METHODS, QUADRANTS, Specimen, select_specimens
from formwatch.lab.study.structure import Labels, Structure, find_structure

_FORMAT = {"format": "formwatch-study", "version": 1}


@dataclass(frozen=True, slots=True, eq=False)
class Findings:
    """The results of one method."""

    structure: Structure
    classifier: Classification | None
    chart: Chart
    monte_carlo: MonteCarlo


@dataclass(frozen=True, slots=True, eq=False)
class Study:
    """Rows follow `files` throughout; in a chart there are four to a file."""

    reference: str
    spec: FeatureSpec
    files: list[str]
    labels: Labels
    left_out: dict[str, str]
    methods: dict[Method, Findings]

    @property
    def classes(self) -> list[str]:
        """The classes, the reference first."""
        return list(dict.fromkeys(self.labels.tolist()))


def run_study(classes: Mapping[str, Sequence[Specimen]], reference: str, trials: int) -> Study:
    """Study specimens by class. The `reference` class is normal and all others are abnormal."""
    kept, left_out = select_specimens(classes, reference)
    specimens = [specimen for members in kept.values() for specimen in members]
    labels = np.array([name for name, members in kept.items() for _ in members])

    def findings(method: Method) -> Findings:
        whole = np.array([specimen.whole[method] for specimen in specimens])
        quadrants = np.vstack([specimen.quadrants[method] for specimen in specimens])
        return Findings(
            find_structure(whole, labels, method),
            cross_validate(whole, labels, method),
            fit_chart(quadrants, labels.repeat(QUADRANTS), reference, method),
            run_trials(quadrants, labels.repeat(QUADRANTS), reference, method, trials),
        )

    return Study(
        reference,
        specimens[0].spec,
        [str(specimen.source) for specimen in specimens],
        labels,
        {str(source): reason for source, reason in left_out.items()},
        {method: findings(method) for method in METHODS},
    )


def dump_study(study: Study) -> bytes:
    """Return every figure of the report as JSON."""
    return json.dumps(_FORMAT | asdict(study), default=np.ndarray.tolist, allow_nan=False).encode()


def is_study(content: bytes) -> bool:
    """Return whether a file was written by `dump_study`."""
    return content.startswith(json.dumps(_FORMAT).partition(",")[0].encode())
