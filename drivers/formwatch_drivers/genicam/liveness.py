"""Telling a camera that waits for the machine's trigger from one that is lost."""

from collections.abc import Mapping
from typing import Any

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.features import GENICAM_ERRORS, explain, read, writable
from formwatch_drivers.genicam.jai import verify_commands
from formwatch_drivers.genicam.settings import SOFTWARE_TRIGGER, GenicamSettings

# A camera that lost its power for a moment answers again, but with other values of these.
_WATCHED = ("TriggerMode", "TriggerSource", "TLParamsLocked", "PixelFormat", "Width", "Height")


def has_external_trigger(node_maps: Mapping[str, Any], settings: GenicamSettings) -> bool:
    """Return whether frames depend on a signal from outside. Call this after all settings."""
    if settings.external_trigger is not None:
        return settings.external_trigger
    if settings.trigger == SOFTWARE_TRIGGER:
        return False
    remote, grabber = node_maps["remote"], node_maps["device"]
    if read(remote, "TriggerMode") == "On":
        return read(remote, "TriggerSource") != SOFTWARE_TRIGGER or settings.trigger is None
    # Euresys grabbers that control the exposure name their trigger input here.
    controls_camera = read(grabber, "CameraControlMethod") in ("RC", "RG")
    return controls_camera and read(grabber, "CycleTriggerSource") not in (None, "Immediate")


class LivenessCheck:
    """Asks a silent camera whether it is still there, and still set up as it was."""

    def __init__(self, remote: Any, settings: GenicamSettings) -> None:
        self._remote = remote
        self._settings = settings
        self._expected = {name: read(remote, name) for name in _WATCHED}

    def run(self) -> None:
        """Raise `CameraError` unless the camera proves that it is there."""
        if self._settings.uses_serial:  # The grabber answers for such a camera's features.
            verify_commands(self._settings)
        elif all(value is None for value in self._expected.values()):
            raise CameraError("no frame comes, and the camera has no feature to show that it is on")
        try:
            for name, expected in self._expected.items():
                if (value := read(self._remote, name)) != expected:
                    raise CameraError(
                        f"the camera has lost its settings ({name} is {value}, not {expected}): "
                        "check its power and its cable"
                    )
            # A network camera that has restarted lets anyone read, but refuses our writes.
            if (selector := writable(self._remote, "TriggerSelector")) is not None:
                selector.value = selector.value
        except GENICAM_ERRORS as error:
            raise CameraError(
                f"the camera no longer answers ({explain(error)}): check its power and its cable"
            ) from error
