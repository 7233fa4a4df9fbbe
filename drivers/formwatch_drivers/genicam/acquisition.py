"""The acquisition process. It serves one request, and ends at the first error."""

import ctypes
import faulthandler
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame
from formwatch_drivers.genicam.handover import Sender
from formwatch_drivers.genicam.messages import Message, Request, StreamState, send
from formwatch_drivers.genicam.process import START_S

_HEARTBEAT_S = 0.25
_PR_SET_PDEATHSIG = 1


def main() -> None:
    # Producers print, so the messages move off standard output before one is loaded.
    messages = os.fdopen(os.dup(1), "wb")
    report = partial(send, messages)
    os.dup2(2, 1)
    service_pid, handles, request = pickle.load(sys.stdin.buffer)
    _die_with(service_pid)
    stop = threading.Event()
    threading.Thread(target=_await_stop, args=(stop,), daemon=True).start()
    with messages, ExitStack() as cleanup:
        try:
            _serve(request, cleanup.enter_context(closing(Sender(handles))), report, stop, cleanup)
        except CameraError as error:
            report(error)  # Before releasing the device, which may hang.
        except Exception as error:  # noqa: BLE001 (producers raise anything, often with no text)
            report(CameraError(" ".join(f"acquisition failed: {error!r}".split())))


def _serve(
    request: Request,
    frames: Sender,
    report: Callable[[Message], None],
    stop: threading.Event,
    cleanup: ExitStack,
) -> None:
    settings = request.settings
    hang_s = 2 * START_S + (settings.frame_timeout_s if settings else 0)
    _end_unless_renewed(hang_s)

    # Imported here, so that a broken installation is reported like any other failure.
    from formwatch_drivers.genicam.configuration import configure
    from formwatch_drivers.genicam.device import Producers
    from formwatch_drivers.genicam.jai import send_commands
    from formwatch_drivers.genicam.liveness import has_external_trigger
    from formwatch_drivers.genicam.stream import Stream

    producers = Producers(request.producers)
    cleanup.callback(producers.close)
    if settings is None:
        report(producers.devices())
        return
    acquirer = producers.open(settings)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # harvesters' handler would destroy the acquirer.
    if settings.uses_serial:
        send_commands(settings)
    modules = {
        "remote": acquirer.remote_device,
        "device": acquirer.device,
        "interface": acquirer.interface,
        "stream": acquirer.data_streams[0],
    }
    node_maps = {name: module.node_map for name, module in modules.items()}
    image_controls = configure(node_maps, settings)

    def deliver(item: Frame | Losses | StreamState) -> None:
        if not isinstance(item, Frame):
            report(item)
        elif not frames.put(item):
            report(Losses(missed=1))

    external_trigger = has_external_trigger(node_maps, settings)
    stream = Stream(acquirer, settings, deliver, external_trigger=external_trigger)
    report(image_controls)  # Not sooner: the first message ends the time allowed for starting.
    heartbeat_s = renewed_s = time.monotonic()
    while not stop.is_set():
        stream.poll()
        if (now_s := time.monotonic()) - heartbeat_s > _HEARTBEAT_S:
            report(Losses())
            heartbeat_s = now_s
        if now_s - renewed_s > START_S:
            _end_unless_renewed(hang_s)
            renewed_s = now_s


def _await_stop(stop: threading.Event) -> None:
    sys.stdin.buffer.read(1)  # The service asks us to stop, or has ended.
    stop.set()


def _die_with(service_pid: int) -> None:
    """Have the kernel kill us when the service goes: that works even if we are frozen."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != service_pid:
            os._exit(1)


def _end_unless_renewed(within_s: float) -> None:
    """Windows has no parent-death signal. This timer needs no GIL, so it ends a hung orphan."""
    faulthandler.dump_traceback_later(within_s, exit=True)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # The device is released; unloading a producer can only hang or crash.
