"""Reading the past. Long results are encoded where they are made, outside the event loop."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from sqlite3 import Connection
from typing import Any

from formwatch.errors import NotFoundError
from formwatch.runtime.commands.base import CommandGroup
from formwatch.storage import events, journal, reels
from formwatch.storage.comparison import Difference, compare
from formwatch.storage.process import process_trend
from formwatch.storage.trends import exact_trend, trend

Period = tuple[float, float]
Encoder = Callable[[Iterable[Any]], bytes]
"""Turns rows into a response's body. It must be possible to pickle it."""

# More would compete with the cameras for the GIL, and increase the service's memory.
_MAX_NUMBERS_IN_PROCESS = 80_000


def _encoded(db: Connection, encode: Encoder, query: Callable[..., Any], *arguments: Any) -> bytes:
    return encode(query(db, *arguments))


def _trend_rows(db: Connection, simulated: bool, exact: bool, *arguments: Any) -> Iterable[Any]:
    points = exact_trend(db, *arguments) if exact else trend(db, *arguments)
    return (point | {"simulated": simulated} for point in points)


def _profile_rows(db: Connection, cameras: dict[str, dict[str, Any]], *arguments: Any) -> list[Any]:
    points = (
        point | place for key, place in cameras.items() for point in trend(db, key, *arguments)
    )
    return sorted(points, key=lambda point: point["time"])


class HistoryQueries(CommandGroup):
    async def trend(
        self,
        camera: str,
        period: Period,
        points: int,
        names: Sequence[str],
        encode: Encoder,
        exact: bool = False,
    ) -> bytes:
        key, simulated = self._record_name(camera), self._config.cameras[camera].source != "camera"
        run = self._runner(period, points, len(names))
        return await run(
            _encoded, encode, _trend_rows, simulated, exact, key, *period, points, names
        )

    async def process_trend(
        self, period: Period, points: int, names: Sequence[str], encode: Encoder
    ) -> bytes:
        if unknown := set(names) - self._config.process.keys():
            raise NotFoundError(f"there is no process variable {min(unknown)!r}")
        run = self._runner(period, points, len(names))
        return await run(_encoded, encode, process_trend, *period, points, names)

    async def profile(
        self, period: Period, points: int, names: Sequence[str], encode: Encoder
    ) -> bytes:
        cameras = {}
        for name in self._config.cameras_across_web():
            camera = self._config.cameras[name]
            place = {"camera": name, "cd_position_mm": camera.cd_position_mm}
            cameras[self._record_name(name)] = place | {"simulated": camera.source != "camera"}
        run = self._runner(period, points, len(names) * len(cameras))
        return await run(_encoded, encode, _profile_rows, cameras, *period, points, names)

    async def journal(
        self,
        period: Period,
        camera: str | None,
        subject: str | None,
        limit: int,
        action: str | None,
        encode: Encoder,
    ) -> bytes:
        filters = camera, subject, limit, action
        return await self._query(_encoded, encode, journal.entries, *period, *filters)

    async def reels(
        self, period: Period, camera: str | None, reel: str | None, limit: int, encode: Encoder
    ) -> bytes:
        return await self._query(_encoded, encode, self._reports, period, camera, reel, limit)

    async def period_of_reel(self, camera: str, reel: str) -> Period:
        """Return the start and end of the latest reel with this number."""
        found = await self._query(self._reports, (0, float("inf")), camera, reel, 1)
        if not found:
            raise NotFoundError(f"no reel {reel!r} in the history of {camera}")
        return found[0].start.timestamp(), found[0].end.timestamp()

    async def events(
        self,
        name: str,
        period: Period,
        camera: str | None,
        reel: str | None,
        limit: int,
        encode: Encoder,
    ) -> bytes:
        if camera:
            self._monitor.channel(camera)
        return await self._query(
            _encoded, encode, events.list_events, name, period, camera, reel, limit
        )

    async def event_picture(self, name: str, event_id: int) -> bytes | None:
        return await self._query(events.event_picture, name, event_id)

    async def details(
        self, name: str, camera: str, period: Period, points: int, encode: Encoder
    ) -> bytes:
        query = partial(events.detail_history, name=name, period=period, points=points)
        return await self._query(_encoded, encode, partial(query, camera=self._record_name(camera)))

    async def compare(self, camera: str, a: Period, b: Period, wander: float) -> list[Difference]:
        return await self._query(compare, self._record_name(camera), a, b, wander)

    def _runner(self, period: Period, points: int, columns: int) -> Callable[..., Awaitable[bytes]]:
        is_short = min(points, period[1] - period[0]) * columns <= _MAX_NUMBERS_IN_PROCESS
        return self._query if is_short else self._long_query

    def _reports(
        self, db: Connection, period: Period, camera: str | None, number: str | None, limit: int
    ) -> list[Any]:
        """List the reel that is being wound, so far, and then the closed ones."""
        monitor, found = self._monitor, []
        reel, now = monitor.machine.reel, self._records.clock.now()
        for name in [monitor.channel(camera).name] if camera else monitor.channels:
            if reel and number in (None, str(reel.number)):
                run = monitor.reel_run(reel, name, now, closed=False)
                if run.start.timestamp() <= period[1]:
                    found.append(reels.report_reel(db, run, reel.serial, self._record_name(name)))
        return [*found, *reels.closed_reels(db, *period, camera, number, limit)][:limit]
