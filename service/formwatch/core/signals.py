"""The declaration of a value. Every output and the history are generated from it."""

import builtins
from dataclasses import dataclass
from typing import Literal

Value = float | int | bool | str | None
"""None is "not known". It is never replaced by the last good value."""

Aggregation = Literal["mean", "peak", "range", "any", "label", "none"]
"""How one-second readings are combined over a longer time.

`mean` keeps the mean; `peak` also keeps the maximum; `range` also the minimum and the maximum.
`any` is true if the value was ever true. `label` is kept only if it did not change. A value with
`none` is not stored.
"""

Requirement = Literal["nothing", "frames", "paper", "verdict"]
"""What must be true for a value to be shown: the camera delivers `frames`; they are valid pictures
of running `paper`; or there is also a `verdict` on its formation."""


@dataclass(frozen=True, slots=True)
class Metric:
    """A value's Prometheus series. Prometheus uses base units, such as metres and ratios."""

    name: str
    """Without the `formwatch_` prefix."""
    factor: float = 1.0
    """Converts the value to the base unit."""
    labels: tuple[tuple[str, str], ...] = ()
    description: str | None = None
    """For a metric that several values share. By default, the value's own description."""


@dataclass(frozen=True, slots=True)
class Signal:
    """One value of a camera. Its name, metric and register never change after a release."""

    name: str
    """The tag in REST, OPC UA, CSV and the history: lower case, with the unit as a suffix."""
    label: str
    """A short title for people."""
    unit: str
    description: str
    type: builtins.type[float | int | bool | str] = float
    aggregation: Aggregation = "mean"
    requires: Requirement = "paper"
    metric: Metric | None = None
    """By default, a number is exported under its own name."""
    modbus_register: int | None = None
    """The first of the two input registers that hold it."""
    range: tuple[float, float] | None = None
    """The normal operating range, for a DCS's displays."""
    limit: str | None = None
    """The name of the value that is this value's alarm limit."""
    paper_property: bool = False
    """Whether reel reports and comparisons of periods include it."""
    wanders: bool = False
    """Whether comparisons must allow for the normal slow wander of formation."""


@dataclass(frozen=True, slots=True)
class Detail:
    """A result that is not a single value, such as a list of streaks or a spectrum.

    It is served at `GET /cameras/{camera}/{name}`.
    """

    name: str
    type: object
    """Its Python type, from which the OpenAPI schema is generated."""
    description: str
    requires: Requirement = "paper"
    history_interval_s: float | None = None
    """If given, it is stored this often, and served at `/cameras/{camera}/{name}/history`."""
