"""Shared memory through which frames leave the acquisition process.

The memory has no name in any file system, so it goes when its last user does, however they end.
Its first page has a byte for each slot: the writer sets it, and the reader clears it.
"""

import ctypes
import mmap
import os
import secrets
import sys

import numpy as np

from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame, Pixels
from formwatch_drivers.genicam.messages import Delivery

Handle = int | str
"""What another process needs to find the memory: a file descriptor, or a name on Windows."""

_FLAGS_BYTES = 4096
_SLOTS_BYTES = 256 << 20  # Only the pages in use are ever backed by memory.
_MOST_SLOTS = 64
_FREE, _TAKEN = 0, 1
_MFD_CLOEXEC = 1


def slot_count(frame_bytes: int) -> int:
    """Tell how many frames of this size may wait for their reader."""
    return min(_MOST_SLOTS, _SLOTS_BYTES // frame_bytes)


class Slots:
    """New shared memory or, given its handle, that of another process."""

    def __init__(self, handle: Handle | None = None) -> None:
        size = _FLAGS_BYTES + _SLOTS_BYTES
        self.handle: Handle
        if sys.platform == "win32":
            self.handle = handle or f"formwatch-{secrets.token_hex(16)}"
            self._memory = mmap.mmap(-1, size, tagname=str(self.handle))
        else:
            if handle is None:
                # Some Python builds leave out os.memfd_create.
                handle = int(ctypes.CDLL(None).memfd_create(b"formwatch-frames", _MFD_CLOEXEC))
                os.ftruncate(handle, size)
            self.handle = handle
            self._memory = mmap.mmap(int(handle), size)
        self._frame_bytes: int | None = None

    def put(self, frame: Frame) -> Delivery | None:
        """Copy a frame in; None if the reader has left no slot free."""
        pixels = frame.pixels
        self._frame_bytes = self._frame_bytes or pixels.nbytes
        if pixels.nbytes != self._frame_bytes:
            raise CameraError("the frame size changed while the camera was running")
        if pixels.nbytes > _SLOTS_BYTES // 2:
            raise CameraError(
                f"a frame of {pixels.nbytes >> 20} MiB is over the limit of "
                f"{_SLOTS_BYTES >> 21} MiB; set a smaller width or height"
            )
        # Always the first free slot: while the reader keeps up, it stays in the processor's cache.
        slot = self._memory.find(bytes([_FREE]), 0, slot_count(pixels.nbytes))
        if slot < 0:
            return None
        delivery = Delivery(slot, pixels.shape, pixels.dtype.str, frame.full_scale, frame.time_s)
        self._view(delivery)[...] = pixels
        self._memory[slot] = _TAKEN
        return delivery

    def take(self, delivery: Delivery) -> Frame:
        """Copy a frame out, and free its slot."""
        pixels = self._view(delivery).copy()
        self._memory[delivery.slot] = _FREE
        return Frame(pixels, delivery.full_scale, delivery.time_s)

    def close(self) -> None:
        self._memory.close()
        if isinstance(self.handle, int):
            os.close(self.handle)

    def _view(self, delivery: Delivery) -> Pixels:
        rows, columns = delivery.shape
        dtype = np.dtype(delivery.dtype)
        offset = _FLAGS_BYTES + delivery.slot * rows * columns * dtype.itemsize
        return np.ndarray(delivery.shape, dtype, self._memory, offset)
