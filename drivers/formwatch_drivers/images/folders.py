"""Finding the images in a folder."""

import os
import re
from pathlib import Path

from formwatch_drivers.errors import ImageError

_IMAGE_NAME = re.compile(r".*\.(png|tiff?|btf|bmp|dib|p[gpbn]m|jpe?g|jpe|jfif)", re.I | re.S)
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_DIGITS = re.compile(r"([0-9]+)")


def list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """List a folder's images, and everything else that a user put there, both in natural order."""
    images, others = [], []
    for entry in _visible_entries(folder):
        if _IMAGE_NAME.fullmatch(entry.name) and not entry.is_dir():
            images.append(folder / entry.name)
        elif entry.name.lower() not in _SYSTEM_FILES:
            others.append(folder / entry.name)
    return images, others


def list_images(folder: Path) -> list[Path]:
    """List a folder's images in natural order (2 before 10), passing over anything else."""
    images, _ = list_folder(folder)
    if not images:
        raise ImageError(f"{folder} holds no PNG, TIFF, BMP, JPEG or PGM images")
    return images


def list_classes(folder: Path) -> dict[str, list[Path]]:
    """List the images of each subfolder that has any, under the subfolder's name."""
    classes = {
        entry.name: images
        for entry in _visible_entries(folder)
        if entry.is_dir() and (images := list_folder(folder / entry.name)[0])
    }
    if not classes:
        raise ImageError(f"{folder} has no subfolders of images; make one for each class")
    return classes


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
