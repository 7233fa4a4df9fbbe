"""Everything that the service and its analyzers declare, by name."""

from collections.abc import Iterable
from typing import TypeVar

from formwatch.analyzers.registry import ANALYZERS
from formwatch.core.service_declarations import SERVICE_RULES, SERVICE_SIGNALS

T = TypeVar("T")


def _by_unique(key: str, items: Iterable[T]) -> dict[str, T]:
    found: dict[str, T] = {}
    for item in items:
        if found.setdefault(getattr(item, key), item) is not item:
            raise ValueError(f"the {key} {getattr(item, key)!r} is declared twice")
    return found


SIGNALS = _by_unique("name", [*SERVICE_SIGNALS, *(s for a in ANALYZERS for s in a.signals)])
RULES = _by_unique("kind", [*(r for a in ANALYZERS for r in a.rules), *SERVICE_RULES])
DETAILS = _by_unique("name", (d for a in ANALYZERS for d in a.details))
EVENT_TYPES = _by_unique("name", (e for a in ANALYZERS for e in a.event_types))
TOTALS_TYPES = {a.name: a.totals_type for a in ANALYZERS if a.totals_type}
