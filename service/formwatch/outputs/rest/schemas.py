"""OpenAPI schemas, generated from the declared values."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import Field, create_model

from formwatch.catalog import SIGNALS
from formwatch.core.signals import Signal


def fields_of(signals: Iterable[Signal]) -> dict[str, Any]:
    """Return a nullable pydantic field for each value, with its meaning and unit."""
    return {
        signal.name: (
            signal.type | None,
            Field(
                None,
                title=signal.label,
                description=signal.description + (f" Unit: {signal.unit}." if signal.unit else ""),
                json_schema_extra={"x-unit": signal.unit},
            ),
        )
        for signal in signals
    }


_FIELDS = fields_of(SIGNALS.values())
_FIELDS["reel"] = (int | str | None, _FIELDS["reel"][1])
ReadingSchema: Any = create_model(
    "Reading",
    __doc__="One camera now. What is not known is null, never the last good value.",
    camera=str,
    time=datetime,
    **_FIELDS,
)
