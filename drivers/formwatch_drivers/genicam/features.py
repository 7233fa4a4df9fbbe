"""Reading and setting single GenICam features. Every value that is set is read back."""

import difflib
import math
import time
from typing import Any

from genicam import genapi, gentl

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.settings import Feature, Value

GENICAM_ERRORS = (genapi.GenericException, gentl.GenericException)  # Unrelated classes.
_VALUE_NODES = (
    genapi.IEnumeration,
    genapi.IInteger,
    genapi.IFloat,
    genapi.IBoolean,
    genapi.IString,
)
_ROUNDING = 0.02  # A camera rounds times and gains to its own steps.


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
    """Return a feature's node, or None if the device has no such thing."""
    try:
        node = node_map.get_node(name)
        return node if genapi.is_implemented(node) else None
    except GENICAM_ERRORS:
        return None


def writable(node_map: Any, name: str) -> Any:
    """Return a feature's node if it can be set now, or else None."""
    node = find(node_map, name)
    return node if node is not None and genapi.is_writable(node) else None


def read(node_map: Any, name: str) -> Value | None:
    """Return a feature's value from the device, not from GenApi's cache. None if it has none."""
    node = find(node_map, name)
    if not isinstance(node, _VALUE_NODES) or not genapi.is_readable(node):
        return None
    value: Value = node.get_value(False, True)
    return value


def explain(error: Exception) -> str:
    """Put a GenICam exception, whose text may be empty or name C++ sources, in one line."""
    return " ".join(str(error).split(" : ")[0].split()) or type(error).__name__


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
    """Return the value in the node's own type, or raise an error that lists the allowed ones."""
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
