"""Bit depth: how a camera's 8 to 16 bits are stored in a 16-bit file."""

from dataclasses import dataclass

import numpy as np

from formwatch_drivers.frame import Pixels

MIN_BITS, MAX_BITS = 8, 16
_SAMPLED_ROWS = 16


@dataclass(frozen=True, slots=True)
class Depth:
    bits: int
    """The sensor's bit depth."""
    full_scale: int
    """The value in the file of a saturated pixel."""

    @classmethod
    def shifted(cls, bits: int, by: int = 0) -> "Depth":
        return cls(bits, (2**bits - 1) << by)


class Values:
    """What the values of a 16-bit image show about the way in which they were stored."""

    def __init__(self, pixels: Pixels) -> None:
        self._highest = int(pixels.max())
        self._sample = pixels[:: max(1, len(pixels) // _SAMPLED_ROWS)]
        used = int(np.bitwise_or.reduce(self._sample, axis=None))
        # A single level is a multiple of something by chance, unless it is the sensor's ceiling.
        varied = self._sample.min() < self._highest or self._highest >= 0xFF00
        self._zero_bits = (used & -used).bit_length() - 1 if varied else 0

    def depth_with(self, bits: int) -> Depth | None:
        """Return how a sensor of this depth was stored, or None if it cannot give these values."""
        spare = MAX_BITS - bits
        if self._zero_bits >= spare:
            return Depth.shifted(bits, spare)
        if bits == 10 and self._zero_bits >= 2 and self._highest < 2**12:  # padded to 12 bits
            return Depth.shifted(10, 2)
        if self._highest < 2**bits:
            return Depth.shifted(bits)
        # Stretched to 0-65535, which repeats the highest bits in the lowest.
        low, high = self._sample & (2**spare - 1), self._sample >> bits
        return Depth(bits, 65535) if np.abs(low.astype(int) - high).max() <= 1 else None

    def narrowest_depth(self) -> Depth:
        """Return the fewest bits that explain the values, so that no guess makes an image dark."""
        # Under half of the 8-bit range, a dark frame is likelier than an 8-bit image.
        for bits in (8, 10, 12, 14) if self._highest > 127 else (10,):
            if depth := self.depth_with(bits):
                return depth
        return Depth.shifted(MAX_BITS)
