"""The acquisition process is killed, frozen and orphaned in mid-stream."""

import itertools
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from formwatch_drivers.genicam.camera import retry_delay_s
from tests.drivers.genicam.rig import (
    VIKY,
    acquisition_processes,
    eventually,
    next_frame,
    next_reason,
)

HANG_ON_SIGNAL = """
    import ctypes, pathlib, signal
    def hang(*_):
        pathlib.Path(__file__).with_name("hanging").touch()
        while True:
            ctypes.PyDLL(None).sleep(600)  # PyDLL keeps the GIL.
    signal.signal(signal.SIGUSR1, hang)
"""


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_crash_costs_a_reconnection_and_spares_the_other_camera(open_camera, jai):
    camera = open_camera(serial_port=jai.port, serial_commands=("TR=1",))
    before = next_frame(camera)
    (victim,) = acquisition_processes()
    other = open_camera(index=1)
    next_frame(other)
    jai.values["TR"] = "0"  # The camera lost its power too.
    victim.kill()
    assert next_reason(camera) == "the acquisition process died: Killed (signal 9)"
    assert next_frame(camera).time_s > before.time_s
    assert jai.values["TR"] == "1"
    assert (camera.losses.reconnects, other.losses.reconnects) == (1, 0)


def test_a_frozen_process_is_replaced(open_camera):
    camera = open_camera(silence_s=1)
    next_frame(camera)
    (victim,) = acquisition_processes()
    victim.suspend()
    assert "has not answered for 1.3 s" in next_reason(camera)
    next_frame(camera)
    assert gone(victim)


def test_an_absent_camera_is_picked_up_and_may_be_unplugged_again(
    open_camera, in_acquisition_process, tmp_path
):
    in_acquisition_process("""
        import pathlib
        from harvesters.core import Harvester, ImageAcquirer
        plugged = pathlib.Path(__file__).with_name("plugged").exists
        update, fetch = Harvester.update, ImageAcquirer.try_fetch
        Harvester.update = lambda self: plugged() and update(self)
        ImageAcquirer.try_fetch = lambda self, **kw: fetch(self, **kw) if plugged() else None
    """)
    camera = open_camera(silence_s=1)
    assert next_reason(camera).startswith("viky.cti finds no device")
    (tmp_path / "plugged").touch()
    next_frame(camera)
    assert camera.losses.reconnects == 0
    (tmp_path / "plugged").unlink()
    assert "for 1" in next_reason(camera)


def test_frames_lost_while_the_process_was_held_up_are_counted(open_camera, in_acquisition_process):
    in_acquisition_process("""
        import signal, time
        signal.signal(signal.SIGUSR1, lambda *_: time.sleep(1))
    """)
    camera = open_camera(fps=200, width=100, height=100)
    next_frame(camera)
    acquisition_processes()[0].send_signal(signal.SIGUSR1)
    eventually(lambda: [camera.read(60) for _ in range(50)] and camera.losses.missed)
    assert camera.losses.reconnects == 0


def test_retries_back_off_but_never_stop():
    delays = list(itertools.accumulate(range(999), lambda last, _: retry_delay_s(last), initial=0))
    assert delays[1:4] == [0.1, 0.2, 0.4]
    assert delays[-1] == 5


def test_another_thread_may_close_a_frozen_camera_and_nothing_is_left(open_camera):
    files, threads = psutil.Process().num_fds(), threading.active_count()
    camera = open_camera()
    next_frame(camera)
    (process,) = acquisition_processes()
    process.suspend()
    closer = threading.Thread(target=camera.close)
    closer.start()
    assert next_reason(camera) == "the camera is not open"
    closer.join()
    eventually(lambda: threading.active_count() <= threads)
    assert not process.is_running()
    assert psutil.Process().num_fds() <= files


@pytest.mark.parametrize("state", ["frozen", "holding the GIL"])
def test_nothing_outlives_a_killed_service(state, in_acquisition_process, tmp_path):
    in_acquisition_process(HANG_ON_SIGNAL)
    script = f"""if True:
        import pathlib, signal, sys, threading
        from formwatch_drivers.genicam import GenicamCamera, GenicamSettings
        signal.signal(signal.SIGINT, lambda *_: None)
        camera = GenicamCamera(GenicamSettings(pathlib.Path({str(VIKY)!r}), silence_s=600))
        opener = threading.Thread(target=camera.open)
        opener.start()
        opener.join()
        for _ in sys.stdin:
            print(all(camera.read(60) for _ in range(5)), flush=True)
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], process_group=0, **pipes) as service:
        try:
            for _ in range(2):
                print(file=service.stdin, flush=True)
                assert service.stdout.readline() == "True\n"
                os.killpg(service.pid, signal.SIGINT)  # Ctrl-C at the terminal
            (process,) = acquisition_processes(service.pid)
            maps = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
            writable_shared = [line for line in maps if " rw-s " in line]
            assert writable_shared
            assert all(line.endswith("(deleted)") for line in writable_shared)
            if state == "frozen":
                process.suspend()
            else:
                process.send_signal(signal.SIGUSR1)
                eventually((tmp_path / "hanging").exists)
        finally:
            service.kill()
    eventually(lambda: gone(process))
