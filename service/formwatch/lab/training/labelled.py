"""Training from single labelled particles, such as an operator's corrections.

An example is a small JSON object that holds the particle's pixels, not its features, so that it
stays usable when features are added.
"""

import base64
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.descriptors import COLUMNS, GREY_COLUMNS, describe
from formwatch.dirt.model import UNKNOWN, DirtModel, check_type_names, same_resolution
from formwatch.dirt.particle import Particle
from formwatch.errors import ModelError
from formwatch.lab.training.examples import MIN_PER_TYPE, Examples, deal_folds

Example = Mapping[str, Any]

_VERSION = 1


def example_of(particle: Particle, type: str | None = None, scan: str = "") -> dict[str, Any]:
    """Return a particle as an example, ready for JSON. Its `type` may be set later.

    Examples from one `scan` share a fold in cross-validation, where there are enough scans.
    """
    return {
        "version": _VERSION,
        "type": type or particle.type,
        "scan": scan,
        "dpi": 25.4 / particle.pixel_size_mm,
        "gamma": particle.gamma,
        "full_scale": particle.full_scale,
        "paper": list(particle.paper),
        "shape": list(particle.pixels.shape),
        "dtype": particle.pixels.dtype.str,
        "pixels": _packed(particle.pixels),
        "mask": _packed(particle.mask),
    }


def train_from_examples(examples: Sequence[Example]) -> DirtModel:
    """Train a model. To improve one, pass its old examples together with the new.

    Examples with no type, or the type `unknown`, are not used. If one particle is given twice, its
    last label holds. Raise `ModelError` unless two types or more each have ten examples.
    """
    from formwatch.lab.training.training import train_model

    latest = {(each["pixels"], each["mask"]): each for each in examples}
    used = [each for each in latest.values() if each["type"] not in (None, "", UNKNOWN)]
    counts = Counter(each["type"] for each in used)
    types = tuple(sorted(counts))
    try:
        check_type_names(types)
    except ValueError as error:
        raise ModelError(str(error)) from error
    if short := [f"{name} has {counts[name]}" for name in types if counts[name] < MIN_PER_TYPE]:
        raise ModelError(f"a type needs at least {MIN_PER_TYPE} examples, but {', '.join(short)}")
    low, dpi, high = np.quantile([each["dpi"] for each in used], [0, 0.5, 1]).tolist()
    if not (same_resolution(low, dpi) and same_resolution(high, dpi)):
        raise ModelError(f"the examples range from {low:.0f} to {high:.0f} dpi; use one resolution")
    ((gamma, _),) = Counter(each["gamma"] for each in used).most_common(1)
    particles = [particle_of(each).with_gamma(gamma) for each in used]
    # A grey scan is often saved as RGB.
    colour = all(np.ptp(np.atleast_3d(each.pixels), axis=2).any() for each in particles)
    features = COLUMNS if colour else GREY_COLUMNS
    labels = np.array([types.index(each["type"]) for each in used])
    folds = deal_folds(labels, [each["scan"] for each in used], list(map(str, range(len(used)))))
    rows = Examples(types, features, describe(particles, features), labels, folds)
    return train_model(rows, dpi, colour, gamma=gamma)[0]


def particle_of(example: Example) -> Particle:
    """Return as much of an example's particle as a classifier needs."""
    if example["version"] != _VERSION:
        raise ModelError(f"an example has format {example['version']}; upgrade formwatch to use it")
    pixels = _unpacked(example["pixels"], example["dtype"]).reshape(example["shape"])
    mask = _unpacked(example["mask"], "?").reshape(example["shape"][:2])
    # A classifier sees only the pixels, the mask and the paper.
    unused = dict.fromkeys(("x", "y", "area_mm2", "contrast", "black_area_mm2"), 0.0)
    size_mm, paper = 25.4 / example["dpi"], tuple(example["paper"])
    return Particle(
        0,
        0,
        mask,
        pixels,
        example["full_scale"],
        size_mm,
        paper,
        **unused,
        type=None,
        gamma=example["gamma"],
    )


def _packed(array: NDArray[Any]) -> str:
    return base64.b64encode(zlib.compress(array.tobytes(), 1)).decode()


def _unpacked(text: str, dtype: str) -> NDArray[Any]:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype).copy()
