"""Reading the configuration file, and saying in one line what is wrong with it."""

import difflib
import os
import tomllib
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from formwatch.config.cameras import SimulatedConfig
from formwatch.config.service import Config, MachineConfig
from formwatch.errors import UsageError

_ADAPTER = TypeAdapter(Config)
_UNKNOWN_KEY = "unexpected_keyword_argument"


def load_config(path: Path | None, needs_cameras: bool = True) -> Config:
    """Read and check a file. With none, return the demonstration: one simulated camera."""
    if path is None:
        return Config(cameras={"wire": SimulatedConfig()}, machine=MachineConfig(settling_s=5))
    try:
        defaults = {} if needs_cameras else {"cameras": {"unused": {"driver": "simulated"}}}
        config = _ADAPTER.validate_python(defaults | tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != _UNKNOWN_KEY)
        raise UsageError(f"{path}: {_explain(first)}") from error
    try:
        anchored: Config = _anchor(config, path.absolute().parent)
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from error
    return anchored


def _anchor(value: Any, folder: Path) -> Any:
    """Make every path in the configuration absolute. `~` is the home folder."""
    if isinstance(value, Path):
        if not str(value).replace("\xa0", " ").isprintable():
            raise ValueError(
                f"the path {str(value)!r} has control characters: in double quotes a backslash "
                "starts an escape, so use single quotes or forward slashes"
            )
        return folder / os.path.expanduser(value)  # noqa: PTH111 (Path's own raises for "~x")
    if isinstance(value, dict):
        return {key: _anchor(item, folder) for key, item in value.items()}
    if is_dataclass(value) and not isinstance(value, type):
        keys = [key.name for key in fields(value) if key.init]
        return replace(value, **{key: _anchor(getattr(value, key), folder) for key in keys})
    return value


def _explain(problem: ErrorDetails) -> str:
    place = problem["loc"]
    # Pydantic puts the driver's name after the camera's, where the file has no such key.
    shown = place[:2] + place[3:] if place[:1] == ("cameras",) else place
    key = ".".join(str(part) if str(part).isprintable() else repr(part) for part in shown)
    key = key.removesuffix(".[key]")
    match problem["type"]:
        case "unexpected_keyword_argument":
            nearest = difflib.get_close_matches(str(place[-1]), _keys_of(place[:-1]), 1, 0)
            return f"unknown key {key}; did you mean {nearest[0]}?"
        case "missing":
            return f"{key} is missing"
        case "union_tag_not_found" | "union_tag_invalid":
            return f'{key}.driver must be "genicam", "replay" or "simulated"'
        case "value_error":
            return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
        case _:
            return f"{key}: {problem['msg']}, not {problem['input']!r:.60}"


def _keys_of(table: tuple[int | str, ...]) -> list[str]:
    """List the keys that a table may have, by following its path through the schema."""
    node = schema = _ADAPTER.json_schema()
    for part in table:
        if "discriminator" in node:
            node = {"$ref": node["discriminator"]["mapping"][part]}
        elif "properties" in node:
            node = node["properties"][part]
        elif "patternProperties" in node:
            (node,) = node["patternProperties"].values()
        else:
            node = node.get("items") or node["additionalProperties"]
        node = node.get("anyOf", [node])[0]
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    return list(node["properties"])
