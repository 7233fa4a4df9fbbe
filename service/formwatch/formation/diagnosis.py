"""A change in a papermaker's words. Changes are in the logarithm of each band."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from statistics import fmean
from typing import cast

import numpy as np

from formwatch.formation.assessment import Band, Contribution, Direction
from formwatch.formation.feature_spec import FeatureSpec
from formwatch.mspc.pca import Floats
from formwatch.texture.indices import level_range_mm, stretch_directions

_MIN_SHARE_OF_LARGEST = 0.75
_STRETCHED = 0.1
_UP_DEVIATIONS = 2.0
_DOWN_DEVIATIONS = 4.0
_BLURRED = (-0.2, -0.05)  # in one level, and in the next coarser
_BLUR_MARGIN = 0.1


def contributions(
    spec: FeatureSpec, changes: Floats, t2: Floats, q: Floats, *, has_diagnosis: bool = False
) -> tuple[Contribution, ...]:
    """Label the parts of the formation bands."""
    labels = _labels(spec)[-len(changes) :]
    first, last = _largest(_by_scale(changes)) if has_diagnosis else (0, -1)
    parts = zip(labels, t2.tolist(), q.tolist(), np.expm1(changes).tolist(), strict=True)
    return tuple(
        Contribution(*label, t2_part, q_part, change, first <= number // 3 <= last)
        for number, (label, t2_part, q_part, change) in enumerate(parts)
    )


def blame_octaves(
    spec: FeatureSpec, octaves: tuple[Band, ...], parts: Sequence[Contribution]
) -> tuple[Band, ...]:
    """Flag each octave whose centre lies within the sizes of the blamed contributions."""
    finest, pixel_size_mm = spec.levels - len(parts) // 3 + 1, spec.optics.pixel_size_mm
    levels = [finest + number // 3 for number, part in enumerate(parts) if part.blamed]
    if not (levels and pixel_size_mm):
        return octaves
    low = level_range_mm(levels[0], pixel_size_mm)[0]
    high = math.inf if parts[-1].blamed else level_range_mm(levels[-1], pixel_size_mm)[1]
    return tuple(
        replace(each, blamed=low <= math.sqrt(each.from_mm * each.to_mm) < high) for each in octaves
    )


def is_better(deviations: Floats) -> bool:
    """Return whether no formation band is up, and some are clearly down, in standard deviations."""
    return bool(deviations.max() < _UP_DEVIATIONS and deviations.min() < -_DOWN_DEVIATIONS)


def is_blurred(spec: FeatureSpec, changes: Floats, spread: Floats) -> bool:
    """Return whether two fine levels have lost on both axes, and far more than the coarsest bands.

    With small pixels the very finest levels are mostly sensor noise, which blur does not change.
    """
    if spec.levels < 3:
        return False
    n_fine = min(max(spec.wire_levels, 2), spec.levels - 1)
    fine = changes[: 3 * n_fine].reshape(-1, 3)[:, :2]
    surely = (fine + spread[: 3 * n_fine].reshape(-1, 3)[:, :2]).max(axis=1)
    lost = (surely[:-1] < _BLURRED[0]) & (surely[1:] < _BLURRED[1])
    if not lost.any():
        return False
    coarsest = max(changes[-4:-1].min(), changes[-1])
    return bool((fine[:-1] + fine[1:])[lost].mean() / 2 < coarsest - _BLUR_MARGIN)


def describe_better(spec: FeatureSpec, changes: Floats) -> str:
    """Name the sizes that fell the most."""
    return f"better than the reference: {describe(spec, changes, rising=False)}"


def describe(spec: FeatureSpec, changes: Floats, *, rising: bool = True) -> str:
    """Name the sizes that rose the most, given the changes in the formation bands."""
    details = changes[:-1].reshape(-1, 3).tolist()
    by_scale = _by_scale(changes)
    first, last = _largest(by_scale if rising else [-each for each in by_scale])

    finest = spec.levels - len(details) + 1
    change = math.expm1(fmean(by_scale[first : last + 1]))
    sentence = (
        f"{'clouds' if first == len(details) else 'flocs'} "
        f"{_sizes(spec, finest + first, finest + last)} "
        f"{'up' if change > 0 else 'down'} {abs(change):.0%}"
    )
    if rising and first < len(details):
        md, cd = _directions(spec).index("MD"), _directions(spec).index("CD")
        lean = fmean(level[md] - level[cd] for level in details[first : last + 1])
        if abs(lean) > _STRETCHED:
            sentence += f", stretched along {'MD' if lean > 0 else 'CD'}"
    return sentence


def _by_scale(changes: Floats) -> list[float]:
    """Combine the three directions of each level. The clouds come last."""
    details = changes[:-1].reshape(-1, 3).tolist()
    by_level = [math.log(fmean(math.exp(2 * each) for each in level)) / 2 for level in details]
    return [*by_level, float(changes[-1])]


def _largest(sizes: list[float]) -> tuple[int, int]:
    """Return the first and last index of the largest size and its neighbours of similar size."""
    first = last = sizes.index(max(sizes))
    enough = _MIN_SHARE_OF_LARGEST * sizes[first]
    while first > 0 and sizes[first - 1] >= enough > 0:
        first -= 1
    while last < len(sizes) - 1 and sizes[last + 1] >= enough > 0:
        last += 1
    return first, last


def _sizes(spec: FeatureSpec, first_level: int, last_level: int) -> str:
    """Describe a range of levels. The approximation counts as the level after the coarsest."""
    pixel_size_mm = spec.optics.pixel_size_mm
    low, high = (
        f"{size:.0f}" if size >= 2.5 else f"{size:.2g}"
        for size in (
            level_range_mm(first_level, pixel_size_mm or 1)[0],
            level_range_mm(last_level, pixel_size_mm or 1)[1],
        )
    )
    unit = "mm" if pixel_size_mm else "px"
    return f"over {low} {unit}" if last_level > spec.levels else f"of {low}–{high} {unit}"


def _directions(spec: FeatureSpec) -> list[Direction]:
    names = stretch_directions(spec.optics.md_axis)
    return [cast(Direction, name if name == "diagonal" else name.upper()) for name in names]


@cache
def _labels(spec: FeatureSpec) -> list[tuple[str, Direction]]:
    pixel_size_mm = spec.optics.pixel_size_mm
    unit = "mm" if pixel_size_mm else "px"
    ranges = [level_range_mm(level + 1, pixel_size_mm or 1) for level in range(spec.levels)]
    details = [
        (f"{low:.4g}–{high:.4g} {unit}", direction)
        for low, high in ranges
        for direction in _directions(spec)
    ]
    return [*details, (f"over {ranges[-1][1]:.4g} {unit}", "any")]
