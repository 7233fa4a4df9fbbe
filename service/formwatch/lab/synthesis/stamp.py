"""A particle lifted off its sheet, so that it can be turned and put down on another."""

import math
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch.dirt.particle import MARGIN, Particle

Plane = NDArray[np.float32]


@dataclass(frozen=True)
class Stamp:
    mask: NDArray[np.bool_]
    weight: Plane
    """1 on the particle and its blurred rim, fading to 0 within the margin."""
    light: Plane
    """For each channel, as a share of the paper's. Contrast thus carries over to another pulp."""

    @classmethod
    def of(cls, particle: Particle) -> Self:
        around = (~particle.mask).view(np.uint8)
        distances = cv2.distanceTransform(around, cv2.DIST_L2, cv2.DIST_MASK_5)
        weight = np.clip((MARGIN - distances) / (MARGIN / 2), 0, 1, dtype=np.float32)
        paper = np.multiply(particle.paper, particle.full_scale).clip(1).astype(np.float32)
        light = np.atleast_3d(particle.pixels).astype(np.float32) / paper
        light[weight == 0] = 1
        return cls(particle.mask, weight, light)

    def turned(self, degrees: float) -> "Stamp":
        """Turn it, keeping its area and its histogram.

        Interpolation alone blurs a particle, and a threshold then finds it smaller. So the turned
        pixels get the old levels back, in each channel, darkest to darkest.
        """
        side = math.ceil(math.hypot(*self.mask.shape)) + 2
        middle = (np.array(self.mask.shape[::-1]) - 1) / 2
        motion = cv2.getRotationMatrix2D(middle.tolist(), degrees, 1)
        motion[:, 2] += (side - 1) / 2 - middle

        def turn(plane: NDArray[Any], interpolation: int = cv2.INTER_LINEAR) -> Plane:
            moved = cv2.warpAffine(plane, motion, (side, side), flags=interpolation)
            return np.asarray(moved, np.float32)

        weight = turn(self.weight)
        reach = weight > 0
        light = 1 - np.atleast_3d(turn(1 - self.light, cv2.INTER_CUBIC))
        new, old = light[reach], self.light[self.weight > 0]
        old = np.pad(old, ((0, max(len(new) - len(old), 0)), (0, 0)), constant_values=1)
        light[reach] = np.take_along_axis(np.sort(old, axis=0), _ranks(new), axis=0)

        belonging = turn(self.mask.astype(np.float32))[reach] + 1 - new.min(axis=1)
        mask = np.zeros_like(reach)
        mask[reach] = _ranks(-belonging) < np.count_nonzero(self.mask)
        left, top, width, height = cv2.boundingRect(reach.view(np.uint8))
        box = slice(top, top + height), slice(left, left + width)
        return Stamp(mask[box], weight[box], light[box])

    def press(self, sheet: NDArray[Any], paper: Plane, full_scale: int) -> None:
        """Draw it on a clean piece of sheet of its own size, whose level is `paper`."""
        under = np.atleast_3d(sheet)
        # Grey sheets may have been saved some as grey and some as RGB.
        dirt = self.light[..., : len(paper)] * paper * full_scale
        under[:] = np.rint(under + self.weight[..., None] * (dirt - under)).clip(0, full_scale)


def _ranks(values: Plane) -> NDArray[np.intp]:
    return values.argsort(axis=0).argsort(axis=0)
