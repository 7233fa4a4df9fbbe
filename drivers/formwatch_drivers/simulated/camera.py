"""The simulator as a live camera, and as a source of independent frames."""

from collections.abc import Iterator
from typing import TypedDict, Unpack

import numpy as np

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame
from formwatch_drivers.pacing import Pacer
from formwatch_drivers.simulated.conditions import Conditions
from formwatch_drivers.simulated.renderer import FrameRenderer, MdAxis
from formwatch_drivers.simulated.sheets import FreshSheets, SplicedSheets
from formwatch_drivers.simulated.wander import BANDS, Wander

_NORMAL = Conditions()


class PictureFormat(TypedDict, total=False):
    """The defaults are 8 bits, 768×576 pixels of 0.2 mm, MD vertical, and black at 0."""

    bit_depth: int
    width: int
    height: int
    pixel_size_mm: float
    md_axis: MdAxis
    black_level: float


class SimulatedCamera:
    """A strobe-lit camera over a running web. The same seed and calls give the same frames."""

    simulated = True

    def __init__(
        self,
        *,
        seed: int = 0,
        fps: float = 60.0,
        wander: float = 1.0,
        **picture: Unpack[PictureFormat],
    ) -> None:
        """`wander` multiplies the machine's normal wander; 0 holds it still."""
        self.conditions = _NORMAL
        """Assign from any thread; the next frame shows it."""
        self._pacer = Pacer(fps)
        self._wander = Wander(np.random.default_rng([seed, 3]), wander)
        self._renderer = FrameRenderer(SplicedSheets, seed, **picture)
        self._connected = True
        self._reconnects = 0

    @property
    def paced(self) -> bool:
        return self._pacer.paced

    @property
    def losses(self) -> Losses:
        return Losses(missed=self._pacer.missed, reconnects=self._reconnects)

    def open(self) -> None:
        # The first frame loads the kernels, and frames would be missed meanwhile.
        self._renderer.render(_NORMAL, Wander().at([0])[0], 0.0)
        self._pacer.start()

    def read(self, timeout_s: float) -> Frame | None:
        time_s = self._pacer.wait(timeout_s)
        if time_s is None:
            return None
        try:
            frame = self.render(time_s)
        except CameraError:
            self._connected = False
            raise
        self._reconnects += not self._connected
        self._connected = True
        return frame

    def close(self) -> None:
        """There is nothing to release."""

    def render(self, time_s: float) -> Frame:
        """Return the live frame at `time_s` without waiting. It works without `open`."""
        return self._renderer.render(self.conditions, self._wander.at([time_s])[0], time_s)


def independent_frames(
    count: int, conditions: Conditions = _NORMAL, seed: int = 0, **picture: Unpack[PictureFormat]
) -> Iterator[Frame]:
    """Return frames of newly laid fibres, with no wander and with times 1/60 s apart.

    A droplet, the seam and a periodic defect show in every frame. One seed lays the same fibres
    under any conditions, so use another seed for each set that must be independent.
    """
    renderer = FrameRenderer(FreshSheets, seed, **picture)

    def render(time_s: float) -> Frame:
        renderer.show_passing_marks(time_s)
        return renderer.render(conditions, np.zeros(BANDS), time_s)

    return (render(index / 60) for index in range(count))
