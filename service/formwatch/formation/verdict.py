"""The formation alarm: windows of samples, through the chart, to a verdict."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from formwatch.formation.model import FormationModel
from formwatch.formation.sample import columns_of
from formwatch.formation.settings import ChartSettings
from formwatch.mspc.chart import Chart
from formwatch.mspc.pca import Floats

# Blur, noise and wire mark reach into the formation bands, but each level gets at most about a
# quarter of what the next finer one does.
_LEAK_PER_LEVEL = 0.25


class FormationChart(Chart):
    """The chart of a model's formation bands. The wire-mark levels raise no alarm."""

    def __init__(
        self, model: FormationModel, settings: ChartSettings, memory: Sequence[float] | None = None
    ) -> None:
        super().__init__(
            model.noise,
            wander=settings.wander_percent / 100,
            smallest_change=math.log1p(settings.smallest_change_percent / 100),
            smallest_step=math.log1p(settings.smallest_step_percent / 100),
            on_delay_s=settings.on_delay_s,
            off_delay_s=settings.off_delay_s,
            hysteresis=settings.hysteresis,
        )
        if memory:
            self.recall(memory)
        self._columns = columns_of(model.spec)
        self._typical = model.typical[self._columns.bands]
        wire, n_formation = self._columns.wire.stop, len(self.rises)
        self._leak = np.zeros((wire, n_formation))
        for band in range(n_formation - 1):
            self._leak[wire - 3 + band % 3, band] = _LEAK_PER_LEVEL ** (band // 3 + 1)

    def judge(self, bands: Floats, windows: NDArray[np.void]) -> NDArray[np.void]:
        """Take each window's mean log bands and its `WINDOW`; give its `RESULT`."""
        changes = bands - self._typical
        leaked = np.maximum(changes[:, self._columns.wire], 0) @ self._leak
        return self.update(changes[:, self._columns.formation] - leaked, windows)

    def cause(self, changes: Floats) -> Floats:
        """Give the changes behind an alarm: those from the reference, or else the recent step."""
        steps = self.steps
        stepped = steps.max() / self._rules.smallest_step >= 1 - self._rules.hysteresis
        return steps if stepped and changes.max() < self._rules.smallest_change else changes
