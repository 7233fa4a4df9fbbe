"""Frame times, against the known exposure times of a simulated camera."""

import numpy as np
import pytest

from formwatch_drivers.genicam.frame_clock import FrameClock

JITTER_S = 0.001
COUNT = 3000


def exposures(fps=60.0):
    """Return frame ids with 5% dropped, and their times on a clock that is 100 ppm fast."""
    ids = np.flatnonzero(np.random.default_rng(0).random(COUNT) > 0.05)
    return ids, 5000 + ids / fps * 1.0001


def errors_s(exposed_s, timestamps=None, ids=None, stall_s=0.0):
    """Return the errors of the clock's times, and those of the arrival times."""
    delays_s = np.random.default_rng(1).exponential(JITTER_S, len(exposed_s))
    delays_s[1500] += stall_s
    arrivals_s = np.maximum.accumulate(exposed_s + delays_s)
    none = [None] * len(exposed_s)
    counters = [none if each is None else each.astype(int).tolist() for each in (timestamps, ids)]
    times_s = np.array(list(map(FrameClock().time_s, arrivals_s.tolist(), *counters)))
    assert (np.diff(times_s) > 0).all()
    assert (times_s <= arrivals_s + 1e-4).all()
    return times_s - exposed_s, arrivals_s - exposed_s


@pytest.mark.parametrize("fps", [0.2, 60, 200])
@pytest.mark.parametrize("tick_hz", [1e6, 125e6, 1e9])
def test_timestamps_remove_jitter_and_drift(fps, tick_hz):
    ids, exposed_s = exposures(fps)
    errors, _ = errors_s(exposed_s, 7e11 + ids / fps * tick_hz, stall_s=0.3)
    assert np.abs(errors[300:]).max() < JITTER_S / 10


@pytest.mark.parametrize("modulus", [10**9, 2**32])
def test_timestamps_that_wrap(modulus):
    ids, exposed_s = exposures()
    errors, _ = errors_s(exposed_s, (ids / 60 * 1e9 + 12345) % modulus)
    assert np.abs(errors[300:]).max() < JITTER_S / 10


@pytest.mark.parametrize(
    "spoil", [np.zeros_like, lambda ticks: ticks // 4e6, np.random.default_rng(2).permutation]
)
def test_frame_ids_stand_in_for_timestamps_that_are_zero_coarse_or_nonsense(spoil):
    ids, exposed_s = exposures()
    errors, _ = errors_s(exposed_s, spoil(ids / 60 * 1e9), (ids + 65000) % 65536)
    assert np.quantile(np.abs(errors[300:]), 0.99) < JITTER_S / 10


@pytest.mark.parametrize("jump", [-2e10, 5e9])
def test_a_timestamp_that_is_reset_or_set_forward(jump):
    ids, exposed_s = exposures()
    errors, arrival_errors = errors_s(exposed_s, ids / 60 * 1e9 + jump * (ids > 1200))
    assert np.abs(errors).max() <= arrival_errors.max()
    assert np.abs(errors[1500:]).max() < JITTER_S / 10


def test_a_trigger_that_follows_the_machines_speed():
    ids, exposed_s = exposures()
    exposed_s += 0.05 * np.sin(ids / 200)
    errors, arrival_errors = errors_s(exposed_s, ids=ids)
    assert np.mean(errors**2) < 2 * np.mean(arrival_errors**2)
    errors, _ = errors_s(exposed_s, exposed_s * 1e9, ids)
    assert np.quantile(np.abs(errors[300:]), 0.99) < JITTER_S / 10


def test_ids_that_hide_lost_frames_are_no_worse_than_arrival_times():
    ids, exposed_s = exposures()
    errors, arrival_errors = errors_s(exposed_s, ids=np.arange(len(ids)))
    assert np.abs(errors).max() <= arrival_errors.max()


def test_ids_across_a_stop_of_the_trigger():
    ids, exposed_s = exposures()
    errors, arrival_errors = errors_s(exposed_s + 600.005 * (ids > 1200), ids=ids)
    assert np.abs(errors).max() <= arrival_errors.max()
    assert np.quantile(np.abs(errors[1500:]), 0.99) < JITTER_S / 10
