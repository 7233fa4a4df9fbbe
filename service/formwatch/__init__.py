"""On-line paper formation monitoring and pulp dirt counting."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from formwatch.dirt.api import count_dirt
    from formwatch.formation.backtest import backtest
    from formwatch.lab.formation.measuring import measure, signature_names
    from formwatch.lab.models import load_model
    from formwatch.mspc.causes import rank_causes
    from formwatch.mspc.estimator import PcaMonitor
    from formwatch.texture.signature import signature
    from formwatch_drivers.errors import FormwatchError
    from formwatch_drivers.images import read_image, read_pages

    __version__: str

# Numba and scikit-learn each take most of a second to import, so names load on first use.
_MODULES = {
    "FormwatchError": "formwatch_drivers.errors",
    "PcaMonitor": "formwatch.mspc.estimator",
    "backtest": "formwatch.formation.backtest",
    "count_dirt": "formwatch.dirt.api",
    "load_model": "formwatch.lab.models",
    "measure": "formwatch.lab.formation.measuring",
    "rank_causes": "formwatch.mspc.causes",
    "read_image": "formwatch_drivers.images",
    "read_pages": "formwatch_drivers.images",
    "signature": "formwatch.texture.signature",
    "signature_names": "formwatch.lab.formation.measuring",
}

__all__ = [
    "FormwatchError",
    "PcaMonitor",
    "__version__",
    "backtest",
    "count_dirt",
    "load_model",
    "measure",
    "rank_causes",
    "read_image",
    "read_pages",
    "signature",
    "signature_names",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("formwatch")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_MODULES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
