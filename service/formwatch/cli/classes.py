"""Folders with a subfolder for each formation class."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer

from formwatch.errors import UsageError

ReferenceOption = Annotated[
    str, typer.Option("--reference", help="The subfolder that holds normal paper.")
]


def reference_class(folder: Path, classes: Collection[str], reference: str) -> str:
    """Find the class of normal paper, in any letter case."""
    for name in classes:
        if name.casefold() == reference.casefold():
            return name
    raise UsageError(
        f"{folder} has no subfolder {reference!r}: "
        f"name the class of normal paper with --reference ({', '.join(classes)})"
    )
