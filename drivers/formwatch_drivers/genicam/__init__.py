"""Real cameras, through harvesters and any GenTL producer.

A producer is a vendor's native library, which may hang or crash, so it is only ever loaded in an
acquisition process. `acquisition`, `configuration`, `device`, `features`, `liveness` and `stream`
run there; importing them imports harvesters or genicam, which the service must not do.
"""

from formwatch_drivers.genicam.camera import GenicamCamera, list_devices
from formwatch_drivers.genicam.settings import Feature, GenicamSettings

__all__ = ["Feature", "GenicamCamera", "GenicamSettings", "list_devices"]
