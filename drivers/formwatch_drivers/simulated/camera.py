"""The simulator's two faces: a live camera, and a supply of independent sheets."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypedDict, Unpack

import numpy as np

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame
from formwatch_drivers.pacing import Pacer
from formwatch_drivers.simulated.conditions import Conditions
from formwatch_drivers.simulated.rig import PASSING_PERIOD_S, MdAxis, Rig
from formwatch_drivers.simulated.sheets import FreshSheets, SplicedSheets
from formwatch_drivers.simulated.wander import BANDS, Wander

_NORMAL = Conditions()


class Picture(TypedDict, total=False):
    """Unless given: 8 bits, 768×576 pixels of 0.2 mm, MD vertical, and black at 0."""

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
        self, *, seed: int = 0, fps: float = 60.0, wander: float = 1.0, **picture: Unpack[Picture]
    ) -> None:
        """`wander` multiplies the machine's normal wander; 0 holds it still."""
        self.conditions = _NORMAL
        """Assign from any thread; the next frame shows it."""
        self._pacer = Pacer(fps)
        self._wander = Wander(np.random.default_rng([seed, 3]), wander)
        self._rig = Rig(SplicedSheets, seed, **picture)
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
        self._rig.photograph(_NORMAL, Wander().at([0])[0], 0.0)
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
        """Give the next live frame, as at `time_s`, without waiting. Needs no `open`."""
        return self._rig.photograph(self.conditions, self._wander.at([time_s])[0], time_s)


def independent_frames(
    count: int, conditions: Conditions = _NORMAL, seed: int = 0, **picture: Unpack[Picture]
) -> Iterator[Frame]:
    """Photograph sheets of fresh fibres, with no wander, stamped 1/60 s apart.

    A passing fault shows in every frame. One seed lays the same fibres under any conditions, so
    use another seed for each set that must be independent.
    """
    rig = Rig(FreshSheets, seed, **picture)
    frames = (
        rig.photograph(conditions, np.zeros(BANDS), index * PASSING_PERIOD_S)
        for index in range(count)
    )
    return (replace(frame, time_s=index / 60) for index, frame in enumerate(frames))
