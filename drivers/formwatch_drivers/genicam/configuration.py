"""Applying the settings, under the names of the Standard Features Naming Convention (SFNC).

The generators here are lazy on purpose: each feature is applied before the next is worked out,
because one feature may unlock another.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from genicam import genapi

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.features import apply, find, read, writable
from formwatch_drivers.genicam.messages import ImageControls
from formwatch_drivers.genicam.pixels import FORMATS
from formwatch_drivers.genicam.settings import NO_TRIGGER, Feature, GenicamSettings, Value

_FRAME_TRIGGERS = ("FrameStart", "ExposureStart")
_GAMMA_SWITCHES = ("GammaEnable", "GammaEnabled")
_LINEAR: dict[str, Value] = {
    "ExposureAuto": "Off",
    "GainAuto": "Off",
    "LUTEnable": False,
    "Gamma": 1.0,
    **dict.fromkeys(_GAMMA_SWITCHES, False),
}
"""The values with which a pixel is proportional to the light, as the formation index assumes."""


def configure(node_maps: Mapping[str, Any], settings: GenicamSettings) -> ImageControls:
    """Apply the listed features in order, then the named settings. Return the image controls."""
    remote = node_maps["remote"]
    turned_off: list[str] = []

    def make_linear() -> None:
        for feature in _linear_response(remote, settings):
            apply(remote, feature)
            turned_off.append(feature.name)

    make_linear()  # An automatic control locks the value that it controls.
    for feature in settings.features:
        apply(node_maps[feature.module], feature)
    make_linear()  # One of the features may have loaded a user set.
    for feature in _named_settings(remote, settings):
        apply(remote, feature)

    gamma_off = any(read(remote, name) is False for name in _GAMMA_SWITCHES)
    return ImageControls(
        gamma=1.0 if gamma_off else read(remote, "Gamma"),
        gain_auto=read(remote, "GainAuto"),
        exposure_auto=read(remote, "ExposureAuto"),
        lookup_table=read(remote, "LUTEnable"),
        turned_off=tuple(dict.fromkeys(turned_off)),
    )


def _linear_response(remote: Any, settings: GenicamSettings) -> Iterator[Feature]:
    """Turn off gamma, the lookup table and the automatic controls, unless they are configured."""
    configured = _configured(settings)
    if any(name.startswith("Gamma") for name in configured):
        configured |= {"Gamma", *_GAMMA_SWITCHES}
    for name, value in _LINEAR.items():
        current = read(remote, name)
        # A gamma that is an integer is in the maker's own unit, where 1 is not linear.
        if name not in configured and type(current) is type(value) and current != value:
            yield from _if_offered(remote, name, value)


def _named_settings(remote: Any, settings: GenicamSettings) -> Iterator[Feature]:
    yield from _if_offered(remote, "AcquisitionMode", "Continuous")
    if settings.pixel_format is not None:
        yield Feature("PixelFormat", settings.pixel_format)
    elif (current := find(remote, "PixelFormat")) is not None and current.value not in FORMATS:
        yield from _if_offered(remote, "PixelFormat", "Mono8")
    if settings.width is not None:
        yield Feature("Width", settings.width)
    if settings.height is not None:
        yield Feature("Height", settings.height)
    if settings.exposure_us is not None:
        yield from _if_offered(remote, "ExposureMode", "Timed")
        yield from _if_offered(remote, "ExposureAuto", "Off")
        yield _first_offered(remote, settings.exposure_us, "ExposureTime", "ExposureTimeAbs")
    if settings.gain is not None:
        yield from _if_offered(remote, "GainAuto", "Off")
        yield _first_offered(remote, settings.gain, "Gain", "GainAbs", "GainRaw")
    if settings.trigger is not None:
        yield from _trigger(remote, settings)
    if settings.fps and settings.trigger in (None, NO_TRIGGER) and not settings.external_trigger:
        yield from _if_offered(remote, "AcquisitionFrameRateEnable", True)
        yield from _if_offered(remote, "AcquisitionFrameRateEnabled", True)  # Older FLIR cameras.
        yield from _if_offered(remote, "AcquisitionFrameRateAuto", "Off")
        yield _first_offered(
            remote, settings.fps, "AcquisitionFrameRate", "AcquisitionFrameRateAbs"
        )
    if settings.strobe_line is not None:
        yield Feature("LineSelector", settings.strobe_line)
        yield from _if_offered(remote, "LineMode", "Output")
        yield Feature("LineSource", "ExposureActive")


def _trigger(remote: Any, settings: GenicamSettings) -> Iterator[Feature]:
    selector = find(remote, "TriggerSelector")
    offered = selector.symbolics if selector is not None else ()
    chosen = settings.trigger_selector or next((n for n in _FRAME_TRIGGERS if n in offered), None)
    if offered and chosen is None and settings.trigger != NO_TRIGGER:
        raise CameraError(
            f"the camera has no trigger named {' or '.join(_FRAME_TRIGGERS)}: "
            f"set trigger_selector to the one that starts a frame, of {', '.join(offered)}"
        )
    if "TriggerMode" not in _configured(settings):
        for name in offered:  # Any other trigger that was left on would hold the frames back.
            yield from _if_offered(remote, "TriggerSelector", name)
            yield from _if_offered(remote, "TriggerMode", "Off")
    if chosen is not None:
        yield Feature("TriggerSelector", chosen)
    if settings.trigger == NO_TRIGGER:
        yield from _if_offered(remote, "TriggerMode", "Off")
    else:
        yield Feature("TriggerSource", settings.trigger)
        yield Feature("TriggerMode", "On")


def _configured(settings: GenicamSettings) -> set[str]:
    return {feature.name for feature in settings.features if feature.module == "remote"}


def _if_offered(remote: Any, name: str, value: Value) -> Iterator[Feature]:
    node = writable(remote, name)
    if node is not None and (not isinstance(node, genapi.IEnumeration) or value in node.symbolics):
        yield Feature(name, value)


def _first_offered(remote: Any, value: Value, *names: str) -> Feature:
    """Return the feature under the first of its names that the camera knows."""
    return Feature(next((n for n in names if find(remote, n) is not None), names[0]), value)
