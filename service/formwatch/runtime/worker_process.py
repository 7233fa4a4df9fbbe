"""Long work runs in another process, at low priority, where it cannot delay a frame."""

import asyncio
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

from loky import BrokenProcessPool, ProcessPoolExecutor

from formwatch.errors import UnavailableError

P = ParamSpec("P")
T = TypeVar("T")

_IDLE_S = 120


class WorkerProcess:
    """A pool whose processes start with the first job, and end when they are idle."""

    def __init__(self, max_workers: int = 1) -> None:
        self._max_workers = max_workers
        self._pool: ProcessPoolExecutor | None = None
        self._lock = threading.Lock()

    def run(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return self._submit(job, *args, **kwargs).result()
        except BrokenProcessPool as error:
            raise self._failure() from error

    async def run_async(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Like `run`, but a waiting job occupies no thread."""
        try:
            future = await asyncio.to_thread(lambda: self._submit(job, *args, **kwargs))
            return await asyncio.wrap_future(future)
        except BrokenProcessPool as error:
            raise self._failure() from error

    def close(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
        if pool:
            pool.shutdown(kill_workers=True)

    def _submit(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> "Future[T]":
        with self._lock:
            self._pool = self._pool or ProcessPoolExecutor(
                self._max_workers, timeout=_IDLE_S, initializer=_set_up, initargs=(os.getpid(),)
            )
            future: Future[T] = self._pool.submit(job, *args, **kwargs)
            return future

    def _failure(self) -> UnavailableError:
        self._pool = None
        return UnavailableError("the worker process ended with no answer: see the log, and retry")


def _set_up(service_pid: int) -> None:
    def end_with_service() -> None:
        while os.getppid() == service_pid:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    threading.Thread(target=end_with_service, daemon=True).start()
