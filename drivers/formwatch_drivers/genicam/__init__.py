"""Real cameras, through harvesters and any GenTL producer."""

from formwatch_drivers.genicam.settings import Feature, GenicamSettings

__all__ = ["Feature", "GenicamSettings"]
