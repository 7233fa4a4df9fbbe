"""Folders with a subfolder for each formation class."""

import re
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote

import typer

from formwatch.cli.batch import warn
from formwatch.errors import UsageError

# Only what `storage.trials` escapes, so that a name such as "filler 5%20g" stays as it is.
_ESCAPE = re.compile("%(?:25|2F|5C|3A|2A|3F|22|3C|3E|7C)|^%(?:2E|5F|40|24)|%2E$")

ReferenceOption = Annotated[
    str, typer.Option("--reference", help="The subfolder that holds normal paper.")
]


def folder_label(name: str) -> str:
    """Return the label as it was typed. A trial's folders write `J/W` as `J%2FW`."""
    return _ESCAPE.sub(lambda escape: unquote(escape[0]), name)


def class_folders(folder: Path) -> dict[str, Path]:
    """Return each subfolder that holds images, by its label."""
    from formwatch_drivers.images import list_classes

    names = list(list_classes(folder))
    labels = list(map(folder_label, names))
    return {
        label if labels.count(label) == 1 else name: folder / name
        for name, label in zip(names, labels, strict=True)
    }


def reference_class(folder: Path, classes: dict[str, Path], reference: str) -> str:
    """Find the class of normal paper by its label or its folder's name, in any letter case."""
    if reference in classes:
        return reference
    for label, path in classes.items():
        if reference.casefold() in (label.casefold(), path.name.casefold()):
            return label
    raise UsageError(
        f"{folder} has no subfolder {reference!r}: "
        f"name the class of normal paper with --reference ({', '.join(classes)})"
    )


def report_outside_classes(folder: Path, classes: dict[str, Path]) -> None:
    """Name whatever lies beside the class folders."""
    from formwatch_drivers.images import list_folder

    images, others = list_folder(folder)
    for entry in (*images, *others):
        if entry not in classes.values():
            warn(f"{entry} was not read: it is not a subfolder with images")
