"""Finding the analyzers, so that adding one changes no other file."""

import pkgutil
from importlib import import_module

from formwatch import analyzers
from formwatch.analyzers.base import Analyzer


def _discover() -> tuple[type[Analyzer], ...]:
    found = {
        value
        for module in pkgutil.iter_modules(analyzers.__path__, f"{analyzers.__name__}.")
        if module.name != __name__
        for value in vars(import_module(module.name)).values()
        if isinstance(value, type) and issubclass(value, Analyzer) and value is not Analyzer
    }
    for analyzer in found:
        if not hasattr(analyzer, "name"):
            raise TypeError(f"the analyzer {analyzer.__module__}.{analyzer.__name__} has no `name`")
    return tuple(sorted(found, key=lambda analyzer: (analyzer.order, analyzer.name)))


ANALYZERS = _discover()
"""Every `Analyzer` that a module or package of `formwatch.analyzers` exports, in running order."""
