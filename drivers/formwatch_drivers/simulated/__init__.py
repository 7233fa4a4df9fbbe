"""A simulated strobe camera over a simulated web, for trying and testing formwatch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from formwatch_drivers.simulated.conditions import CONTROLS, Conditions, Fault, FormationClass

if TYPE_CHECKING:
    from formwatch_drivers.simulated.camera import SimulatedCamera, independent_frames

__all__ = [
    "CONTROLS",
    "Conditions",
    "Fault",
    "FormationClass",
    "SimulatedCamera",
    "independent_frames",
]


def __getattr__(name: str) -> Any:
    # The camera imports Numba, which is slow. Code that only uses `Conditions` does not need it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.camera"), name)
