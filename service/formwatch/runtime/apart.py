"""Long work, in a process of its own, where it cannot hold up a frame."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, ParamSpec, TypeVar

from formwatch.errors import FormwatchError

P = ParamSpec("P")
T = TypeVar("T")

_IDLE_S = 120.0


class WorkLostError(FormwatchError):
    """The process ended without an answer."""


class Apart:
    """Runs one job at a time. Its process starts with the first, and ends when idle or orphaned."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._awaited_turn = asyncio.Lock()
        self._running: tuple[BaseProcess, Connection] | None = None
        self._idle: threading.Timer | None = None
        self._closed = False

    def run(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                pipe = self._pipe()
                pipe.send((job, args, kwargs))
                result: T | FormwatchError = pipe.recv()
            except (EOFError, OSError) as error:
                self._end()
                raise WorkLostError("the work was cut short: see the service's log") from error
            self._idle = threading.Timer(_IDLE_S, self._rest)
            self._idle.daemon = True
            self._idle.start()
        if isinstance(result, FormwatchError):
            raise result
        return result

    async def run_async(self, job: Callable[[], T]) -> T:
        """Wait for a turn on the event loop, so that a queue of jobs takes up only one thread."""
        async with self._awaited_turn:
            return await asyncio.to_thread(self.run, job)

    def close(self) -> None:
        self._closed = True
        self._end()

    def _pipe(self) -> Connection:
        if self._closed:
            raise EOFError
        if self._running is None or not self._running[0].is_alive():
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe()
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            theirs.close()
            self._running = process, ours
        return self._running[1]

    def _rest(self) -> None:
        with self._turn:
            self._end()

    def _end(self) -> None:
        running, self._running = self._running, None
        if running:
            running[0].kill()
            running[0].join()


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_attempt(*pipe.recv()))


def _attempt(job: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    try:
        return job(*args, **kwargs)
    except FormwatchError as error:
        return error
