"""Taking buffers from a producer, and noticing what did not come."""

import time
from collections.abc import Callable
from typing import Any

from genicam import gentl
from harvesters.core import Callback
from harvesters.util.pfnc import dict_by_ints

from formwatch_drivers.camera import Losses
from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame
from formwatch_drivers.genicam.features import GENICAM_ERRORS, apply, explain
from formwatch_drivers.genicam.pixels import Layout, decode
from formwatch_drivers.genicam.settings import (
    NO_TRIGGER,
    SOFTWARE_TRIGGER,
    Feature,
    GenicamSettings,
)
from formwatch_drivers.genicam.silence import Silence

_WAIT_MS = 20
_WAIT_BETWEEN_TRIGGERS_MS = 1
_ONE_WAIT_S = 0.0005  # To harvesters, a timeout of 0 means for ever.
_FIRST_FRAME_S = 1.0
_BIG_ENDIAN = 2  # GenTL's PIXELENDIANNESS_BIG.
_FORMAT_NAMES = dict_by_ints | {0x010E0104: "Mono14p"}  # harvesters' table lacks this one.


class _Call(Callback):  # type: ignore[misc]
    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def emit(self, context: object = None) -> None:
        self._function()


class Stream:
    """A running acquisition. It starts after all settings are made, so no frame predates them."""

    def __init__(
        self, acquirer: Any, settings: GenicamSettings, deliver: Callable[[Frame | Losses], None]
    ) -> None:
        """Start. A frame given to `deliver` is only lent: the producer will reuse its pixels."""
        self._acquirer = acquirer
        self._remote = acquirer.remote_device.node_map
        self._settings = settings
        self._deliver = deliver
        self._last_id: int | None = None
        self._incomplete_since_frame = 0
        self._timeout_s = settings.silence_s + _FIRST_FRAME_S
        self._trigger_fps = settings.fps if settings.trigger == SOFTWARE_TRIGGER else None
        # Waiting holds the GIL, which harms nobody in this process and costs less than polling.
        acquirer.timeout_period_on_update_event_data_call = (
            _WAIT_BETWEEN_TRIGGERS_MS if self._trigger_fps else _WAIT_MS
        )
        # Without this, an incomplete buffer looks like a timeout.
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, _Call(self._count_incomplete))
        try:
            acquirer.start()
        except GENICAM_ERRORS as error:
            raise CameraError(f"the camera will not start: {explain(error)}") from error
        self._trigger_due_s = time.perf_counter()
        self._silence = Silence(self._trigger_due_s)

    def poll(self) -> None:
        """Wait a moment for a buffer and deliver it. Raise if the camera has fallen silent."""
        if self._trigger_fps and (now_s := time.perf_counter()) >= self._trigger_due_s:
            apply(self._remote, Feature("TriggerSoftware"))
            self._trigger_due_s = max(self._trigger_due_s + 1 / self._trigger_fps, now_s)
        buffer = self._acquirer.try_fetch(timeout=_ONE_WAIT_S, is_raw=True)
        # Devices' timestamps are missing, wrap, or restart with the camera. This clock is the
        # same in every process and, unlike `monotonic`, fine enough on Windows.
        now_s = time.perf_counter()
        heard = False
        if buffer is not None:
            try:
                heard = self._take(buffer, now_s)
            finally:
                buffer.parent.queue_buffer(buffer)
        if self._silence.measure(now_s, heard=heard) > self._timeout_s:
            raise CameraError(self._why_silent())

    def _take(self, buffer: Any, time_s: float) -> bool:
        layout = self._layout(buffer)
        raw = buffer.raw_buffer
        filled_bytes = min(len(raw), _ask(buffer, "size_filled") or len(raw))
        rows = _ask(buffer, "delivered_image_height") or layout.height
        if filled_bytes < layout.end_bytes or rows < layout.height:
            self._count_incomplete()
            return False
        self._count_gap(_ask(buffer, "frame_id"))
        self._deliver(Frame(decode(raw, layout), layout.format.full_scale, time_s))
        self._timeout_s = self._settings.silence_s
        return True

    def _layout(self, buffer: Any) -> Layout:
        # The buffer knows best: a device may accept one format and send another.
        code = _ask(buffer, "pixel_format")
        return Layout(
            _FORMAT_NAMES.get(code, f"format {code:#x}")
            if code
            else self._remote.PixelFormat.value,
            width=_ask(buffer, "width") or self._remote.Width.value,
            height=_ask(buffer, "height") or self._remote.Height.value,
            padding_bytes=_ask(buffer, "padding_x") or 0,
            offset_bytes=_ask(buffer, "image_offset") or 0,
            big_endian=_ask(buffer, "pixel_endianness") == _BIG_ENDIAN,
        )

    def _count_incomplete(self) -> None:
        self._incomplete_since_frame += 1
        self._deliver(Losses(incomplete=1))

    def _count_gap(self, frame_id: int | None) -> None:
        # An incomplete buffer took an id too. An id that wraps makes the gap negative.
        if frame_id is not None and self._last_id is not None:
            missed = frame_id - self._last_id - 1 - self._incomplete_since_frame
            if missed > 0:
                self._deliver(Losses(missed=missed))
        self._last_id = frame_id
        self._incomplete_since_frame = 0

    def _why_silent(self) -> str:
        span = f"for {self._settings.silence_s:g} s"
        if self._incomplete_since_frame > 1:
            return (
                f"every frame has been incomplete {span}: check the cable, the link's bandwidth, "
                "and that the frame size is the camera's"
            )
        trigger = self._settings.trigger
        wired = trigger not in (None, NO_TRIGGER, SOFTWARE_TRIGGER)
        source = f"the trigger on {trigger}" if wired else "its trigger"
        return f"no frame {span}: check the camera's power, its cable and {source}"


def _ask(buffer: Any, field: str) -> int | None:
    """Read a piece of a buffer's metadata, any of which a producer may decline to give."""
    try:
        return int(getattr(buffer, field))
    except gentl.GenericException:
        return None
