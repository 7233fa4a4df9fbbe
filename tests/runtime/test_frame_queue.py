import threading

import numpy as np

from formwatch.runtime.frame_queue import FrameQueue
from formwatch_drivers.frame import Frame

PIXELS = np.zeros((4, 4), np.uint8)


def drain(queue):
    return [frame.time_s for frame, _ in iter(lambda: queue.get(0), None)]


def test_a_live_camera_loses_its_oldest_frames_and_they_are_counted():
    queue = FrameQueue(drops=True)
    for number in range(100):
        queue.put(Frame(PIXELS, 255, number), 0)
    assert 0 < queue.dropped < 100
    assert drain(queue) == list(range(queue.dropped, 100))


def test_large_frames_make_a_shorter_queue():
    queue = FrameQueue(drops=True)
    for _ in range(10):
        queue.put(Frame(np.broadcast_to(np.uint16(0), (5000, 5000)), 4095), 0)
    assert len(drain(queue)) == 2


def test_a_camera_that_can_wait_loses_nothing():
    queue = FrameQueue(drops=False)
    camera = threading.Thread(
        target=lambda: [queue.put(Frame(PIXELS, 255, n), 0) for n in range(500)]
    )
    camera.start()
    taken = [queue.get(30)[0].time_s for _ in range(500)]
    camera.join()
    assert (taken, queue.dropped) == (list(range(500)), 0)
