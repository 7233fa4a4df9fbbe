"""The description of a simulator condition, from which APIs and user interfaces are generated."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Choice:
    """One value of a condition that is chosen from a list."""

    label: str
    typical: float | None = None
    """For a fault that has a size: its usual `severity`, in `unit`, from 0 to `maximum`."""
    maximum: float | None = None
    unit: str = ""


@dataclass(frozen=True, slots=True)
class Control:
    """One field of `Conditions`. It has either `choices`, or a `minimum` and a `maximum`."""

    group: str
    label: str
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    description: str = ""
    typical: float | None = None
    """If given, a single button switches the condition between its default and this value."""
    choices: Mapping[str, Choice] = field(default_factory=dict)
    resets_with: str | None = None
    """Another condition. When that one is set without this one, this one returns to its default."""

    def check(self, name: str, value: Any) -> None:
        """Raise ValueError if the value is not allowed."""
        if self.choices and value not in self.choices:
            raise ValueError(f"{name} must be one of {', '.join(self.choices)}")
        if self.minimum is not None and not self.minimum <= value <= self.maximum:
            raise ValueError(f"{name} must be from {self.minimum:g} to {self.maximum:g}")


def control(default: Any, *arguments: Any, **options: Any) -> Any:
    """Return a dataclass field that carries the `Control` made from the other arguments."""
    return field(default=default, metadata={"control": Control(*arguments, **options)})
