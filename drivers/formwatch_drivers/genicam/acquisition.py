"""The acquisition process. It serves one request, and ends at the first sign of trouble."""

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
from formwatch_drivers.genicam.messages import Message, Request, Streaming, send
from formwatch_drivers.genicam.process import START_S

_PULSE_S = 0.25
_PR_SET_PDEATHSIG = 1


def main() -> None:
    # Producers print, so the messages move off standard output before one is loaded.
    answers = os.fdopen(os.dup(1), "wb")
    tell = partial(send, answers)
    os.dup2(2, 1)
    service_pid, ticket, request = pickle.load(sys.stdin.buffer)
    _die_with(service_pid)
    stop = threading.Event()
    threading.Thread(target=_await_stop, args=(stop,), daemon=True).start()
    with answers, ExitStack() as cleanup:
        try:
            _serve(request, cleanup.enter_context(closing(Sender(ticket))), tell, stop, cleanup)
        except CameraError as error:
            tell(error)  # Before releasing the device, which may hang.
        except Exception as error:  # noqa: BLE001 (producers raise anything, often with no text)
            tell(CameraError(" ".join(f"acquisition failed: {error!r}".split())))


def _serve(
    request: Request,
    frames: Sender,
    tell: Callable[[Message], None],
    stop: threading.Event,
    cleanup: ExitStack,
) -> None:
    settings = request.settings
    hang_s = 2 * START_S + (settings.silence_s if settings else 0)
    _end_unless_renewed(hang_s)

    # Imported here, so that a broken installation is reported like any other failure.
    from formwatch_drivers.genicam.device import Producers
    from formwatch_drivers.genicam.features import configure
    from formwatch_drivers.genicam.jai import send_commands
    from formwatch_drivers.genicam.stream import Stream

    producers = Producers(request.producers)
    cleanup.callback(producers.close)
    if settings is None:
        tell(producers.devices())
        return
    acquirer = producers.open(settings)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # harvesters' handler would destroy the acquirer.
    if settings.serial_port:
        send_commands(settings.serial_port, settings.serial_baud, settings.serial_commands)
    modules = {
        "remote": acquirer.remote_device,
        "device": acquirer.device,
        "interface": acquirer.interface,
        "stream": acquirer.data_streams[0],
    }
    configure({name: module.node_map for name, module in modules.items()}, settings)

    streaming = False

    def hand_over(news: Frame | Losses) -> None:
        nonlocal streaming
        if isinstance(news, Losses):
            tell(news)
        elif not frames.put(news):
            tell(Losses(missed=1))
        elif not streaming:
            streaming = True
            tell(Streaming())

    stream = Stream(acquirer, settings, hand_over)
    pulsed_s = renewed_s = time.monotonic()
    while not stop.is_set():
        stream.poll()
        if (now_s := time.monotonic()) - pulsed_s > _PULSE_S:
            tell(Losses())
            pulsed_s = now_s
        if now_s - renewed_s > START_S:
            _end_unless_renewed(hang_s)
            renewed_s = now_s


def _await_stop(stop: threading.Event) -> None:
    sys.stdin.buffer.read(1)  # Any word from the service, or its end.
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
