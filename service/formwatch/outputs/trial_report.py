"""A trial's result as one printable HTML file."""

import base64
import io
from collections.abc import Mapping

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic_core import to_json

from formwatch.catalog import SIGNALS
from formwatch.runtime.commands.trial_runs import Pictures
from formwatch.runtime.pictures import SAMPLE_RANGE
from formwatch.storage.trial_results import TrialResult

REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_COLUMNS = 3
_FIRST = ("formation_index", "floc_size_mm", "anisotropy")


def render_json(result: TrialResult, _: Pictures) -> bytes:
    return to_json(result)


def render_html(
    camera: str, simulated: bool, units: Mapping[str, str], result: TrialResult, pictures: Pictures
) -> bytes:
    pages = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["base64"] = lambda content: base64.b64encode(content).decode()
    names = sorted(result.settings[0].estimates, key=_place_in_report)
    # A streak or a barring that no setting had is a row of zeros in the table, and needs no plot.
    plotted = [n for n in names if any(setting.estimates[n].mean for setting in result.settings)]
    return (
        pages.get_template("trial_report.html")
        .render(
            result=result,
            camera=camera,
            simulated=simulated,
            units=units,
            signals=[SIGNALS[name] for name in names],
            pictures=pictures,
            sample_range=SAMPLE_RANGE,
            plots=_plots(result, plotted),
        )
        .encode()
    )


def _place_in_report(name: str) -> int:
    """The formation index decides the trial, so it comes first, with what describes it."""
    return 0 if name in _FIRST else 1 if name.startswith("band_") else 2


def _plots(result: TrialResult, names: list[str]) -> bytes:
    """Draw each value against the setting, with its intervals, as SVG."""
    from matplotlib.figure import Figure

    settings = result.settings
    values = np.array([setting.value for setting in settings], float)
    is_numeric = len(set(values[np.isfinite(values)])) == len(settings)
    places = values if is_numeric else np.arange(len(settings), dtype=float)
    rows = -(-len(names) // _COLUMNS)
    figure = Figure((10, 2.7 * rows), layout="constrained")
    for number, name in enumerate(names, 1):
        axes, signal = figure.add_subplot(rows, _COLUMNS, number), SIGNALS[name]
        means = np.array([setting.estimates[name].mean for setting in settings])
        margins = [setting.estimates[name].high for setting in settings] - means
        axes.errorbar(places, means, margins, fmt="o", color="black", capsize=3)
        if result.curve and is_numeric and name == "formation_index":
            along = np.linspace(places.min(), places.max())
            axes.plot(along, np.polyval(result.curve.coefficients, along), color="grey")
        labels = [setting.label[:24] for setting in settings]
        axes.set_xticks(places, labels, rotation=25, ha="right", parse_math=False)
        axes.set_title(
            f"{signal.label}, {signal.unit}" if signal.unit else signal.label, fontsize=10
        )
    content = io.BytesIO()
    figure.savefig(content, format="svg")
    return content.getvalue()
