import pytest

from formwatch_drivers import pacing


class Clock:
    now_s = 100.0

    def monotonic(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(pacing, "time", Clock())
    return pacing.time


@pytest.fixture
def pacer(clock):
    pacer = pacing.Pacer(8)
    pacer.start()
    return pacer


def test_ticks_keep_their_rate_however_long_the_reader_takes(clock, pacer):
    for tick in range(20):
        assert pacer.wait(1) == clock.now_s == 100 + tick / 8
        clock.sleep(tick % 2 / 16)


def test_a_short_wait_ends_without_using_up_the_tick(clock, pacer):
    pacer.wait(1)
    assert pacer.wait(1 / 16) is None
    assert clock.now_s == 100 + 1 / 16
    assert pacer.wait(1) == 100 + 1 / 8


def test_a_short_stall_is_caught_up_and_a_long_one_is_counted(clock, pacer):
    clock.sleep(0.25)
    assert (pacer.wait(0), pacer.missed) == (100, 0)
    clock.sleep(10)
    assert (pacer.wait(0), pacer.missed) == (110.25, 81)
