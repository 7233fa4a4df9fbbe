"""What routes share: the monitor, a camera by name, periods of time, and waiting for the disk."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Depends, Path, Request
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from formwatch.errors import UsageError
from formwatch.runtime.monitor import Monitor
from formwatch.runtime.station import Station
from formwatch.storage.database import StorageError

DAY_S = 86_400
_LONGEST_S = 3660 * DAY_S
_DISK_TIMEOUT_S = 10

JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}


async def _monitor(request: Request) -> Monitor:
    monitor: Monitor = request.app.state.monitor
    return monitor


Service = Annotated[Monitor, Depends(_monitor)]


async def _station(request: Request, camera: Annotated[str, Path(examples=["wire"])]) -> Station:
    return (await _monitor(request)).station(camera)


Camera = Annotated[Station, Depends(_station)]
Id = Annotated[int, Path(ge=1, lt=2**63)]


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Body(Parameters):
    # Unlike a query string, JSON has types: `true` is no number of seconds.
    model_config = ConfigDict(strict=True)


def _in_utc(text: object) -> datetime:
    # Pydantic's own parser would take 20270102 for a Unix time in 1970.
    try:
        moment = datetime.fromisoformat(text if isinstance(text, str) else "")
    except ValueError:
        raise ValueError("write a time like 2027-01-31T06:00:00Z; in a URL, + is %2B") from None
    if not 1970 <= moment.year < 2200:
        raise ValueError("the year must be from 1970 to 2199")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


Time = Annotated[datetime, BeforeValidator(_in_utc)]


def span(start: datetime, end: datetime, longest_s: float = _LONGEST_S) -> tuple[float, float]:
    """Check a period, and give it in Unix time."""
    if end <= start:
        raise UsageError("the end must be after the start")
    if (end - start).total_seconds() > longest_s:
        raise UsageError(f"the period is longer than the limit of {longest_s / DAY_S:g} days")
    return start.timestamp(), end.timestamp()


class Period(Parameters):
    start: Time | None = None
    end: Time | None = Field(default=None, description="By default, now.")
    last_s: float | None = Field(
        default=None, ge=1, le=_LONGEST_S, description="In place of `start`."
    )

    def span(self, default_s: float = _LONGEST_S) -> tuple[float, float]:
        if self.start and self.last_s:
            raise UsageError("give start or last_s, not both")
        end_s = self.end.timestamp() if self.end else time.time()
        if self.start:
            return span(self.start, datetime.fromtimestamp(end_s, UTC))
        return end_s - (self.last_s or default_s), end_s


async def stored(monitor: Monitor) -> None:
    """Wait until the change just made is on disk: only then may it be acknowledged."""
    try:
        async with asyncio.timeout(_DISK_TIMEOUT_S):
            await asyncio.wrap_future(monitor.commit())
    except (StorageError, TimeoutError) as error:
        cause = str(error) or "the disk is not answering"
        raise StorageError(f"done, but a restart would forget it: {cause}") from error
