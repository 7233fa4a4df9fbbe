"""Setting GenICam features, and making sure that they took."""

import difflib
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

from genicam import genapi, gentl

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.pixels import FORMATS
from formwatch_drivers.genicam.settings import (
    NO_TRIGGER,
    Feature,
    GenicamSettings,
    Value,
)

GENICAM_ERRORS = (genapi.GenericException, gentl.GenericException)  # Unrelated classes.
_VALUE_NODES = (
    genapi.IEnumeration,
    genapi.IInteger,
    genapi.IFloat,
    genapi.IBoolean,
    genapi.IString,
)
_ROUNDING = 0.02  # A camera rounds times and gains to its own steps.


def configure(node_maps: Mapping[str, Any], settings: GenicamSettings) -> None:
    """Apply the listed features in their order, and then the named settings."""
    for feature in settings.features:
        apply(node_maps[feature.module], feature)
    for feature in _standard_features(node_maps["remote"], settings):
        apply(node_maps["remote"], feature)


def apply(node_map: Any, feature: Feature) -> None:
    """Set one feature and read it back, or execute one command."""
    name, value = feature.name, feature.value
    label = name if feature.module == "remote" else f"{name} of the {feature.module} module"
    node = find(node_map, name)
    if node is None:
        near = difflib.get_close_matches(name, _names(node_map))
        hint = f"did you mean {' or '.join(near)}?" if near else "is it in another module?"
        raise CameraError(f"the {feature.module} module has no feature {name}; {hint}")
    try:
        if isinstance(node, genapi.ICommand):
            if value is not None:
                raise CameraError(f"{label} is a command, and takes no value")
            node.execute()
            while not node.is_done():
                time.sleep(0.01)
        elif value is None:
            raise CameraError(f"{label} is not a command, so it needs a value")
        else:
            _set(node, label, value)
    except GENICAM_ERRORS as error:
        raise CameraError(f"the device refused {label}: {explain(error)}") from error


def find(node_map: Any, name: str) -> Any:
    """Give a feature's node, or None if the device has no such thing."""
    try:
        node = node_map.get_node(name)
        return node if genapi.is_implemented(node) else None
    except GENICAM_ERRORS:
        return None


def explain(error: Exception) -> str:
    """Put a GenICam exception, whose text may be empty or name C++ sources, in one line."""
    return " ".join(str(error).split(" : ")[0].split()) or type(error).__name__


def _standard_features(remote: Any, settings: GenicamSettings) -> Iterator[Feature]:
    """Spell the named settings in the Standard Features Naming Convention.

    Each is applied before the next is worked out, since one feature may unlock another.
    """

    def if_offered(name: str, value: Value) -> Iterator[Feature]:
        node = find(remote, name)
        offered = node is not None and genapi.is_writable(node)
        if offered and (not isinstance(node, genapi.IEnumeration) or value in node.symbolics):
            yield Feature(name, value)

    def spelt(value: Value, *names: str) -> Feature:
        return Feature(next((n for n in names if find(remote, n) is not None), names[0]), value)

    yield from if_offered("AcquisitionMode", "Continuous")
    if settings.pixel_format is not None:
        yield Feature("PixelFormat", settings.pixel_format)
    elif (current := find(remote, "PixelFormat")) is not None and current.value not in FORMATS:
        yield from if_offered("PixelFormat", "Mono8")
    if settings.width is not None:
        yield Feature("Width", settings.width)
    if settings.height is not None:
        yield Feature("Height", settings.height)
    if settings.exposure_us is not None:
        yield from if_offered("ExposureMode", "Timed")
        yield from if_offered("ExposureAuto", "Off")
        yield spelt(settings.exposure_us, "ExposureTime", "ExposureTimeAbs")
    if settings.gain is not None:
        yield from if_offered("GainAuto", "Off")
        yield spelt(settings.gain, "Gain", "GainAbs", "GainRaw")
    if settings.trigger is not None:
        yield from if_offered("TriggerSelector", "FrameStart")
    if settings.trigger == NO_TRIGGER:
        yield from if_offered("TriggerMode", "Off")
    elif settings.trigger is not None:
        yield Feature("TriggerSource", settings.trigger)
        yield Feature("TriggerMode", "On")
    if settings.fps is not None and settings.trigger in (None, NO_TRIGGER):
        yield from if_offered("AcquisitionFrameRateEnable", True)
        yield spelt(settings.fps, "AcquisitionFrameRate", "AcquisitionFrameRateAbs")
    if settings.strobe_line is not None:
        yield Feature("LineSelector", settings.strobe_line)
        yield from if_offered("LineMode", "Output")
        yield Feature("LineSource", "ExposureActive")


def _set(node: Any, label: str, value: Value) -> None:
    if not isinstance(node, _VALUE_NODES):
        raise CameraError(f"{label} is not a feature that holds a value")
    if not genapi.is_available(node):
        raise CameraError(f"{label} is not available now: another feature must be set first")
    if genapi.is_writable(node):
        node.value = _checked(node, label, value)
        complaint = f"was set to {value!r} but reads back as"
    else:
        complaint = f"cannot be {value!r}: it is read-only, at"
    if genapi.is_readable(node):
        actual = node.get_value(False, True)  # From the device, not from GenApi's cache.
        if not _agrees(node, actual, value):
            raise CameraError(f"{label} {complaint} {actual!r}")


def _checked(node: Any, label: str, value: Value) -> Value:
    """Give the value in the node's own type, or say which values the node allows."""
    number = None if isinstance(value, bool | str) else value
    if isinstance(node, genapi.IEnumeration):
        if value in node.symbolics:
            return value
        allowed = ", ".join(node.symbolics)
    elif isinstance(node, genapi.IInteger):
        low, high, step = node.min, node.max, node.inc
        if number is not None and low <= number <= high and (number - low) % step == 0:
            return int(number)
        allowed = f"{low} to {high} in steps of {step}"
    elif isinstance(node, genapi.IFloat):
        if number is not None and node.min <= number <= node.max:
            return float(number)
        allowed = f"{node.min:g} to {node.max:g} {node.unit}".rstrip()
    elif isinstance(node, genapi.IBoolean):
        if isinstance(value, bool):
            return value
        allowed = "true, false"
    else:
        if isinstance(value, str):
            return value
        allowed = "text in quotes"
    raise CameraError(f"{label} cannot be {value!r}; allowed: {allowed}")


def _agrees(node: Any, actual: Value, wanted: Value) -> bool:
    if isinstance(actual, float) and not isinstance(wanted, str):
        step = node.inc if node.has_inc() else 0.0
        return math.isclose(actual, wanted, rel_tol=_ROUNDING, abs_tol=step)
    return actual == wanted


def _names(node_map: Any) -> list[str]:
    try:
        return [each.node.name for each in node_map.nodes if each.node.is_feature()]
    except GENICAM_ERRORS:  # A module need not describe itself.
        return []
