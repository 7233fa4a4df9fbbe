"""Ground truth: what was put on a made sheet, and where."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from formwatch.errors import FormwatchError
from formwatch.files import make_folder, write_atomically
from formwatch.lab.synthesis.placing import Box
from formwatch_drivers.frame import Gamma, Pixels
from formwatch_drivers.images import write_image

TRUTH_FILE = "truth.json"
MASK_FOLDER = "masks"


@dataclass(frozen=True)
class Placed:
    type: str
    x: float
    y: float
    area_mm2: float
    source: str | None = None
    """The library entry that this is a copy of."""

    @classmethod
    def at(
        cls, box: Box, mask: NDArray[np.bool_], dpi: float, type: str, source: str | None = None
    ) -> "Placed":
        rows, columns = np.nonzero(mask)
        x, y = float(box[1].start + columns.mean()), float(box[0].start + rows.mean())
        return cls(type, round(x, 2), round(y, 2), round(len(rows) * (25.4 / dpi) ** 2, 5), source)


@dataclass(frozen=True)
class SheetTruth:
    file: str
    particles: tuple[Placed, ...]


class _TruthFile(BaseModel):
    version: Literal[1]
    labels: dict[str, int]
    """Each type's value in the masks, where there are masks. Paper is 0."""
    sheets: list[SheetTruth]


class SheetFolder:
    """A folder that is being filled with made sheets."""

    def __init__(self, path: Path, masked_types: Sequence[str] = ()) -> None:
        self.path = path
        # Spread over the grey scale, so that a mask can be looked at.
        self.labels = {
            name: 255 * (index + 1) // len(masked_types) for index, name in enumerate(masked_types)
        }
        self._sheets: list[SheetTruth] = []
        make_folder(path)

    def add(
        self, file: str, pixels: Pixels, dpi: float, gamma: Gamma, particles: Sequence[Placed]
    ) -> Path:
        self._sheets.append(SheetTruth(file, tuple(particles)))
        return self._write(file, pixels, dpi, gamma)

    def add_mask(self, file: str, mask: NDArray[np.uint8], dpi: float) -> Path:
        return self._write(f"{MASK_FOLDER}/{file}", mask, dpi)

    def write_truth(self) -> None:
        truth = _TruthFile(version=1, labels=self.labels, sheets=self._sheets)
        write_atomically(self.path / TRUTH_FILE, truth.model_dump_json().encode() + b"\n")

    def _write(self, file: str, pixels: Pixels, dpi: float, gamma: Gamma | None = None) -> Path:
        path = self.path / file
        make_folder(path.parent)
        write_image(path, pixels, dpi, gamma)
        return path


def is_semisynthetic(folder: Path) -> bool:
    return (folder / TRUTH_FILE).is_file() and (folder / MASK_FOLDER).is_dir()


def read_truth(folder: Path) -> list[SheetTruth]:
    path = folder / TRUTH_FILE
    try:
        return _TruthFile.model_validate_json(
            path.read_bytes().removeprefix(codecs.BOM_UTF8)
        ).sheets
    except (OSError, ValidationError) as error:
        raise FormwatchError(f"cannot read {path}; make the sheets again") from error
