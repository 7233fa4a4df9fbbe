"""Two sources of paper with the same statistics. One is exact, and the other is fast."""

import math
import threading
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from formwatch_drivers.jit import kernel
from formwatch_drivers.simulated.fibres import lay_fibres
from formwatch_drivers.simulated.formation import LAYERS, layer_filters
from formwatch_drivers.simulated.view import NOMINAL_PIXEL_MM, Plane, View, frequencies

_MARGIN = 64
"""Cut from a fresh sheet, so that its edges do not match up."""
_STRIP_ROWS = 192
"""At the nominal pixel size. The first third of a strip fades in."""
_STOCK_FIBRES = 0.5
"""Fading and exact power both soften the fibres, so the stock has fewer, to look the same."""
_COUNTS_PER_DEVIATION = 16
_stock_lock = threading.Lock()


class Sheets(Protocol):
    def density(self, weights: Plane, rng: np.random.Generator, moved_rows: int | None) -> Plane:
        """Return the optical density of the paper in view, less its mean, with weighted layers.

        `moved_rows` is how far the web has run since the last call. None asks for new paper.
        """


class FreshSheets:
    """Lays new fibres for every sheet, so that sheets are independent."""

    def __init__(self, view: View) -> None:
        self._view = view
        rows, columns = (cv2.getOptimalDFTSize(n + _MARGIN) for n in (view.rows, view.columns))
        self._shape = rows, columns
        self._filters = np.array([*layer_filters(*frequencies(rows, columns), view.pixel_size_mm)])

    def density(self, weights: Plane, rng: np.random.Generator, moved_rows: int | None) -> Plane:
        spectrum = lay_fibres(*self._shape, self._view.pixel_size_mm, rng)
        spectrum *= np.einsum("l,lij->ij", weights, self._filters)
        sheet = np.fft.irfft2(spectrum, self._shape, norm="ortho")
        return np.ascontiguousarray(sheet[: self._view.rows, : self._view.columns], np.float32)


class SplicedSheets:
    """Splices each sheet from random strips of one large one, which all cameras share.

    Each strip fades into the next as cosine into sine, which keeps the variance and hides the join.
    If the web has moved by less than a frame, the frames overlap as they do on a real machine.
    """

    def __init__(self, view: View) -> None:
        self._view = view
        with _stock_lock:
            self._stock, self._units = _stock(view)
        finer = max(1.0, NOMINAL_PIXEL_MM / view.pixel_size_mm)
        self._strip_rows = min(round(_STRIP_ROWS * finer), len(self._stock) * 3 // 4)
        self._corners = np.zeros((view.rows // self._strip_rows + 3, 2), np.int64)
        self._phase = 0

    def density(self, weights: Plane, rng: np.random.Generator, moved_rows: int | None) -> Plane:
        view = self._view
        rows, _, columns = self._stock.shape
        strips = len(self._corners)
        corners = (rng.random((strips, 2)) * (rows, columns - view.columns)).astype(np.int64)
        phase = int(rng.integers(self._strip_rows))
        if moved_rows is not None and moved_rows < view.rows:
            back, phase = divmod(self._phase - moved_rows, self._strip_rows)
            corners[-back:] = self._corners[: strips + back] - (moved_rows, 0)
        self._corners, self._phase = corners, phase
        sheet = np.empty((view.rows, view.columns), np.float32)
        per_count = tuple(weights * self._units)
        _splice(self._stock, per_count, corners, phase, self._strip_rows, sheet)
        return sheet


@lru_cache(maxsize=4)
def _stock(view: View) -> tuple[NDArray[np.int8], Plane]:
    """Return the layers of a periodic sheet, and the density that one count of each stands for."""
    rows = min(1024 if view.pixel_size_mm >= 0.1 else 2048, _round_up(3 * view.rows))
    columns = _round_up(max(min(2048, 3 * view.columns), view.columns + 256))
    spectrum = lay_fibres(
        rows, columns, view.pixel_size_mm, np.random.default_rng(0), _STOCK_FIBRES
    )
    # With exactly the expected power at each frequency, it is a typical sheet, not a chance one.
    spectrum *= 1 / abs(spectrum)
    stock = np.empty((rows, LAYERS, columns + view.columns), np.int8)
    units = np.empty(LAYERS, np.float32)
    filters = layer_filters(*frequencies(rows, columns), view.pixel_size_mm)
    for index, amplitude in enumerate(filters):
        layer = np.fft.irfft2(spectrum * amplitude, (rows, columns), norm="ortho")
        units[index] = max(layer[::4].std(), 1e-9) / _COUNTS_PER_DEVIATION
        layer /= units[index]
        stock[:, index, :columns] = np.rint(layer, out=layer).clip(-127, 127, out=layer)
        del layer
    stock[:, :, columns:] = stock[:, :, : view.columns]
    return stock, units


def _round_up(length: int) -> int:
    return -(-length // 256) * 256


@kernel
def _splice(
    stock: NDArray[np.int8],
    weights: tuple[np.float32, ...],
    corners: NDArray[np.int64],
    phase: int,
    strip_rows: int,
    sheet: Plane,
) -> None:
    rows, columns = sheet.shape
    fading_rows = strip_rows // 3
    for row in range(rows):
        line = sheet[row]
        line[:] = 0
        first, into = divmod(row + phase, strip_rows)
        angle = math.pi / 2 * min(1, into / fading_rows)
        for strip in range(first if into < fading_rows else first + 1, first + 2):
            fade = np.float32(math.cos(angle) if strip == first else math.sin(angle))
            top, left = (corners[strip, 0] + row) % len(stock), np.uint64(corners[strip, 1])
            source = stock[top]
            for column in range(np.uint64(columns)):
                total = np.float32(0)
                for layer in range(LAYERS):
                    total += weights[layer] * np.float32(source[layer, left + column])
                line[column] += fade * total
