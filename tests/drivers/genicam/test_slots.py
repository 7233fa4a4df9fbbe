import os

import numpy as np
import pytest

from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame
from formwatch_drivers.genicam.slots import Slots, slot_count


@pytest.fixture
def ends():
    reader = Slots()
    writer = Slots(os.dup(reader.handle))
    yield writer, reader
    writer.close()
    reader.close()


def test_a_waiting_frame_is_never_overwritten(ends):
    writer, reader = ends
    frames = [Frame(np.full((3, 5), n, np.uint16), 1023, n) for n in range(slot_count(30) + 1)]
    *deliveries, refused = map(writer.put, frames)
    assert refused is None
    first = reader.take(deliveries[0])
    taken = [first, *map(reader.take, [*deliveries[1:], writer.put(frames[-1])])]
    for sent, got in zip(frames, taken, strict=True):
        np.testing.assert_array_equal(got.pixels, sent.pixels, strict=True)
        assert (got.full_scale, got.time_s) == (1023, sent.time_s)


def test_a_change_of_size_is_refused(ends):
    ends[0].put(Frame(np.zeros((4, 4), np.uint8), 255))
    with pytest.raises(CameraError, match="size changed"):
        ends[0].put(Frame(np.zeros((4, 8), np.uint8), 255))


def test_a_frame_past_the_limit_is_refused(ends):
    with pytest.raises(CameraError, match="over the limit of 128 MiB"):
        ends[0].put(Frame(np.broadcast_to(np.uint8(0), (12000, 12000)), 255))
