"""The formation chart: windows of frames go in, and T², Q and their limits come out.

It holds no alarm state. The alarm rule applies the delays and the deadband to `level`.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from formwatch.formation.assessment import Contribution
from formwatch.formation.diagnosis import contributions, describe, describe_better, is_better
from formwatch.formation.model import FormationModel
from formwatch.formation.sample import columns_of
from formwatch.formation.settings import ChartSettings
from formwatch.mspc.fitting import fit_pca
from formwatch.mspc.limits import alpha_as_published
from formwatch.mspc.noise import estimate_noise
from formwatch.mspc.pca import Floats, Pca
from formwatch.mspc.rise_chart import RiseChart, Rises, prepare
from formwatch.mspc.rise_kernel import INTERMITTENT, LIMIT_SIGMAS, STEP, WINDOW, Records

__all__ = ["ChartResult", "FormationChart", "prepare"]

# Blur, noise and wire mark leak into the formation bands, but each level gets at most about a
# quarter of what the next finer one does.
_LEAK_PER_LEVEL = 0.25
# Noise that lasts up to about half of the EWMA's time constant is measured in batches of frames.
_BATCH_S = 2.0
_SAVE_INTERVAL_S = 600.0


@dataclass(frozen=True, slots=True, eq=False)
class ChartResult:
    """The chart's result for one window."""

    level: float
    """Above 1 exactly when T² or Q is over its limit."""
    message: str
    """What has risen. It is empty while the level is too low to hold an alarm."""
    t2: float
    t2_limit: float
    q: float
    q_limit: float
    contributions: tuple[Contribution, ...]
    changes: Floats
    """The change in the logarithm of each formation band."""
    better: str | None
    """What has fallen, if the paper is better than the reference."""
    values: dict[str, float]
    """The values of `CHART_SIGNALS`."""
    journal: tuple[tuple[str, str], ...]


class FormationChart:
    """The chart of one reference's formation bands. The wire-mark bands raise no alarm."""

    def __init__(self, model: FormationModel, settings: ChartSettings, state: Any = None) -> None:
        """`state` is the last result of `take_state` for the same reference."""
        self._spec, self._settings = model.spec, settings
        self._columns = columns = columns_of(model.spec)
        self._centre = model.typical[columns.bands]
        self.pca = _autoscaled_pca(model)
        interval_s = np.ptp(model.times_s) / (len(model.times_s) - 1)
        batch_size = int(_BATCH_S / max(interval_s, _BATCH_S / len(model.times_s)))
        self.noise = estimate_noise(model.samples[:, columns.formation], batch_size)
        self._chart = RiseChart(self.noise, settings.level_range, settings.step_range)
        self._leak = _leak_matrix(columns.wire.stop, len(self.noise.row_sd))
        self._window = np.zeros(1, WINDOW)
        self._gap_s = self._unsaved_s = 0.0
        self._held = False
        restored = self._chart.restore(state)
        self._journalled = tuple(state["limits"]) if restored else None

    @property
    def limits_percent(self) -> tuple[float, float]:
        """Return the present level limit and step limit."""
        level, step = (round(100 * math.expm1(limit), 1) for limit in self._chart.limits)
        return level, step

    def update(
        self,
        frames: Floats,
        duration_s: float,
        n_averaged: float | None = None,
        disturbed: bool = False,
        learn: bool = True,
    ) -> ChartResult:
        """Judge the samples of all valid frames of one window.

        `n_averaged` is the number of frames that their mean rests on, if that is another number.
        `disturbed` says that the light or the optics have just changed, so that a step may not be
        the paper's. Without `learn`, the window is left out of the history.
        """
        weight = (n_averaged or len(frames)) / len(frames)
        self._window[0] = duration_s, self._gap_s, weight, 0, len(frames), disturbed, learn
        self._gap_s = 0.0
        self._unsaved_s += duration_s
        rises = self.compare(frames, self._window)
        size, (_, changes) = float(rises.sizes.max()), rises.cause(0)

        pca, row = self.pca, self._as_pca_rows(rises.ratios[0])
        t2_parts, q_parts = pca.t2_contributions(row), pca.q_contributions(row)
        t2, q = float(t2_parts.sum()), float(q_parts.sum())
        excess = max(t2 / pca.t2_limit, q / pca.q_limit)
        level = min(excess, size**2)
        # An unusual pattern raises no alarm while it is too small to matter.
        raised_by = excess / level if level <= 1 < excess else 1.0
        t2_parts, q_parts = (self._formation_parts(parts) for parts in (t2_parts, q_parts))
        ewma = self._chart.variables["quick"]
        normal_range = np.hypot(
            self._chart.state["level_floor"], self._chart.variables["quick_noise"]
        )
        holds_alarm = level > 1 - self._settings.hysteresis
        better = not holds_alarm and is_better(LIMIT_SIGMAS * ewma / normal_range)
        level_limit, step_limit = self.limits_percent
        return ChartResult(
            level=level,
            message=self.describe(rises, 0) if holds_alarm else "",
            t2=t2,
            t2_limit=pca.t2_limit * raised_by,
            q=q,
            q_limit=pca.q_limit * raised_by,
            contributions=contributions(
                self._spec, changes, t2_parts, q_parts, has_diagnosis=holds_alarm
            ),
            changes=changes,
            better=describe_better(self._spec, ewma) if better else None,
            values={
                "level_limit_percent": level_limit,
                "step_limit_percent": step_limit,
                "poor_share_percent": 100 * float(self._chart.state["poor_share"]),
            },
            journal=self._journal(),
        )

    def skip(self, duration_s: float) -> None:
        """Pass over time in which the paper is not judged, such as a sheet break."""
        self._gap_s += duration_s

    def take_state(self) -> dict[str, Any] | None:
        """Return JSON that a later chart continues from, or None if there is little new in it."""
        held = bool(self._chart.variables["held_step"].max() > self._chart.limits[1])
        settled = self._chart.state["jump_s"] <= 0
        if self._unsaved_s < _SAVE_INTERVAL_S and held == self._held:
            return None
        # A step is saved when it is found, and again when its full size is known.
        self._held, self._unsaved_s = held, 0.0 if settled else _SAVE_INTERVAL_S - 5.0
        return self._chart.save()

    def compare(self, samples: Floats, windows: Records) -> Rises:
        """Advance the chart by any number of windows of `samples`."""
        columns = self._columns
        changes = samples[:, columns.bands] - self._centre
        leaked = np.maximum(changes[:, columns.wire], 0) @ self._leak
        return self._chart.update(changes[:, columns.formation] - leaked, windows)

    def levels(self, rises: Rises) -> Floats:
        """Return the `level` of many windows. It is exact wherever it can hold an alarm."""
        levels = np.asarray(functools.reduce(np.maximum, rises.sizes.T) ** 2)
        high = np.flatnonzero(levels > 1 - self._settings.hysteresis)
        pca, rows = self.pca, self._as_pca_rows(rises.ratios[high])
        excess = np.maximum(pca.t2(rows) / pca.t2_limit, pca.q(rows) / pca.q_limit)
        levels[high] = np.minimum(levels[high], excess)
        return levels

    def describe(self, rises: Rises, window: int) -> str:
        """Return a sentence that says which floc sizes have risen, and in what way."""
        comparison, changes = rises.cause(window)
        sentence = describe(self._spec, changes)
        if comparison == INTERMITTENT:
            return f"intermittent: {sentence}"
        return f"{sentence}, in a step" if comparison == STEP else sentence

    def _as_pca_rows(self, ratios: Floats) -> Floats:
        """Express rises in standard deviations of normal variation, as the PCA's own rows are."""
        rows = np.zeros((*ratios.shape[:-1], len(self._centre)))
        rows[..., self._columns.formation] = LIMIT_SIGMAS * ratios
        return self.pca.mean + self.pca.scale * rows

    def _formation_parts(self, parts: Floats) -> Floats:
        """Share a statistic among the formation bands, since no other band has a part in it."""
        own = parts[self._columns.formation]
        return np.asarray(own * (parts.sum() / (own.sum() or 1.0)))

    def _journal(self) -> tuple[tuple[str, str], ...]:
        if self._chart.limits == self._journalled:
            return ()
        self._journalled, self._unsaved_s = self._chart.limits, math.inf
        level, step = self.limits_percent
        settings = self._settings
        pinned = settings.level_limit_percent and settings.step_limit_percent
        reason = "pinned" if pinned else f"from {self._chart.history.hours} h of history"
        return (("limits", f"level limit +{level:g}%, step limit +{step:g}%, {reason}"),)


def _autoscaled_pca(model: FormationModel) -> Pca:
    """Return the model's PCA, or for the paper's method the same fit to the autoscaled log bands.

    The paper's raw deviations follow the lamp, and give the finer bands almost no weight.
    """
    if model.spec.method != "paper":
        return model.pca
    n_components, bands = len(model.pca.variances), model.samples[:, columns_of(model.spec).bands]
    alpha = alpha_as_published(n_components, len(bands), model.pca.t2_limit)
    return fit_pca(bands, n_components, alpha)


def _leak_matrix(n_wire: int, n_formation: int) -> Floats:
    """Return the share of each wire-mark band's rise that shows in each formation band."""
    leak = np.zeros((n_wire, n_formation))
    for band in range(n_formation - 1 if n_wire else 0):
        leak[n_wire - 3 + band % 3, band] = _LEAK_PER_LEVEL ** (band // 3 + 1)
    return leak
