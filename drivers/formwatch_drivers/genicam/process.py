"""The service's end of one acquisition process."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import IO, Any, Self, cast

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.handover import Receiver, Ticket
from formwatch_drivers.genicam.messages import News, Request, send
from formwatch_drivers.genicam.silence import Silence

START_S = 30.0
"""How long a producer may take to find a device and set it up."""
_MARGIN_S = 0.3  # For the time between two pulses.
_TICK_S = 0.05
_GRACE_S = 0.7


class AcquisitionProcess:
    """A process that serves one request.

    Linux kills it when the *thread* that made it ends, so use it from start to end in one thread.
    """

    def __init__(self, request: Request, receive: Callable[[News, Receiver], None]) -> None:
        """Start it. Another thread calls `receive` with its news, and where its frames arrive."""
        self._request = request
        self._receive = receive
        self._receiving = threading.Lock()
        self._over = threading.Event()
        self._last_word: CameraError | None = None
        self._heard = 0
        self._listener = threading.Thread(target=self._listen, name="camera-listener", daemon=True)
        try:
            with ExitStack() as undo:
                self._frames = Receiver()
                undo.callback(self._frames.close)
                self._process = _spawn(self._frames.ticket, quiet=request.settings is not None)
                undo.pop_all()
        except OSError as error:
            raise CameraError(f"cannot start the acquisition process: {error}") from error
        self._orders = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        with suppress(OSError):  # If it is dead already, `watch` will say so.
            send(self._orders, (os.getpid(), self._frames.ticket, request))
        self._listener.start()

    def watch(self, stop: threading.Event) -> None:
        """Wait until `stop` is set. Raise `CameraError` if the process fails, ends or hangs."""
        settings = self._request.settings
        silence_s = settings.silence_s if settings else 0.0
        silence, heard = Silence(time.monotonic()), 0
        while not self._over.wait(_TICK_S) and not stop.is_set():
            before, heard = heard, self._heard
            timeout_s = silence_s + (_MARGIN_S if heard else START_S)
            if silence.measure(time.monotonic(), heard=heard != before) > timeout_s:
                self._process.kill()
                with self._receiving:  # No late news may follow the bad.
                    self._over.set()
                raise CameraError(
                    f"the acquisition process has not answered for {timeout_s:.1f} s: "
                    "the GenTL producer hangs"
                )
        if not stop.is_set():
            raise self._last_word or CameraError(f"the acquisition process {self._ending()}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Let the process release its device, and kill it if it does not do so at once."""
        with suppress(OSError), self._orders:
            send(self._orders, "stop")
        self._frames.hang_up()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_S)
        self._process.kill()
        self._process.wait()
        self._listener.join()
        self._answers.close()
        self._frames.close()

    def _listen(self) -> None:
        try:
            with suppress(EOFError, pickle.UnpicklingError):  # It died, perhaps in mid-sentence.
                while not isinstance(message := pickle.load(self._answers), CameraError):
                    self._heard += 1
                    with self._receiving:
                        if not self._over.is_set():
                            self._receive(message, self._frames)
                self._last_word = message
        finally:
            self._over.set()

    def _ending(self) -> str:
        try:
            status = self._process.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            return "stopped sending"
        if status < 0:
            return f"died: {signal.strsignal(-status)} (signal {-status})"
        return f"ended with status {status}"


def _spawn(ticket: Ticket, *, quiet: bool) -> subprocess.Popen[bytes]:
    # A process group of its own keeps the terminal's Ctrl-C away: the service says when to stop.
    options: dict[str, Any]
    if sys.platform == "win32":
        inherit = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [ticket.notes]})
        options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP, "startupinfo": inherit}
    else:
        options = {"process_group": 0, "pass_fds": ticket}
    return subprocess.Popen(
        # Unlike multiprocessing, this imports nothing of the service's again.
        [sys.executable, "-P", "-m", "formwatch_drivers.genicam.acquisition"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # What a producer prints as it loads would fill the log, once for each reconnection.
        stderr=subprocess.DEVNULL if quiet else None,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        **options,
    )
