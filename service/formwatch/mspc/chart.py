"""The T²/Q chart over time: one-sided, on averages, allowing for normal slow wander."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from formwatch.mspc.chart_kernel import (
    CLOCKS,
    RESULT,
    SLOW_S,
    VARIABLE,
    WINDOW,
    Rules,
    run_windows,
)
from formwatch.mspc.limits import squares_limit
from formwatch.mspc.noise import Noise, measure_noise
from formwatch.mspc.pca import Floats, Pca, principal_axes

# A month holds some 10^5 independent looks at the quickest wander.
_ALPHA = 1e-7
_COMPONENTS = 3
_NEIGHBOUR_CORRELATION = 0.6
# The share of the wander's deviation that is too quick for the baseline to cancel.
_QUICK_WANDER = 0.4
_ROWS_IN_AN_AVERAGE = 60
_MIN_VARIANCE = 1e-10
_REMEMBERED = ("baseline", "offset", "floor")


class Chart:
    """Watches for rises in variables that are listed with like ones next to each other."""

    def __init__(
        self,
        noise: Noise,
        *,
        wander: float,
        smallest_change: float,
        smallest_step: float,
        on_delay_s: float,
        off_delay_s: float,
        hysteresis: float,
    ) -> None:
        """`wander` is a standard deviation. It and the smallest changes are in the rows' units."""
        quick = noise.quick.diagonal()
        # What the reference shows beyond the allowance may be of any speed.
        unexplained = np.maximum(noise.lasting - wander**2, 0) + _MIN_VARIANCE
        self._variables = np.zeros(len(quick), VARIABLE)
        self._variables["quick_var"] = quick
        # The reference had wandered too, when it was taken.
        self._variables["level_var"] = 2 * wander**2 + unexplained + quick / noise.n_rows
        self._variables["step_var"] = (_QUICK_WANDER * wander) ** 2 + unexplained
        self._clocks = np.zeros(1, CLOCKS)
        self.pca = _shape_of_averages(noise.quick, self._variables["level_var"])
        rules = smallest_change, smallest_step, on_delay_s, off_delay_s, hysteresis
        self._rules = Rules(self.pca.t2_limit, self.pca.q_limit, *map(float, rules))
        self.rises = np.zeros(len(quick))
        """What the last window put into `pca`."""
        self.restart()

    @property
    def normal_range(self) -> Floats:
        """Give the standard deviation of each variable's normal distance from the reference."""
        quick = self._variables["quick_var"] * self._clocks["fast_share"]
        return np.asarray(np.sqrt(self._variables["level_var"] + quick))

    @property
    def steps(self) -> Floats:
        """Give how far each variable stands above its own last minutes."""
        return np.asarray(self._variables["slow"] - self._variables["baseline"])

    @property
    def memory(self) -> tuple[float, ...] | None:
        """Give what a new chart needs to carry on a standing alarm."""
        if not self._clocks["alarm"][0]:
            return None
        return tuple(np.concatenate([self._variables[name] for name in _REMEMBERED]).tolist())

    def recall(self, memory: Sequence[float]) -> None:
        """Carry on the alarm of a chart with the same reference. Any other memory is ignored."""
        values = np.array(memory, float)
        if values.size == len(_REMEMBERED) * len(self.rises) and np.isfinite(values).all():
            for name, part in zip(_REMEMBERED, np.split(values, len(_REMEMBERED)), strict=True):
                self._variables[name] = part
            self._clocks["alarm"] = True

    def restart(self) -> None:
        """Forget the averages. A standing alarm waits to be confirmed or cleared."""
        alarm = self._clocks["alarm"][0]
        self._clocks[:] = 0
        self._clocks["alarm"], self._clocks["unsettled_s"] = alarm, SLOW_S

    def update(self, changes: Floats, windows: NDArray[np.void]) -> NDArray[np.void]:
        """Take each window's mean less the reference's, and its `WINDOW`; give its `RESULT`."""
        results = np.empty(len(windows), RESULT)
        run_windows(
            np.ascontiguousarray(changes),
            windows,
            self._variables,
            self._clocks,
            self.pca.loadings,
            self.pca.variances,
            self._rules,
            self.rises,
            results,
        )
        return results


def prepare() -> None:
    """Compile or load the kernel, so that the first window need not wait for it."""
    limits = dict.fromkeys(("wander", "smallest_change", "smallest_step", "hysteresis"), 0.5)
    chart = Chart(measure_noise(np.eye(2)), on_delay_s=0, off_delay_s=0, **limits)
    chart.update(np.zeros((0, 2)), np.zeros(0, WINDOW))


def _shape_of_averages(quick: Floats, level_var: Floats) -> Pca:
    """Model standardised averages, whose correlation is partly the rows' and partly wander's."""
    index = np.arange(len(quick))
    neighbours = _NEIGHBOUR_CORRELATION ** np.abs(index - index[:, None])
    covariance = quick / _ROWS_IN_AN_AVERAGE + neighbours * np.sqrt(np.outer(level_var, level_var))
    deviations = np.sqrt(covariance.diagonal())
    eigenvalues, axes = principal_axes(covariance / np.outer(deviations, deviations))
    a = min(_COMPONENTS, len(quick))
    return Pca(
        mean=np.zeros(len(quick)),
        scale=np.ones(len(quick)),
        loadings=axes[:, :a].copy(),
        variances=eigenvalues[:a].copy(),
        t2_limit=squares_limit(np.ones(a), _ALPHA),
        q_limit=squares_limit(np.append(eigenvalues[a:], _MIN_VARIANCE), _ALPHA),
    )
