"""The report's figures. Each draws one method on one pair of axes.

Class names stay out of the pictures, where Matplotlib would read `$` as mathematics; the page
gives the key.
"""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from matplotlib.ticker import FuncFormatter, NullFormatter
from numpy.typing import NDArray

from formwatch.formation.feature_spec import Method
from formwatch.lab.study.findings import Findings, Study
from formwatch.lab.study.specimens import QUADRANTS
from formwatch.mspc.pca import Floats

TITLES: dict[Method, str] = {"paper": "As published", "default": "formwatch default"}

# Okabe and Ito's colours, which the colour-blind can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = (("o", "●"), ("s", "■"), ("^", "▲"), ("D", "◆"), ("v", "▼"))
_INK = "#444444"
_MAX_PROFILES = 40
_MAX_VECTOR_POINTS = 500
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "font.size": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass(frozen=True, slots=True)
class Look:
    colour: str
    marker: str
    glyph: str


def looks(study: Study) -> dict[str, Look]:
    """Choose a colour and a marker for each class."""
    return {
        name: Look(_COLOURS[index % len(_COLOURS)], *_MARKERS[index % len(_MARKERS)])
        for index, name in enumerate(study.classes)
    }


def side_by_side(study: Study, draw: Callable[[Axes, Study, Method], None]) -> bytes:
    """Return an SVG picture with a panel for each method."""
    with rc_context(_STYLE):
        figure = Figure((10, 3.7), layout="constrained")
        for axes, method in zip(figure.subplots(1, 2), study.methods, strict=True):
            axes.set_title(TITLES[method], loc="left", fontweight="bold")
            draw(axes, study, method)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", dpi=160, metadata={"Date": None})
    return svg.getvalue()


def profiles(axes: Axes, study: Study, method: Method) -> None:
    features = study.methods[method].structure.profiles
    usual = features[study.labels == study.reference].mean(axis=0)
    shown = features if method == "paper" else 100 * np.expm1(features - usual)
    for look, members in _by_class(study):
        lines = shown[members][:_MAX_PROFILES].T
        axes.plot(np.arange(len(lines)), lines, color=look.colour, linewidth=0.7, alpha=0.6)
        axes.plot(shown[members].mean(axis=0), look.marker, color=look.colour, markersize=4)
    axes.set_ylabel("deviation, counts of 255" if method == "paper" else "% above the reference")
    _label_bands(axes, features.shape[1])


def loadings(axes: Axes, study: Study, method: Method) -> None:
    weights = study.methods[method].structure.loadings
    for index, colour in enumerate((_INK, "#b0b0b0")):
        places = np.arange(len(weights)) + 0.4 * index - 0.2
        axes.bar(places, weights[:, index], 0.4, color=colour, label=f"component {index + 1}")
    axes.axhline(0, color=_INK, linewidth=0.6)
    axes.set_ylabel("loading")
    axes.legend(loc="best")
    _label_bands(axes, len(weights))


def scores(axes: Axes, study: Study, method: Method) -> None:
    structure = study.methods[method].structure
    _scatter(axes, study, structure.scores)
    subclasses = np.array(structure.subclasses)
    for name in np.unique(subclasses[subclasses != study.labels]):
        centre = structure.scores[subclasses == name].mean(axis=0)
        box = {"boxstyle": "circle", "facecolor": "white", "edgecolor": _INK}
        axes.annotate(name[-1], centre, (12, 10), textcoords="offset points", bbox=box)
    axes.margins(0.1)
    axes.set(xlabel="score 1", ylabel="score 2")


def ellipse(axes: Axes, study: Study, method: Method) -> None:
    chart = study.methods[method].chart
    _scatter(axes, study, chart.scores)
    axes.add_patch(Ellipse((0, 0), *2 * chart.ellipse, fill=False, color=_INK, linestyle="--"))
    axes.set(xlabel="score 1", ylabel="score 2")


def t2_and_q(axes: Axes, study: Study, method: Method) -> None:
    chart = study.methods[method].chart
    # A row that lies on the mean by chance would stretch the axes over empty decades.
    floor = np.array([chart.t2_limit, chart.q_limit]) / 1000
    _scatter(axes, study, np.maximum(np.column_stack([chart.t2, chart.q]), floor))
    axes.set(xscale="log", yscale="log", xlabel="T²", ylabel="Q")
    axes.axvline(chart.t2_limit, color=_INK, linestyle="--", linewidth=1)
    axes.axhline(chart.q_limit, color=_INK, linestyle="--", linewidth=1)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())


def roc(axes: Axes, study: Study, method: Method) -> None:
    trials = study.methods[method].monte_carlo
    axes.plot((0, 1), (0, 1), color="#cccccc", linewidth=0.8)
    axes.plot(trials.roc.fpr, trials.roc.tpr, color=_INK, label=f"area {trials.roc.area:.4f}")
    axes.plot(trials.fpr, trials.tpr, "o", color=_COLOURS[1], label="at the 99% limits")
    axes.set(xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(loc="lower right")


def false_positives(axes: Axes, study: Study, method: Method) -> None:
    trials = study.methods[method].monte_carlo
    rates, counts = np.unique(trials.fpr_by_trial, return_counts=True)
    widest = max(0.05, *map(_highest_fpr, study.methods.values()))
    width = min(0.8 * np.diff(rates).min(initial=1), widest / 25)
    axes.bar(rates, counts, width, color=_INK)
    axes.axvline(trials.fpr, color=_COLOURS[1], label=f"mean {trials.fpr:.3f}")
    axes.set(xlim=(-widest / 20, 1.05 * widest), xlabel="false positive rate", ylabel="trials")
    axes.legend(loc="upper right")


def _highest_fpr(findings: Findings) -> float:
    return float(findings.monte_carlo.fpr_by_trial.max())


def _by_class(study: Study) -> Iterator[tuple[Look, NDArray[np.bool_]]]:
    return ((look, study.labels == name) for name, look in looks(study).items())


def _scatter(axes: Axes, study: Study, points: Floats) -> None:
    """Take a point for each image, or for each quadrant."""
    whole, many = len(points) == len(study.labels), len(points) > _MAX_VECTOR_POINTS
    for look, members in _by_class(study):
        x, y = points[members if whole else members.repeat(QUADRANTS)].T
        size = 3 if many else 6
        axes.plot(x, y, look.marker, color=look.colour, ms=size, mew=0, alpha=0.75, rasterized=many)


def _label_bands(axes: Axes, count: int) -> None:
    names = [
        f"{direction}\n{level + 1 if direction == 'V' else ''}"
        for level in range(count // 3)
        for direction in "HVD"
    ]
    axes.set_xticks(range(count), [*names, "A"])
    axes.set_xlabel("direction and level, finest first; A is the approximation")
