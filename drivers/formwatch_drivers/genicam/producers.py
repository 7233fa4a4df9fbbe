"""Finding GenTL producers without loading them."""

import os
from pathlib import Path

from formwatch_drivers.errors import CameraError

SEARCH_PATH = "GENICAM_GENTL64_PATH"


def find_producers(producer: Path | None) -> tuple[Path, ...]:
    """Return the given producer or, without one, all those in GENICAM_GENTL64_PATH."""
    folders = [Path(name) for name in os.environ.get(SEARCH_PATH, "").split(os.pathsep) if name]
    installed = tuple(
        dict.fromkeys(file.resolve() for folder in folders for file in sorted(folder.glob("*.cti")))
    )
    if producer is None:
        if not installed:
            raise CameraError(
                f"no GenTL producer: {SEARCH_PATH} names no folder with a .cti file; "
                "install the frame grabber's driver, or give the producer's path"
            )
        return installed
    if not producer.is_file():
        raise CameraError(
            f"there is no GenTL producer at {producer}; "
            + (
                f"installed: {', '.join(map(str, installed))}"
                if installed
                else "give the path of the .cti file that came with the frame grabber's driver"
            )
        )
    return (producer.resolve(),)
