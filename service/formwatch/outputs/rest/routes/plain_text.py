"""Values as plain text, for a PLC that cannot read JSON."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Path
from fastapi.responses import PlainTextResponse

from formwatch.catalog import RULES, SIGNALS
from formwatch.errors import NotFoundError, UnavailableError
from formwatch.outputs.rest.context import CameraName, Running

router = APIRouter(prefix="/cameras/{camera}/values", tags=["readings"])

_TEXTS = [name for name, signal in SIGNALS.items() if signal.type is str]
_NUMBERS = [*(name for name in SIGNALS if name not in _TEXTS), *(f"alarm_{kind}" for kind in RULES)]


def as_lines(values: Mapping[str, Any]) -> PlainTextResponse:
    """Return a line `name=value` for each. An unknown number is NaN, and unknown text is empty."""
    lines = (
        f"{name}={'' if value is None and name in _TEXTS else _text(value)}\r\n"
        for name, value in values.items()
    )
    return PlainTextResponse("".join(lines))


def _text(value: Any) -> str:
    if isinstance(value, float):  # Not every DCS can parse an exponent.
        return np.format_float_positional(value, 6, fractional=False, trim="0")
    return "NaN" if value is None else f"{value:d}" if isinstance(value, int) else str(value)


@router.get("", response_class=PlainTextResponse)
async def get_values(service: Running, camera: CameraName) -> Any:
    """All values and alarm bits of one moment, as lines `name=value`. Not known is `NaN`."""
    return as_lines(service.snapshot.plain_values(camera))


@router.get("/{name}", response_class=PlainTextResponse)
async def get_value(
    service: Running,
    camera: CameraName,
    name: Annotated[str, Path(json_schema_extra={"enum": [*_NUMBERS]})],
) -> Any:
    """One number or alarm bit, with true as 1 and false as 0."""
    if name not in _NUMBERS:
        raise NotFoundError(f"no value {name!r}; there is {', '.join(_NUMBERS)}")
    values = service.snapshot.plain_values(camera)
    if values[name] is None:
        raise UnavailableError(f"{name} is not known: {values['reason'] or 'it is not measured'}")
    return PlainTextResponse(_text(values[name]))
