"""A GenICam camera as the service sees it: frames, or the reason that there are none."""

import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError, WaitingForTriggerError
from formwatch_drivers.frame import Frame
from formwatch_drivers.genicam.handover import Receiver
from formwatch_drivers.genicam.messages import Device, ImageControls, Request, StreamState, Update
from formwatch_drivers.genicam.process import AcquisitionProcess
from formwatch_drivers.genicam.producers import find_producers
from formwatch_drivers.genicam.settings import GenicamSettings

_FIRST_RETRY_S = 0.1
_MAX_RETRY_S = 5.0
_DOWN_PAUSE_S = 0.05  # So that a loop that keeps reading does not spin.
_CLOSE_S = 0.9
_CLOSED = "the camera is not open"
_NO_TRIGGER = "the camera answers, but no trigger comes: if the machine runs, check the trigger"


class GenicamCamera:
    """Keeps an acquisition process running, with a new one for each reconnection.

    `open` does not wait for the device. Until the first attempt has succeeded or failed, `read`
    returns None. `close` may be called from any thread.
    """

    simulated = False
    paced = True

    def __init__(self, settings: GenicamSettings) -> None:
        self._settings = settings
        self._changed = threading.Condition(threading.Lock())
        self._frames: Receiver | None = None
        self._down: str | None = _CLOSED
        self._losses = Losses()
        self._has_connected = False
        self._connected = False
        self._waiting_for_trigger = False
        self.image_controls = ImageControls()
        """As read at the latest connection, before its first frame."""
        self._stop = threading.Event()
        self._supervisor: threading.Thread | None = None

    @property
    def losses(self) -> Losses:
        return self._losses

    def open(self) -> None:
        request = Request(find_producers(self._settings.producer), self._settings)
        for file in (self._settings.xml_file, self._settings.serial_library):
            if file is not None and not file.is_file():
                raise CameraError(f"there is no file {file}")
        self.close()
        self._stop = threading.Event()
        self._down = None
        self._has_connected = False
        self._supervisor = threading.Thread(
            target=self._supervise,
            args=(request, self._stop),
            name="camera-supervisor",
            daemon=True,
        )
        self._supervisor.start()

    def read(self, timeout_s: float) -> Frame | None:
        if self._frames is None:
            with self._changed:
                if self._down:
                    self._changed.wait(min(timeout_s, _DOWN_PAUSE_S))
                else:
                    self._changed.wait_for(lambda: self._frames or self._down, timeout_s)
        if frames := self._frames:
            with suppress(EOFError):  # The reason was set before anyone hung up.
                waiting = self._waiting_for_trigger
                frame = frames.take(min(timeout_s, _DOWN_PAUSE_S) if waiting else timeout_s)
                if frame is None and self._waiting_for_trigger:
                    raise WaitingForTriggerError(_NO_TRIGGER)
                return frame
        if reason := self._down:
            raise CameraError(reason)
        return None

    def close(self) -> None:
        with self._changed:
            self._stop.set()
            self._frames, self._down = None, _CLOSED
            self._changed.notify_all()
        if self._supervisor:
            self._supervisor.join(_CLOSE_S)

    def _supervise(self, request: Request, stop: threading.Event) -> None:
        delay_s = 0.0
        while not stop.wait(delay_s):
            self._connected = False
            try:
                with AcquisitionProcess(request, partial(self._receive, stop)) as process:
                    try:
                        process.watch(stop)
                    except CameraError as error:  # Say so now: ending the process takes time.
                        self._go_down(error, stop)
            except CameraError as error:
                self._go_down(error, stop)
            delay_s = retry_delay_s(0.0 if self._connected else delay_s)

    def _go_down(self, error: CameraError, stop: threading.Event) -> None:
        with self._changed:
            if not stop.is_set():
                self._frames, self._down = None, str(error)
                self._changed.notify_all()

    def _receive(self, stop: threading.Event, update: Update, frames: Receiver) -> None:
        with self._changed:
            if isinstance(update, Losses):
                self._count(update)
            elif isinstance(update, ImageControls):
                self.image_controls = update
            elif update is not StreamState.CHECKING and not stop.is_set():
                self._count(Losses(reconnects=int(self._has_connected and not self._connected)))
                self._connected = self._has_connected = True
                self._waiting_for_trigger = update is StreamState.WAITING_FOR_TRIGGER
                self._down, self._frames = None, frames
                self._changed.notify_all()

    def _count(self, more: Losses) -> None:
        self._losses = Losses(
            self._losses.missed + more.missed,
            self._losses.incomplete + more.incomplete,
            self._losses.reconnects + more.reconnects,
        )


def retry_delay_s(previous_s: float) -> float:
    """Return the delay before the next attempt to connect: exponential back-off, with a cap."""
    return min(max(2 * previous_s, _FIRST_RETRY_S), _MAX_RETRY_S)


def list_devices(producer: Path | None = None) -> list[Device]:
    """Ask a producer, or all those installed, for their devices."""
    devices: list[Device] = []
    answered = threading.Event()

    def receive(update: Update, _: Receiver) -> None:
        if isinstance(update, list):
            devices.extend(update)
            answered.set()

    with AcquisitionProcess(Request(find_producers(producer)), receive) as process:
        process.watch(answered)
    return devices
