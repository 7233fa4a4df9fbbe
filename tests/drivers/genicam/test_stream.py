"""Buffers that the virtual producers never send: deep, padded, cut short or without metadata."""

import warnings
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame
from formwatch_drivers.genicam import GenicamSettings
from formwatch_drivers.genicam.messages import StreamState
from formwatch_drivers.genicam.silence import FrameTimeout, SilenceTimer

with warnings.catch_warnings(action="ignore"):  # Importing harvesters changes the filters, too.
    from genicam import gentl

    from formwatch_drivers.genicam.stream import Stream

MONO10 = 0x01100003
PICTURE = np.array([[0, 1023], [512, 7]], "<u2")


class Buffer:
    def __init__(self, **fields):
        self.__dict__ = {"raw_buffer": PICTURE.tobytes(), "parent": MagicMock()} | fields

    def __getattr__(self, name):
        raise gentl.NotAvailableException("")


def run(*buffers):
    acquirer = MagicMock()
    acquirer.remote_device.node_map = SimpleNamespace(
        PixelFormat=SimpleNamespace(value="Mono12"),
        Width=SimpleNamespace(value=2),
        Height=SimpleNamespace(value=2),
    )
    acquirer.try_fetch.side_effect = buffers
    delivered = []
    stream = Stream(acquirer, GenicamSettings(), delivered.append)
    for buffer in buffers:
        try:
            stream.poll()
        finally:
            buffer.parent.queue_buffer.assert_called_once_with(buffer)
    assert delivered[0] is StreamState.STREAMING
    return delivered[1:]


def test_the_buffers_own_description_comes_first():
    raw = b"\xff\xff\xff".join(row.tobytes() for row in PICTURE)
    (frame,) = run(Buffer(raw_buffer=raw, pixel_format=MONO10, padding_x=3))
    assert (frame.full_scale, frame.pixels.tolist()) == (1023, PICTURE.tolist())


def test_without_metadata_the_cameras_features_describe_the_buffer():
    (frame,) = run(Buffer())
    assert (frame.full_scale, frame.pixels.tolist()) == (4095, PICTURE.tolist())


def test_an_unknown_format_is_named_and_its_buffer_given_back():
    with pytest.raises(CameraError, match="sends format 0x81080001"):
        run(Buffer(pixel_format=0x81080001))


def test_gaps_and_short_buffers_are_each_counted_once():
    delivered = run(
        Buffer(frame_id=65530),
        Buffer(frame_id=65531, size_filled=6),
        Buffer(frame_id=65532, delivered_image_height=1),
        Buffer(frame_id=65535),
        Buffer(frame_id=1),
    )
    assert ["frame" if isinstance(item, Frame) else item for item in delivered] == [
        "frame",
        Losses(incomplete=1),
        Losses(incomplete=1),
        Losses(missed=2),
        "frame",
        "frame",
    ]


def test_a_listeners_own_stall_is_not_silence():
    silence = SilenceTimer(0.0)
    assert [silence.measure(tenth / 10, received=False) for tenth in range(1, 11)][-1] == 1.0
    assert silence.measure(1.1, received=True) == 0
    assert silence.measure(60.0, received=False) < 0.5


@pytest.mark.parametrize("fps", [0.16, 0.2, 1, 60, 200])
@pytest.mark.parametrize("rate_is_configured", [True, False])
def test_the_default_timeout_follows_the_frame_rate(fps, rate_is_configured):
    settings = GenicamSettings(fps=fps if rate_is_configured else None)
    timeout = FrameTimeout(settings)
    for number in range(10):
        assert 1.2 / fps < timeout.seconds <= settings.frame_timeout_s
        timeout.add_frame(number / fps)
    assert timeout.seconds == pytest.approx(max(3 / fps, 1))


def test_frames_are_timed_by_their_buffers_timestamps(monkeypatch):
    exposed_s = np.cumsum(np.random.default_rng(0).uniform(0.01, 0.03, 200))
    arrived_s = exposed_s + np.random.default_rng(1).exponential(0.001, 200)
    clock = SimpleNamespace(perf_counter=iter([0.0, *arrived_s]).__next__)
    monkeypatch.setattr("formwatch_drivers.genicam.stream.time", clock)
    frames = run(*(Buffer(timestamp=int(time_s * 125e6)) for time_s in exposed_s))
    np.testing.assert_allclose([frame.time_s for frame in frames[100:]], exposed_s[100:], atol=3e-4)
