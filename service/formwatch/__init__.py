"""On-line paper formation monitoring and pulp dirt counting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from formwatch.mspc.estimator import PcaMonitor
    from formwatch.texture.signature import signature

__all__ = ["PcaMonitor", "signature"]

# Numba and scikit-learn each take most of a second to import, so names load on first use.
_HOMES = {"PcaMonitor": "formwatch.mspc.estimator", "signature": "formwatch.texture.signature"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
