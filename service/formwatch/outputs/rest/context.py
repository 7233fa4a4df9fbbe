"""What routes share: the service, a camera's name, periods of time, and pictures."""

import math
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import Depends, Path, Request, Response
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from formwatch.errors import NotFoundError, UsageError
from formwatch.runtime.commands import Service

DAY_S = 86_400
_LONGEST_S = 3660 * DAY_S

JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}


def jpeg_response(jpeg: bytes | None, owner: str) -> Response:
    if jpeg is None:
        raise NotFoundError(f"{owner} has no picture")
    return Response(jpeg, media_type="image/jpeg")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Running = Annotated[Service, Depends(_service)]


async def _camera(request: Request, camera: Annotated[str, Path(examples=["wire"])]) -> str:
    (await _service(request)).snapshot.camera(camera)
    return camera


CameraName = Annotated[str, Depends(_camera)]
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
    """Check a period, and return it in Unix time."""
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

    def span(
        self, default_s: float = _LONGEST_S, longest_s: float = _LONGEST_S
    ) -> tuple[float, float]:
        if self.start and self.last_s:
            raise UsageError("give start or last_s, not both")
        end = self.end or datetime.now(UTC)
        return span(self.start or end - timedelta(seconds=self.last_s or default_s), end, longest_s)

    def open_span(self) -> tuple[float, float]:
        """Like `span`, but with no end unless one is given: the clock may have stepped back."""
        start_s, end_s = self.span()
        return start_s, end_s if self.end else math.inf
