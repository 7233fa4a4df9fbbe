"""Steps that coincide, such as a changed setpoint and the formation's response to it.

One step is a single observation to a correlation. But if the target has only a few large steps, it
is unlikely that a variable steps just before them by chance: event coincidence analysis (Donges,
Schleussner, Siegmund and Donner 2016).
"""

from dataclasses import dataclass

import numpy as np

from formwatch.mspc.causes_series import Floats

_MIN_SHARE_OF_RANGE = 0.4
_MIN_TIMES_USUAL = 10.0  # About seven standard deviations of normal changes.
_MAX_STEPS = 8
_MAX_REMAINDER = 0.5
_MIN_WIDTHS_APART = 12  # From one step to the next but one.


@dataclass(frozen=True, slots=True)
class Step:
    place: int
    size: float
    width: int
    """Its time scale, in steps of the grid."""


@dataclass(frozen=True, slots=True)
class Coincidence:
    p_value: float
    place: int
    """Where the variable stepped."""
    lag_steps: int
    slope: float


def find_steps(changes_by_width: dict[int, Floats], row: int, full_range: float) -> list[Step]:
    """Return a series' few large steps, at the shortest time scale that shows any.

    The steps are taken in order of size, until every other change is much smaller than the last.
    """
    for width, table in changes_by_width.items():
        sizes = np.abs(table[row])
        known = sizes[np.isfinite(sizes)]
        least = _MIN_SHARE_OF_RANGE * full_range
        if not (known.size and known.max() > least > 0):
            continue
        unusual, sizes = _MIN_TIMES_USUAL * float(np.median(known)), np.nan_to_num(sizes)
        steps: list[Step] = []
        while len(steps) < _MAX_STEPS and sizes[at := int(sizes.argmax())] > unusual:
            steps.append(Step(at + width, float(table[row, at]), width))
            sizes[max(at - 2 * width, 0) : at + 2 * width + 1] = 0
            if sizes.max() < min(least, _MAX_REMAINDER * abs(steps[-1].size)):
                return steps if _are_apart(steps) else []
        if steps:
            break  # In a restless period, the largest changes are not separate events.
    return []


def _are_apart(steps: list[Step]) -> bool:
    """Two steps may be a short pulse, but more than two close together are one restless period."""
    places = np.sort([step.place for step in steps])
    return bool(np.all(places[2:] - places[:-2] >= _MIN_WIDTHS_APART * steps[0].width))


def coincidence(
    target: list[Step], variable: list[Step], n_candidates: int, max_lag: int, length: int
) -> Coincidence | None:
    """Return the best match of steps. `n_candidates` counts the steps of all variables."""
    found = []
    for effect in target:
        for cause in variable:
            lag, slope = effect.place - cause.place, effect.size / cause.size
            tolerance = (max(effect.width, cause.width) + 1) // 2
            if not -tolerance <= lag <= max_lag:
                continue
            matches = sum(
                abs(other.place - earlier.place - lag) <= tolerance
                and other.size * earlier.size * slope > 0
                for other in target
                for earlier in variable
            )
            # The chance that some variable steps this near, and that each further step matches too.
            chance = n_candidates * len(target) * (lag + tolerance + 1) / length
            again = len(target) * len(variable) * (2 * tolerance + 1) / length
            p_value = min(chance * min(again, 1) ** (matches - 1), 1.0)
            found.append(Coincidence(p_value, cause.place, max(lag, 0), slope))
    return min(found, key=lambda each: each.p_value, default=None)
