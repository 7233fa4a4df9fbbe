"""What every camera driver must do.

A driver's tests subclass `CameraContract` as `TestSomething` and give it a `camera` fixture: a
camera that is not yet open and that, once open, delivers frames without end.
"""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError


def take_frames(camera, count, timeout_s=60):
    """Read as the service does, carrying on through silence and failures."""
    frames, deadline = [], time.monotonic() + timeout_s
    while len(frames) < count:
        assert time.monotonic() < deadline, f"only {len(frames)} of {count} frames came"
        with suppress(CameraError):
            if frame := camera.read(0.2):
                frames.append(frame)
    return frames


class CameraContract:
    @pytest.fixture
    def opened(self, camera):
        camera.open()
        yield camera
        camera.close()

    def test_describes_itself_before_it_is_open(self, camera):
        assert isinstance(camera.simulated, bool)
        assert isinstance(camera.paced, bool)
        assert camera.losses == Losses()

    def test_frames_are_grey_alike_in_size_and_in_order_of_time(self, opened):
        frames = take_frames(opened, 8)
        for frame in frames:
            assert frame.pixels.ndim == 2
            assert frame.pixels.shape == frames[0].pixels.shape
            assert frame.pixels.dtype == (np.uint8 if frame.full_scale <= 255 else np.uint16)
            assert frame.pixels.max() <= frame.full_scale
        assert all(np.diff([frame.time_s for frame in frames]) > 0)

    def test_a_frame_outlives_later_frames_and_the_camera(self, opened):
        (first,) = take_frames(opened, 1)
        copy = first.pixels.copy()
        take_frames(opened, 40)
        opened.close()
        assert np.array_equal(first.pixels, copy)

    def test_a_read_without_patience_gives_a_frame_or_none(self, opened):
        (first,) = take_frames(opened, 1)
        frame = opened.read(0)
        assert frame is None or frame.time_s > first.time_s

    def test_losses_never_fall_and_can_be_read_from_another_thread(self, opened):
        before = opened.losses
        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(take_frames, opened, 4)
            meanwhile = opened.losses
            reading.result()
        after = opened.losses
        for name in "missed", "incomplete", "reconnects":
            assert 0 <= getattr(before, name) <= getattr(meanwhile, name) <= getattr(after, name)

    def test_closing_twice_is_harmless_and_leaves_no_thread(self, camera):
        threads = set(threading.enumerate())
        camera.open()
        take_frames(camera, 1)
        camera.close()
        camera.close()
        for thread in set(threading.enumerate()) - threads:
            thread.join(20)
            assert not thread.is_alive()

    def test_opens_again_after_closing_without_turning_time_back(self, opened):
        earlier = take_frames(opened, 3)
        opened.close()
        opened.open()
        assert take_frames(opened, 1)[0].time_s > earlier[-1].time_s
