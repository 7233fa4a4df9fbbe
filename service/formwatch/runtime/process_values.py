"""The latest value of each process variable. None is kept over a restart."""

import math
from collections.abc import Mapping

from formwatch.config import Config
from formwatch.core.clock import Instant
from formwatch.errors import UsageError
from formwatch.runtime.snapshot import ProcessValue

_MAX_SIZE = 1e30


class ProcessValues:
    def __init__(self, config: Config) -> None:
        self._variables = config.process
        self._default_age_s = config.machine.link_timeout_s
        self._latest: dict[str, tuple[float, Instant]] = {}

    def update(self, values: Mapping[str, float | None], now: Instant) -> None:
        """Take all values, or none. NaN and infinity mean that the DCS does not know the value."""
        if unknown := values.keys() - self._variables:
            raise UsageError(f"process: {min(unknown)!r} has no [process.NAME] table")
        self._latest.update((name, (v, now)) for name, v in values.items() if v is not None)

    def view(self, now: Instant) -> dict[str, ProcessValue]:
        views = {}
        for name, variable in self._variables.items():
            value, written = self._latest.get(name, (math.nan, now))
            age_s = round(now - written, 3)
            known = abs(value) < _MAX_SIZE and age_s < (variable.max_age_s or self._default_age_s)
            views[name] = ProcessValue(
                value if known else None,
                variable.unit,
                age_s if name in self._latest else None,
                variable.description,
            )
        return views
