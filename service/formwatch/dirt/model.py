"""A model of dirt types, and its file.

The file is these dataclasses as JSON, and every version of it must go on opening. Nothing here
imports scikit-learn, which would take a second.
"""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Final, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from formwatch.dirt.decision_rules import Floats, Gaussian, Indices, Rule, require
from formwatch.dirt.descriptors import COLUMNS, GREY_COLUMNS, describe
from formwatch.dirt.particle import Particle
from formwatch.errors import ModelError
from formwatch.files import write_atomically
from formwatch_drivers.frame import Gamma
from formwatch_drivers.images.gamma import parse_gamma

UNKNOWN = "unknown"
MAX_TYPES = 24

# Outlines get rougher and edges sharper with resolution, even when measured in millimetres.
_DPI_TOLERANCE = 1.1
_VERSION: Final = 2
_LARGEST_FILE_MB = 64
_ROWS_AT_ONCE = 256


def check_type_names(names: Sequence[str]) -> None:
    """Raise ValueError unless these can be the types of a model."""
    require(2 <= len(names) <= MAX_TYPES, f"there must be from 2 to {MAX_TYPES} dirt types")
    require(len(set(names)) == len(names), "each dirt type needs a name of its own")
    for name in names:
        require(name != UNKNOWN, f"the name {UNKNOWN!r} is kept for particles of no known type")
        require(0 < len(name) <= 100 and name.isprintable(), f"{name[:100]!r} cannot name a type")


@dataclass(frozen=True)
class Feature:
    """A column of `describe`, and how it is standardised."""

    name: str
    centre: float
    scale: float


@dataclass(frozen=True)
class Envelope:
    """The ellipsoid that holds a type's particles, in some standardised features."""

    features: tuple[str, ...]
    gaussian: Gaussian
    limit: float
    """Of the squared Mahalanobis distance."""


@dataclass(frozen=True)
class DirtModel:
    types: tuple[str, ...]
    dpi: float
    colour: bool
    features: tuple[Feature, ...]
    selected: tuple[str, ...]
    """The features that the rule takes, in its order."""
    classifier: str
    rule: Annotated[Rule, Field(discriminator="kind")]
    envelopes: tuple[tuple[Envelope, ...], ...]
    """For each type. A particle outside any envelope of the type it is given is unknown."""
    gamma: Gamma | None = None
    """How the training scans encoded light. Particles are converted to that before they are
    classified. None is a model from format 1, which took every stored value as light."""
    gamma_fixed: bool = False
    """Whether scans are read with `gamma` whatever their files state."""

    def __post_init__(self) -> None:
        check_type_names(self.types)
        require(self.dpi > 0, "dpi must be above 0")
        if self.gamma is not None:
            parse_gamma(self.gamma)
        known = COLUMNS if self.colour else GREY_COLUMNS
        for feature in self.features:
            require(feature.name in known, f"it needs the feature {feature.name[:100]!r}")
            require(abs(feature.centre) < 1e6 and feature.scale > 1e-6, "a scale is out of range")
        self.rule.validate(len(self.types), len(self._columns(self.selected)))
        require(len(self.envelopes) == len(self.types), "each type needs its envelopes")
        for envelope in (each for of_type in self.envelopes for each in of_type):
            envelope.gaussian.validate(len(self._columns(envelope.features)))
            require(envelope.limit > 0, "an envelope's limit must be above 0")

    def check(self, dpi: float, colour: bool) -> None:
        """Refuse images that the model cannot judge. A grey model can judge colour ones."""
        if self.colour and not colour:
            raise ModelError(
                "the dirt model was trained in colour and these images are grey; "
                "train one on images from the same scanner or camera"
            )
        if not same_resolution(dpi, self.dpi):
            raise ModelError(
                f"the dirt model was trained at {self.dpi:.0f} dpi and these images are "
                f"{dpi:.0f} dpi; scan at the model's resolution, or train one at this"
            )

    def classify(self, particles: Sequence[Particle]) -> list[str]:
        """Name the type of each particle: `unknown` for one that is like none of them."""
        names = (*self.types, UNKNOWN)
        labels: list[int] = []
        for start in range(0, len(particles), _ROWS_AT_ONCE):
            part = particles[start : start + _ROWS_AT_ONCE]
            part = [each.with_gamma(self.gamma or each.gamma) for each in part]
            rows = describe(part, self.feature_names)
            labels += self.predict(rows).tolist()
        return [names[label] for label in labels]

    def predict(self, rows: Floats) -> Indices:
        """Return each row's index in `types`; one past the last if it is unknown."""
        centre, scale = np.array([(each.centre, each.scale) for each in self.features]).T
        rows = (rows - centre) / scale
        labels = self.rule.predict(rows[:, self._columns(self.selected)])
        for label in set(labels.tolist()):
            for each in self.envelopes[label]:
                distances = each.gaussian.squared_distance(rows[:, self._columns(each.features)])
                labels[(labels == label) & (distances > each.limit)] = len(self.types)
        return labels

    @property
    def scan_gamma(self) -> Gamma | None:
        """The gamma that scans are read with, unless the user gives one. None follows the files."""
        return (self.gamma or 1.0) if self.gamma_fixed else None

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def _columns(self, chosen: Sequence[str]) -> list[int]:
        names = self.feature_names
        require(chosen and set(chosen) <= set(names), "it uses features that it does not list")
        return [names.index(name) for name in chosen]


def same_resolution(dpi: float, other_dpi: float) -> bool:
    return 1 / _DPI_TOLERANCE <= dpi / other_dpi <= _DPI_TOLERANCE


class _Header(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)
    format: Literal["formwatch-dirt-model"]
    version: int


class _File(_Header):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)
    version: Literal[1, 2]
    model: DirtModel


def encode_dirt_model(model: DirtModel) -> bytes:
    content = _File(format="formwatch-dirt-model", version=_VERSION, model=model).model_dump_json()
    return content.encode() + b"\n"


def save_dirt_model(model: DirtModel, path: Path) -> None:
    write_atomically(path, encode_dirt_model(model))


def load_dirt_model(path: Path) -> DirtModel:
    """Read a model file, checking every number in it."""
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE_MB * 2**20 + 1)
    except OSError as error:
        raise ModelError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > _LARGEST_FILE_MB * 2**20:
        raise ModelError(f"{path} is over {_LARGEST_FILE_MB} MB, too large for a dirt model")
    return decode_dirt_model(content, str(path))


def decode_dirt_model(content: bytes, path: str) -> DirtModel:
    """Check the content of a model file. `path` is for error messages."""
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        version = _Header.model_validate_json(content).version
    except ValidationError as error:
        raise ModelError(
            f"{path} is not a dirt model, or is cut short; make one with `formwatch dirt train`"
        ) from error
    if version > _VERSION:
        raise ModelError(f"{path} is a dirt model of format {version}; upgrade formwatch to use it")
    try:
        model = _File.model_validate_json(content).model
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        reason = fault["msg"].removeprefix("Value error, ")
        raise ModelError(f"the dirt model {path} is damaged at {place!r}: {reason}") from error
    return _from_format_1(model) if version == 1 else model


def _from_format_1(model: DirtModel) -> DirtModel:
    """Format 1 knew no gamma, so its scans go on being read as linear."""
    return replace(model, gamma=None, gamma_fixed=True)
