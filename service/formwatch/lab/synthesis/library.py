"""The particle library: every particle of known type in a folder of sheets (Table 1)."""

import hashlib
import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

import cv2
import numpy as np

from formwatch.dirt.count import ScanCount, count_sheet
from formwatch.dirt.model import same_resolution
from formwatch.dirt.particle import Particle
from formwatch.dirt.settings import CountSettings
from formwatch.errors import FormwatchError, UsageError
from formwatch.lab.synthesis.truth import SheetTruth, is_semisynthetic, read_truth
from formwatch_drivers.frame import Gamma
from formwatch_drivers.images import Image, list_classes, read_image

REJECTED_FILE = "rejected.txt"


@dataclass(frozen=True)
class Sheet:
    """A scan that has been counted. Its pixels are not kept."""

    path: Path
    settings: CountSettings
    count: ScanCount
    colour: bool
    fingerprint: bytes
    """The same for a copy of the scan that is mirrored, or turned by right angles."""

    @classmethod
    def read(
        cls,
        path: Path,
        settings: CountSettings,
        gamma: Gamma | None = None,
        bit_depth: int | None = None,
    ) -> Self:
        image = read_image(path, gamma, bit_depth)
        top = image.full_scale + 1
        histogram = cv2.calcHist([image.pixels], [0], None, [top], [0, top])
        count = count_sheet(image, settings)
        # A grey scan is often saved as RGB.
        colour = bool(np.ptp(np.atleast_3d(image.pixels)[::16, ::16], axis=2).any())
        return cls(path, settings, count, colour, hashlib.sha256(histogram.tobytes()).digest())

    @property
    def gamma(self) -> Gamma:
        return cast(Gamma, self.count.assumptions["gamma"])

    def image(self) -> Image:
        """Read the pixels again, as they were read for the count."""
        given = self.count.assumptions["bit_depth_source"] == "option"
        return read_image(
            self.path, self.gamma, self.count.assumptions["bit_depth"] if given else None
        )

    def __str__(self) -> str:
        return f"{self.path} is {'colour' if self.colour else 'grey'} at {self.count.dpi:.0f} dpi"


@dataclass(frozen=True)
class Entry:
    name: str
    """`SHEET@X,Y`: where the particle was first found. Its semisynthetic copies share the name."""
    type: str
    particle: Particle
    rejected: bool = False

    @property
    def origin(self) -> str:
        return self.name.rpartition("@")[0]


@dataclass(frozen=True)
class Library:
    types: tuple[str, ...]
    sheets: tuple[Sheet, ...]
    entries: tuple[Entry, ...]
    notes: tuple[str, ...]
    """What the user should know was left out."""

    @property
    def dpi(self) -> float:
        return self.sheets[0].count.dpi

    @property
    def colour(self) -> bool:
        return self.sheets[0].colour

    @property
    def gamma(self) -> Gamma:
        return self.sheets[0].gamma

    @property
    def accepted(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.rejected]


SheetReader = Callable[[Sequence[Path]], Sequence[Sheet]]


def read_library(folder: Path, read_sheets: SheetReader) -> Library:
    """Read a subfolder of sheets for each type, or the sheets that `dirt synth` made."""
    library = (_semisynthetic if is_semisynthetic(folder) else _by_type)(folder, read_sheets)
    for sheet in library.sheets:
        if sheet.colour != library.colour or not same_resolution(sheet.count.dpi, library.dpi):
            raise FormwatchError(f"{library.sheets[0]} but {sheet}; scan all the sheets alike")
    if not library.accepted:
        raise FormwatchError(f"there are no particles on the sheets in {folder}")
    return library


def _by_type(folder: Path, read_sheets: SheetReader) -> Library:
    classes = list_classes(folder)
    rejections = _read_rejections(folder / REJECTED_FILE)
    sheets: dict[tuple[str, bytes], Sheet] = {}
    entries, notes = [], []
    for sheet in read_sheets([path for paths in classes.values() for path in paths]):
        dirt_type, name = sheet.path.parent.name, sheet.path.relative_to(folder).as_posix()
        original = sheets.setdefault((dirt_type, sheet.fingerprint), sheet)
        if original is not sheet:
            notes.append(f"{sheet.path} is left out, being a copy of {original.path}")
            continue
        if not sheet.count.particles:
            notes.append(f"{sheet.path} has no particles")
        if warning := sheet.count.record()["warning"]:
            notes.append(f"{sheet.path}: {warning}")
        rejected = set()
        for x, y in rejections.pop(name, []):
            rejected.add(particle := _particle_at(x, y, sheet.count.particles))
            if particle is None:
                notes.append(f"{REJECTED_FILE}: there is no particle at {name}@{x},{y}")
        entries += [
            Entry(f"{name}@{each.x:.0f},{each.y:.0f}", dirt_type, each, each in rejected)
            for each in sheet.count.particles
        ]
    notes += [f"{REJECTED_FILE}: there is no sheet {name}" for name in rejections]
    return Library(tuple(classes), tuple(sheets.values()), tuple(entries), tuple(notes))


def _semisynthetic(folder: Path, read_sheets: SheetReader) -> Library:
    truths = read_truth(folder)
    sheets = read_sheets([folder / truth.file for truth in truths])
    entries = tuple(
        entry for pair in zip(sheets, truths, strict=True) for entry in _labelled_by(*pair)
    )
    return Library(tuple(sorted({entry.type for entry in entries})), tuple(sheets), entries, ())


def _labelled_by(sheet: Sheet, truth: SheetTruth) -> Iterator[Entry]:
    for placed in truth.particles:
        particle = _particle_at(placed.x, placed.y, sheet.count.particles)
        if particle and placed.source:
            yield Entry(placed.source, placed.type, particle)


def _particle_at(x: float, y: float, particles: Iterable[Particle]) -> Particle | None:
    """Find a particle again by its centroid, which moves a little with the count's settings."""
    around = [
        each
        for each in particles
        if 0 <= x - each.left < each.mask.shape[1] and 0 <= y - each.top < each.mask.shape[0]
    ]
    return min(around, key=lambda each: math.dist((x, y), (each.x, each.y)), default=None)


def _read_rejections(path: Path) -> dict[str, list[tuple[int, int]]]:
    try:
        lines = path.read_text("utf-8-sig", "replace").splitlines() if path.exists() else []
    except OSError as error:
        raise FormwatchError(f"cannot read {path}: {error.strerror}") from error
    rejections: dict[str, list[tuple[int, int]]] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if found := re.fullmatch(r"(.+)@(\d{1,9}),(\d{1,9})", line):
            rejections.setdefault(found[1], []).append((int(found[2]), int(found[3])))
        elif line:
            raise UsageError(f"{path}, line {number}: expected the like of bark/1.png@120,340")
    return rejections
