"""Finding the images in a folder."""

import os
import re
from pathlib import Path

from formwatch_drivers.errors import ImageError

_EXTENSIONS = (".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg", ".pgm", ".ppm", ".pbm", ".pnm")
_DIGITS = re.compile(r"([0-9]+)")


def list_images(folder: Path) -> list[Path]:
    """List a folder's images in natural order (2 before 10), passing over anything else."""
    images = _images_in(folder)
    if not images:
        raise ImageError(f"{folder} holds no PNG, TIFF, BMP, JPEG or PGM images")
    return images


def list_classes(folder: Path) -> dict[str, list[Path]]:
    """List the images of each subfolder that has any, under the subfolder's name."""
    classes = {
        entry.name: images
        for entry in _visible_entries(folder)
        if entry.is_dir() and (images := _images_in(folder / entry.name))
    }
    if not classes:
        raise ImageError(f"{folder} has no subfolders of images; make one for each class")
    return classes


def _images_in(folder: Path) -> list[Path]:
    return [
        folder / entry.name
        for entry in _visible_entries(folder)
        if entry.name.lower().endswith(_EXTENSIONS) and not entry.is_dir()
    ]


def _visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            # macOS leaves a hidden "._name.png", which is no image, beside each file on a share.
            visible = [entry for entry in entries if not entry.name.startswith(".")]
    except OSError as error:
        raise ImageError(f"cannot read the folder {folder}: {error.strerror}") from error
    return sorted(visible, key=lambda entry: (_natural_key(entry.name), entry.name))


def _natural_key(name: str) -> list[str | int]:
    parts = _DIGITS.split(name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
