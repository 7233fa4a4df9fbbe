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
from formwatch_drivers.genicam.handover import Handles, Receiver
from formwatch_drivers.genicam.messages import Request, StreamState, Update, send
from formwatch_drivers.genicam.silence import SilenceTimer

START_S = 30.0
"""How long a producer may take to find a device and set it up."""
_MARGIN_S = 0.3  # For the time between two heartbeats.
_CHECK_S = 5.0  # A lost camera takes a while to time out.
_TICK_S = 0.05
_GRACE_S = 0.7


class AcquisitionProcess:
    """A process that serves one request.

    Linux kills it when the *thread* that made it ends, so use it from start to end in one thread.
    """

    def __init__(self, request: Request, receive: Callable[[Update, Receiver], None]) -> None:
        """Start it. Another thread calls `receive` with each update and the frames' receiver."""
        self._request = request
        self._receive = receive
        self._receiving = threading.Lock()
        self._ended = threading.Event()
        self._error: CameraError | None = None
        self._messages = 0
        self._checking = False
        self._listener = threading.Thread(target=self._listen, name="camera-listener", daemon=True)
        try:
            with ExitStack() as undo:
                self._frames = Receiver()
                undo.callback(self._frames.close)
                self._process = _spawn(self._frames.handles, quiet=request.settings is not None)
                undo.pop_all()
        except OSError as error:
            raise CameraError(f"cannot start the acquisition process: {error}") from error
        self._stdin = cast(IO[bytes], self._process.stdin)
        self._stdout = cast(IO[bytes], self._process.stdout)
        with suppress(OSError):  # If it is dead already, `watch` will say so.
            send(self._stdin, (os.getpid(), self._frames.handles, request))
        self._listener.start()

    def watch(self, stop: threading.Event) -> None:
        """Wait until `stop` is set. Raise `CameraError` if the process fails, ends or hangs."""
        settings = self._request.settings
        silence_s = (settings.silence_s or 1.0) if settings else 0.0
        silence, seen = SilenceTimer(time.monotonic()), 0
        while not self._ended.wait(_TICK_S) and not stop.is_set():
            before, seen = seen, self._messages
            timeout_s = silence_s + (_MARGIN_S if seen else START_S)
            timeout_s += _CHECK_S if self._checking else 0
            if silence.measure(time.monotonic(), received=seen != before) > timeout_s:
                self._process.kill()
                with self._receiving:  # No update may be passed on after this error.
                    self._ended.set()
                raise CameraError(
                    f"the acquisition process has not answered for {timeout_s:.1f} s: "
                    "the GenTL producer hangs"
                )
        if not stop.is_set():
            raise self._error or CameraError(f"the acquisition process {self._describe_exit()}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Let the process release its device, and kill it if it does not do so at once."""
        with suppress(OSError), self._stdin:
            send(self._stdin, "stop")
        self._frames.hang_up()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_S)
        self._process.kill()
        self._process.wait()
        self._listener.join()
        self._stdout.close()
        self._frames.close()

    def _listen(self) -> None:
        try:
            with suppress(EOFError, pickle.UnpicklingError):  # It died, perhaps inside a message.
                while not isinstance(message := pickle.load(self._stdout), CameraError):
                    self._messages += 1
                    self._checking = message is StreamState.CHECKING
                    with self._receiving:
                        if not self._ended.is_set():
                            self._receive(message, self._frames)
                self._error = message
        finally:
            self._ended.set()

    def _describe_exit(self) -> str:
        try:
            status = self._process.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            return "stopped sending"
        if status < 0:
            return f"died: {signal.strsignal(-status)} (signal {-status})"
        return f"ended with status {status}"


def _spawn(handles: Handles, *, quiet: bool) -> subprocess.Popen[bytes]:
    # A process group of its own keeps the terminal's Ctrl-C away: the service says when to stop.
    options: dict[str, Any]
    if sys.platform == "win32":
        inherit = subprocess.STARTUPINFO(lpAttributeList={"handle_list": [handles.socket_fd]})
        options = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP, "startupinfo": inherit}
    else:
        options = {"process_group": 0, "pass_fds": handles}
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
