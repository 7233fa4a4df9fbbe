"""The one thread that writes history, so that a slow or full disk delays nobody else."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future

from formwatch.errors import StorageError

Write = Callable[[sqlite3.Connection], object]

_MAX_WAITING = 20_000
_RETRY_S = 1.0
_HUNG_S = 15.0

log = logging.getLogger(__name__)


class Writer:
    """Commits writes in order, many to a transaction. After a failure it keeps them and retries.

    While the disk is failing, readings and events queue apart, each dropping its oldest when full,
    so that a flood of readings cannot push an acknowledgement out.
    """

    def __init__(self, write_all: Callable[[list[Write]], None], close: Callable[[], None]) -> None:
        """`write_all` makes writes in one transaction, or raises `StorageError`."""
        self._failure: str | None = None
        self._busy_since_s: float | None = None
        self.dropped = 0
        self._write_all = write_all
        self._close = close
        self._readings: deque[Write] = deque(maxlen=_MAX_WAITING)
        self._events: deque[Write] = deque(maxlen=_MAX_WAITING)
        self._latest: dict[str, Write] = {}
        self._next: Future[None] | None = None
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self.thread = threading.Thread(target=self._run, name="history", daemon=True)
        self.thread.start()

    @property
    def failure(self) -> str | None:
        """Return what is wrong with the disk, if anything is."""
        since_s = self._busy_since_s
        if since_s is not None and time.monotonic() - since_s > _HUNG_S:
            return "the disk is not answering"
        return self._failure

    def add_reading(self, write: Write) -> None:
        self._add(self._readings, write)

    def add_event(self, write: Write) -> None:
        self._add(self._events, write)

    def keep_latest(self, key: str, write: Write) -> None:
        """Queue a write that replaces any waiting one with the same key."""
        with self._changed:
            self._latest[key] = write

    def commit(self) -> Future[None]:
        """Write out all that is queued. The future ends when that is on disk, or has failed."""
        with self._changed:
            if self._next is None:
                self._next = Future()
                self._next.set_running_or_notify_cancel()
                self._changed.notify()
            return self._next

    def close(self) -> None:
        self._closing.set()
        self.commit()
        self.thread.join(timeout=0.7)

    def _add(self, queue: deque[Write], write: Write) -> None:
        with self._changed:
            self.dropped += len(queue) == queue.maxlen
            queue.append(write)

    def _run(self) -> None:
        while not self._closing.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._next)
            self._busy_since_s = time.monotonic()
            written = self._write_out()
            self._busy_since_s = None
            if not written:
                self._closing.wait(_RETRY_S)
        self._write_out()
        self._close()

    def _write_out(self) -> bool:
        with self._changed:
            readings, events, latest = list(self._readings), list(self._events), self._latest
            done, self._next, self._latest = self._next or Future(), None, {}
            self._readings.clear()
            self._events.clear()
        try:
            self._write_all([*readings, *events, *latest.values()])
        except StorageError as error:
            if self._failure is None:
                log.error("%s", error)
            self._failure = str(error)
            with self._changed:
                self._latest = latest | self._latest
                for queue, earlier in ((self._readings, readings), (self._events, events)):
                    kept = [*earlier, *queue]
                    queue.clear()
                    queue.extend(kept)
                    self.dropped += len(kept) - len(queue)
            done.set_exception(error)
            return False
        self._failure = None
        done.set_result(None)
        return True
