import os
from contextlib import closing

import numpy as np
import pytest

from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame
from formwatch_drivers.genicam.handover import Receiver, Sender


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver


@pytest.fixture
def sender(receiver):
    inherited = receiver.handles._replace(socket_fd=os.dup(receiver.handles.socket_fd))
    with closing(Sender(inherited)) as sender:
        yield sender


def numbered(n):
    return Frame(np.full((3, 5), n, np.uint16), 1023, n)


def test_a_waiting_frame_is_never_overwritten(sender, receiver):
    sent = [frame for frame in map(numbered, range(100)) if sender.put(frame)]
    assert [frame.time_s for frame in sent] == list(range(64))
    for frame, got in zip(sent, iter(lambda: receiver.take(0), None), strict=True):
        np.testing.assert_array_equal(got.pixels, frame.pixels, strict=True)
        assert (got.full_scale, got.time_s) == (1023, frame.time_s)


def test_a_slot_is_reused_only_when_nothing_looks_at_it(sender, receiver):
    def next_pixels(n):
        sender.put(numbered(n))
        return receiver.take(0).pixels

    corner = next_pixels(1)[:2][:, :2].T
    address = corner.ctypes.data
    next_pixels(2)
    assert (corner == 1).all()
    del corner
    assert next_pixels(3).ctypes.data == address


def test_a_reader_may_keep_every_frame(sender, receiver):
    kept = [sender.put(numbered(n)) and receiver.take(0) for n in range(200)]
    assert [frame.pixels[0, 0] for frame in kept] == list(range(200))


def test_a_change_of_size_is_refused(sender):
    sender.put(numbered(1))
    with pytest.raises(CameraError, match="size changed"):
        sender.put(Frame(np.zeros((4, 8), np.uint8), 255))


def test_a_frame_past_the_limit_is_refused(sender):
    with pytest.raises(CameraError, match="over the limit of 128 MiB"):
        sender.put(Frame(np.broadcast_to(np.uint8(0), (12000, 12000)), 255))
