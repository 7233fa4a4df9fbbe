"""Opening a model file of either kind from Python."""

from contextlib import suppress
from pathlib import Path

from formwatch.dirt.model import DirtModel, load_dirt_model
from formwatch.formation import model_file
from formwatch.formation.scoring import Scorer


def load_model(path: Path | str) -> Scorer | DirtModel:
    """Read a formation model, whose `score` judges images, or a dirt model for `count_dirt`."""
    with suppress(OSError), Path(path).open("rb") as file:  # The loader reports a missing file.
        if b'"formwatch-dirt-model"' in file.read(4096):
            return load_dirt_model(Path(path))
    return Scorer(model_file.load_model(Path(path)))
