"""An analyzer that fails must not take the verdict on formation with it."""

import numpy as np
import pytest

from formwatch.analyzers.base import Analyzer, CameraSetup, Result
from formwatch.analyzers.chain import AnalyzerChain
from formwatch.analyzers.measuring import FrameMeter
from formwatch_drivers.frame import Frame

SETUP = CameraSetup()


class Counter(Analyzer):
    name, frames = "counter", 0

    def process(self, frame):
        self.frames += 1

    def flush(self, window):
        return Result({"frames": self.frames})


class FailsOnce(Counter):
    name = "fails_once"

    def process(self, frame):
        super().process(frame)
        return 1 / (self.frames - 2)


def windows_of(failing):
    chain = AnalyzerChain(FrameMeter(SETUP), [failing, Counter(SETUP)])
    chain.survives_failures = True
    pixels = np.random.default_rng(0).integers(100, 140, (128, 128), np.uint8)
    return [w for n in range(9) if (w := chain.add(Frame(pixels, 255, n / 12))[1])]


def test_the_other_analyzers_go_on_and_the_window_names_the_failure():
    first, second = windows_of(FailsOnce(SETUP))
    assert first.failures == {"fails_once": "ZeroDivisionError: division by zero"}
    assert first.results == {"fails_once": Result(), "counter": Result({"frames": 5})}
    assert (second.failures, second.results["fails_once"].values) == ({}, {"frames": 9})


def test_there_is_no_window_without_an_essential_analyzer():
    failing = FailsOnce(SETUP)
    failing.essential = True
    with pytest.raises(ZeroDivisionError):
        windows_of(failing)
