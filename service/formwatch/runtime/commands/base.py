"""What all groups of commands share."""

import asyncio
from collections.abc import Callable
from functools import partial
from sqlite3 import Connection
from typing import Any, Concatenate, ParamSpec, TypeVar

from formwatch.errors import StorageError
from formwatch.runtime.monitor import Monitor
from formwatch.storage.history import run_query

P = ParamSpec("P")
T = TypeVar("T")

_DISK_TIMEOUT_S = 10


class CommandGroup:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._config = monitor.config
        self._records = monitor.records

    @property
    def _now_s(self) -> float:
        return self._records.clock.now().unix_s

    def _record_name(self, camera: str) -> str:
        """Return the key of a camera's records. Raise `NotFoundError` for an unknown camera."""
        return self._config.record_name(self._monitor.channel(camera).name)

    async def _stored(self) -> None:
        """Wait until the change just made is on disk. Only then may it be acknowledged."""
        try:
            async with asyncio.timeout(_DISK_TIMEOUT_S):
                await asyncio.wrap_future(self._monitor.commit())
        except (StorageError, TimeoutError) as error:
            cause = str(error) or "the disk is not answering"
            raise StorageError(f"done, but a restart would forget it: {cause}") from error

    async def _query(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a short query of the history in a thread."""
        return await asyncio.to_thread(lambda: self._records.history.run(query, *args, **kwargs))

    async def _long_query(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query in another process, where it cannot take the GIL from the cameras."""
        work: Any = partial(run_query, self._records.history.path, query, *args, **kwargs)
        result: T = await self._monitor.reporter.run_async(work)
        return result
