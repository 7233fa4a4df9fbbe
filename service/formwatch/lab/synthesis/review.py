"""A self-contained page on which to look through the library and reject entries."""

from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader

from formwatch.dirt.descriptors import TRAITS, describe
from formwatch.files import write_atomically
from formwatch.lab.dirt_report import data_address
from formwatch.lab.synthesis.library import REJECTED_FILE, Entry, Library

_THUMBNAIL_PX = 160


def write_review(library: Library, folder: Path, path: Path) -> None:
    """Write the page for the library that was read from `folder`."""
    galleries = {
        name: [_card(entry) for entry in _oddest_first(entries)]
        for name in library.types
        if (entries := [entry for entry in library.entries if entry.type == name])
    }
    pages = Environment(loader=PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    page = pages.get_template("review.html").render(
        galleries=galleries, folder=folder, rejected_file=REJECTED_FILE
    )
    write_atomically(path, page.encode(errors="replace"))


def _oddest_first(entries: list[Entry]) -> list[Entry]:
    """A stray of another type is likely to be far from the median in some way."""
    traits = [name for group in TRAITS for name in group]
    rows = describe([entry.particle for entry in entries], traits)
    offsets = np.abs(rows - np.median(rows, axis=0))
    oddness = (offsets / (np.median(offsets, axis=0) + 0.01)).max(axis=1)
    return [entries[index] for index in np.argsort(-oddness)]


def _card(entry: Entry) -> dict[str, Any]:
    particle = entry.particle
    step = 1 + max(particle.mask.shape) // _THUMBNAIL_PX
    picture = data_address(particle.pixels[::step, ::step], 255 / particle.full_scale)
    return {"entry": entry, "picture": picture}
