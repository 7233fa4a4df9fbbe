"""Finding bands in a CD profile. A profile is the logarithm of the light in evenly spaced bins.

The model is a polynomial for the lamp, plus one super-Gaussian for each band. Bands are added one
at a time with a bank of matched filters (matching pursuit: Mallat and Zhang, 1993), and all are
then fitted together by the Gauss–Newton method.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

MAX_BANDS = 8
_MIN_WIDTH_MM = 1.0
_MAX_WIDTH_MM = 60.0
_MAX_WIDTH_SHARE = 0.45
_MM_PER_EXTRA_DEGREE = 200.0
_BOX_SHARE = 0.7
"""A box filter reads at least this share of a band's peak."""
_UNEXPLAINED = 3.0
_MAX_ITERATIONS = 6
_CONVERGED = 0.01
_EXPONENTS = (2.0, 16.0)
"""From a Gaussian band to one with sharp sides."""

# Normal CD structure is scaled from its roughness at 2 mm, where a few streaks do not affect it.
_ROUGHNESS_WIDTH_MM = 2.0
_STRUCTURE_PEAK = 15.0
_STRUCTURE_DECAY = 0.2
_MAX_STRUCTURE = 0.075
"""Whatever is stronger is a streak, however many there are."""


@dataclass(frozen=True, slots=True)
class Band:
    """A light or dark band. Its position is from the start of the profile."""

    centre_mm: float
    width_mm: float
    height: float
    """In the logarithm of the light."""
    shape: Floats
    """From 0 to 1, for each bin."""


@dataclass(frozen=True, slots=True)
class _Fit:
    parameters: Floats
    """A row for each band: its height, its centre and width in bins, and its exponent."""
    shapes: Floats
    residual: Floats

    def cost(self) -> float:
        """Return the squared error, with a penalty for each band."""
        return float(self.residual @ self.residual * 1.2 ** len(self.parameters))


class BandFinder:
    """Finds bands in profiles of one length and bin size."""

    def __init__(self, n_bins: int, bin_mm: float, degree: int) -> None:
        """`degree` is that of the lamp's polynomial. It is raised for a wide picture."""
        self.bin_mm = bin_mm
        self._bins = np.arange(n_bins) + 0.5
        degree += int(n_bins * bin_mm / _MM_PER_EXTRA_DEGREE)
        powers = np.polynomial.legendre.legvander(np.linspace(-1, 1, n_bins), min(degree, 12))
        self._lamp = np.ascontiguousarray(np.linalg.qr(powers)[0].T)

        narrowest = max(1.0, _MIN_WIDTH_MM / bin_mm)
        widest = max(narrowest, min(_MAX_WIDTH_MM / bin_mm, _MAX_WIDTH_SHARE * n_bins))
        self._width_range = narrowest, widest
        count = 1 + math.ceil(2 * math.log2(widest / narrowest))
        widths = np.unique(np.geomspace(narrowest, widest, count).round().astype(int))
        starts = [np.arange(0, n_bins - width + 1, max(1, width // 8)) for width in widths]
        self._starts = np.concatenate(starts)
        self._widths = np.repeat(widths, [len(each) for each in starts])
        self._stops = self._starts + self._widths
        # A box's energy, less the part that the lamp's polynomial can explain.
        self._energies = self._widths - (self._box_sums(self._lamp.T) ** 2).sum(axis=1)
        self._lag = max(1, round(_ROUGHNESS_WIDTH_MM / bin_mm))

    def without_lamp(self, profiles: Floats) -> Floats:
        """Subtract the best polynomial from a profile, or from each row."""
        return np.asarray(profiles - profiles @ self._lamp.T @ self._lamp)

    def roughness(self, profile: Floats) -> float:
        """Return the robust standard deviation of the profile's fine structure."""
        lag, sums = self._lag, profile.cumsum()
        means = (sums[lag:] - sums[:-lag]) / lag
        # Second differences ignore the slopes of the lamp's profile and of wide bands.
        steps = means[2 * lag :] - 2 * means[lag:-lag] + means[: -2 * lag]
        middle = len(steps) // 2
        # Their median is the lamp's curvature, which is large in a narrow picture.
        steps.partition(middle)
        steps = abs(steps - steps[middle])
        steps.partition(middle)
        return float(steps[middle]) * 1.4826 / math.sqrt(6)

    def find(self, profile: Floats, min_height: float, roughness: float) -> list[Band]:
        """Return the bands that reach `min_height`, in a profile without the lamp's polynomial.

        A band must also stand out from normal CD structure of this roughness.
        """
        best = self._pursue(profile, min_height, roughness, 0.0)
        is_at_border = bool((best.shapes[:, [0, -1]] > 0.1).any())
        if (
            len(best.parameters) > 1
            or is_at_border
            or abs(best.residual).max() > _UNEXPLAINED * min_height
        ):
            # The gap beside a wide band can look like a band of the opposite sign.
            signs = -np.sign(best.parameters[:1, 0]) if len(best.parameters) else (-1.0, 1.0)
            others = [self._pursue(profile, min_height, roughness, sign) for sign in signs]
            best = min(best, *others, key=_Fit.cost)
        return [
            Band(centre * self.bin_mm, width * self.bin_mm, height, shape)
            for (height, centre, width, _), shape in zip(
                best.parameters.tolist(), best.shapes, strict=True
            )
            if abs(height) >= min_height
        ]

    def _pursue(self, profile: Floats, min_height: float, roughness: float, sign: float) -> _Fit:
        """Add bands while they are high enough. The first has this sign, unless that is 0."""
        fit = _Fit(np.empty((0, 4)), np.empty((0, len(profile))), profile)
        for index in range(MAX_BANDS):
            start = self._best_box(fit, min_height, roughness, 0.0 if index else sign)
            if start is None:
                break
            tried = self._fit(np.vstack([fit.parameters, start]), profile)
            (height, _, width, _), shape = tried.parameters[-1], tried.shapes[-1]
            hidden = shape @ shape / (self.without_lamp(shape) @ shape)
            if abs(height) < self._needed(min_height, roughness, width, hidden):
                break
            fit = tried
        return fit

    def _needed(self, min_height: float, roughness: float, width: Floats, hidden: Floats) -> Floats:
        """Return the height that a band needs. `hidden` is its energy over its visible energy.

        The more of a band the lamp's polynomial can explain, the less certain is its height.
        """
        structure = structure_height(roughness, width * self.bin_mm)
        return np.maximum(min_height, structure * np.sqrt(hidden))

    def _box_sums(self, values: Floats) -> Floats:
        sums = np.zeros((len(values) + 1, *values.shape[1:]))
        values.cumsum(axis=0, out=sums[1:])
        return np.asarray(sums[self._stops] - sums[self._starts])

    def _best_box(
        self, fit: _Fit, min_height: float, roughness: float, sign: float
    ) -> Floats | None:
        """Return the start values for the next band, if a box filter suggests one."""
        sums = self._box_sums(fit.residual)
        heights = sums / self._energies
        if abs(heights).max() < _BOX_SHARE * min_height:
            return None
        needed = self._needed(min_height, roughness, self._widths, self._widths / self._energies)
        scores = sums * heights * (abs(heights) >= _BOX_SHARE * needed) * (sign * heights >= 0)
        for height, centre, width, _ in fit.parameters:
            # What the fit leaves of a strong band is an error in its shape, not another band.
            near = (self._starts < centre + width) & (self._stops > centre - width)
            scores[near & (abs(heights) < 0.25 * abs(height))] = 0
        best = scores.argmax()
        if scores[best] <= 0:
            return None
        width = self._widths[best]
        return np.array([heights[best], self._starts[best] + width / 2, width, 4.0])

    def _fit(self, bands: Floats, target: Floats) -> _Fit:
        """Refine the parameters of all bands together, in place."""
        for _ in range(_MAX_ITERATIONS):
            centre, width, exponent = bands.T[1:, :, None]
            offset = (self._bins - centre) * (2 / width) + 1e-9
            log_distance = np.log(np.minimum(abs(offset), 4.0))
            power = np.minimum(np.exp(exponent * log_distance), 40.0) * math.log(2)
            shapes = np.exp(-power)
            slope = shapes * power * exponent
            # By the height, and the height times: the centre in widths, log width, log exponent.
            jacobian = np.vstack([shapes, 2 * slope / offset, slope, -slope * log_distance])
            jacobian = self.without_lamp(jacobian)
            residual = target - bands[:, 0] @ jacobian[: len(bands)]
            normal = jacobian @ jacobian.T
            normal.flat[:: len(normal) + 1] += 0.01 * normal.diagonal() + 1e-6
            step = np.linalg.solve(normal, jacobian @ residual).reshape(4, -1)
            shift, widen, sharpen = np.clip(step[1:] / (bands[:, 0] + 1e-12), -0.4, 0.4)
            bands[:, 0] += step[0]
            bands[:, 1] = np.clip(bands[:, 1] + shift * bands[:, 2], 0, len(target))
            bands[:, 2] = np.clip(bands[:, 2] * np.exp(widen), *self._width_range)
            bands[:, 3] = np.clip(bands[:, 3] * np.exp(sharpen), *_EXPONENTS)
            if (
                max(abs(shift).max(), abs(widen).max(), abs(step[0] / bands[:, 0]).max())
                < _CONVERGED
            ):
                break
        return _Fit(bands, shapes, residual)


@lru_cache(maxsize=16)
def band_finder(n_bins: int, bin_mm: float, degree: int) -> BandFinder:
    """Return a shared finder. Making one takes about a millisecond."""
    return BandFinder(n_bins, bin_mm, degree)


def structure_height(roughness: float, width_mm: Floats | float = _ROUGHNESS_WIDTH_MM) -> Floats:
    """Return the highest band of this width that normal CD structure of this roughness holds."""
    decay = (width_mm / _ROUGHNESS_WIDTH_MM) ** -_STRUCTURE_DECAY
    return np.asarray(np.minimum(_STRUCTURE_PEAK * roughness * decay, _MAX_STRUCTURE))
