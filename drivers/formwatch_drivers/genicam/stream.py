"""Taking buffers from a producer, and detecting lost frames and a silent camera."""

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
from formwatch_drivers.genicam.frame_clock import FrameClock
from formwatch_drivers.genicam.liveness import LivenessCheck
from formwatch_drivers.genicam.messages import StreamState
from formwatch_drivers.genicam.pixels import Layout, decode
from formwatch_drivers.genicam.settings import (
    SOFTWARE_TRIGGER,
    Feature,
    GenicamSettings,
)
from formwatch_drivers.genicam.silence import FrameTimeout, SilenceTimer

_WAIT_MS = 20
_WAIT_BETWEEN_TRIGGERS_MS = 1
_ONE_WAIT_S = 0.0005  # To harvesters, a timeout of 0 means for ever.
_FIRST_FRAME_S = 1.0
_CHECK_EVERY_S = 1.0
_BIG_ENDIAN = 2  # GenTL's PIXELENDIANNESS_BIG.
_FORMAT_NAMES = dict_by_ints | {0x010E0104: "Mono14p"}  # harvesters' table lacks this one.


class _Callback(Callback):  # type: ignore[misc]
    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function

    def emit(self, context: object = None) -> None:
        self._function()


class Stream:
    """A running acquisition. It starts after all settings are made, so no frame predates them."""

    def __init__(
        self,
        acquirer: Any,
        settings: GenicamSettings,
        deliver: Callable[[Frame | Losses | StreamState], None],
        *,
        external_trigger: bool = False,
    ) -> None:
        """Start. A frame given to `deliver` is only lent: the producer will reuse its pixels."""
        self._acquirer = acquirer
        self._remote = acquirer.remote_device.node_map
        self._settings = settings
        self._deliver = deliver
        self._last_id: int | None = None
        self._incomplete_since_frame = 0
        self._clock = FrameClock()
        self._timeout = FrameTimeout(settings)
        self._streaming = False
        self._check_due_s = 0.0
        self._trigger_fps = settings.fps if settings.trigger == SOFTWARE_TRIGGER else None
        # Waiting holds the GIL, which harms nobody in this process and costs less than polling.
        acquirer.timeout_period_on_update_event_data_call = (
            _WAIT_BETWEEN_TRIGGERS_MS if self._trigger_fps else _WAIT_MS
        )
        # Without this, an incomplete buffer looks like a timeout.
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, _Callback(self._count_incomplete))
        try:
            acquirer.start()
        except GENICAM_ERRORS as error:
            raise CameraError(f"the camera will not start: {explain(error)}") from error
        self._liveness = LivenessCheck(self._remote, settings) if external_trigger else None
        self._trigger_due_s = time.perf_counter()
        self._silence = SilenceTimer(self._trigger_due_s)

    def poll(self) -> None:
        """Wait a moment for a buffer and deliver it. Raise `CameraError` if the camera is lost."""
        if self._trigger_fps and (now_s := time.perf_counter()) >= self._trigger_due_s:
            apply(self._remote, Feature("TriggerSoftware"))
            self._trigger_due_s = max(self._trigger_due_s + 1 / self._trigger_fps, now_s)
        buffer = self._acquirer.try_fetch(timeout=_ONE_WAIT_S, is_raw=True)
        # This clock is the same in every process and, unlike `monotonic`, fine enough on Windows.
        now_s = time.perf_counter()
        received = False
        if buffer is not None:
            try:
                received = self._take(buffer, now_s)
            finally:
                buffer.parent.queue_buffer(buffer)
        silent_s = self._silence.measure(now_s, received=received)
        if (
            not received
            and silent_s > self._timeout.seconds + (not self._streaming) * _FIRST_FRAME_S
        ):
            self._handle_silence(now_s)

    def _handle_silence(self, now_s: float) -> None:
        if self._liveness is None or self._incomplete_since_frame > 1:
            raise CameraError(self._silence_reason())
        if now_s >= self._check_due_s:
            self._streaming = False
            self._deliver(StreamState.CHECKING)
            self._liveness.run()
            self._deliver(StreamState.WAITING_FOR_TRIGGER)
            self._check_due_s = time.perf_counter() + _CHECK_EVERY_S

    def _take(self, buffer: Any, arrival_s: float) -> bool:
        layout = self._layout(buffer)
        raw = buffer.raw_buffer
        filled_bytes = min(len(raw), _metadata(buffer, "size_filled") or len(raw))
        rows = _metadata(buffer, "delivered_image_height") or layout.height
        if filled_bytes < layout.end_bytes or rows < layout.height:
            self._count_incomplete()
            return False
        frame_id = _metadata(buffer, "frame_id")
        self._count_gap(frame_id)
        # Our own software triggers are no steadier than the arrivals, so their ids keep no time.
        steady_id = None if self._trigger_fps else frame_id
        time_s = self._clock.time_s(arrival_s, _metadata(buffer, "timestamp"), steady_id)
        frame = Frame(decode(raw, layout), layout.format.full_scale, time_s)
        if not self._streaming:
            self._streaming = True
            self._deliver(StreamState.STREAMING)
        self._deliver(frame)
        self._timeout.add_frame(arrival_s)
        return True

    def _layout(self, buffer: Any) -> Layout:
        # The buffer's own values come first: a device may accept one format and send another.
        code = _metadata(buffer, "pixel_format")
        return Layout(
            _FORMAT_NAMES.get(code, f"format {code:#x}")
            if code
            else self._remote.PixelFormat.value,
            width=_metadata(buffer, "width") or self._remote.Width.value,
            height=_metadata(buffer, "height") or self._remote.Height.value,
            padding_bytes=_metadata(buffer, "padding_x") or 0,
            offset_bytes=_metadata(buffer, "image_offset") or 0,
            big_endian=_metadata(buffer, "pixel_endianness") == _BIG_ENDIAN,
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

    def _silence_reason(self) -> str:
        span = f"for {self._timeout.seconds:.3g} s"
        if self._incomplete_since_frame > 1:
            return (
                f"every frame has been incomplete {span}: check the cable, the link's bandwidth, "
                "and that the frame size is the camera's"
            )
        return f"no frame {span}: check the camera's power, its cable and its trigger"


def _metadata(buffer: Any, field: str) -> int | None:
    """Read a piece of a buffer's metadata, any of which a producer may decline to give."""
    try:
        return int(getattr(buffer, field))
    except gentl.GenericException:
        return None
