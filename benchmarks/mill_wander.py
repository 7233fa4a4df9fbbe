"""Wander with the shape of a real paper machine's process tags. Only its size is our choice.

The tags are those of Ranjan et al. (2018, arXiv:1809.10717): fourteen days, every two minutes.
They hold no formation measurement. Unlike the simulator's wander, they step, cycle and drift.
"""

from functools import cache

import numpy as np

from benchmarks.targets import OUTSIDE_DATA
from formwatch_drivers.simulated.wander import NEIGHBOUR_CORRELATION

# The chart's constants were chosen on the first of each pair. Results are reported on the second.
TUNING_GRADES, HELD_OUT_GRADES = (82, 93, 118), (84, 96, 112)
TUNING_TAGS, HELD_OUT_TAGS = (1, 5, 13, 27, 34, 47, 50, 56), (4, 6, 26, 29, 37, 49, 55, 60)

_TAG_INTERVAL_S = 120.0
_ROWS_NEAR_A_BREAK = 10
_CLIPPED_AT = 4.0


@cache
def _tags():
    path = OUTSIDE_DATA / "paper_machine" / "process_tags.csv"
    tags = np.genfromtxt(path, delimiter=",", names=True)
    near_break = np.convolve(tags["sheet_break"], np.ones(2 * _ROWS_NEAR_A_BREAK + 1), "same") > 0
    return tags[~near_break]


def running_times_s(grade, row_s):
    """Return a time for every row while the machine made this grade, with its true gaps."""
    times_s = _tags()["time_s"][_tags()["grade"] == grade]
    starts_s = times_s[:-1][np.diff(times_s) == _TAG_INTERVAL_S]
    return (starts_s[:, None] + row_s * np.arange(round(_TAG_INTERVAL_S / row_s))).ravel()


def mill_wander(rng, grade, tags, n_octaves, size, times_s):
    """Return each octave's change at `times_s`, with a standard deviation of `size`."""
    rows = _tags()[_tags()["grade"] == grade]
    values = np.array([rows[f"x{tag}"] for tag in tags])
    values -= np.median(values, axis=1, keepdims=True)
    spreads = 1.4826 * np.median(np.abs(values), axis=1)
    # A tag that hardly moves in this grade has no spread to divide by.
    drawn = rng.choice(np.flatnonzero(spreads > 0), n_octaves)
    signs = rng.choice([-1, 1], (n_octaves, 1))
    octaves = np.clip(signs * values[drawn] / spreads[drawn, None], -_CLIPPED_AT, _CLIPPED_AT)
    places = np.arange(n_octaves)
    correlation = NEIGHBOUR_CORRELATION ** np.abs(places - places[:, None])
    mixed = np.linalg.cholesky(correlation) @ octaves
    mixed *= size / mixed.std(axis=1, keepdims=True)
    return np.array([np.interp(times_s, rows["time_s"], each) for each in mixed]).T
