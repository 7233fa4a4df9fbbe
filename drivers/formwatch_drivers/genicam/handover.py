"""How frames leave the acquisition process: pixels in shared memory, and a note on a socket.

The memory has no name in any file system, so it goes when its last user does, however they end.
Its first page has a byte for each slot: the sender sets it, and the receiver clears it.
"""

import ctypes
import mmap
import os
import secrets
import socket
import struct
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any

import numpy as np

from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame, Pixels

Ticket = tuple[Any, Any]
"""What the sender needs to find the memory and the socket. Each system has its own kinds."""

_FLAGS_BYTES = 4096
_SLOTS_BYTES = 256 << 20  # Only the pages in use are ever backed by memory.
_MEMORY_BYTES = _FLAGS_BYTES + _SLOTS_BYTES
_MOST_SLOTS = 64
_FREE, _TAKEN = 0, 1
_NOTE = struct.Struct("=BIIcHd")  # slot, rows, columns, type, full scale, time
_MFD_CLOEXEC = 1


class Receiver:
    """The service's end. The thread that wants a frame waits on the socket itself."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._notes, self._senders_end = socket.socketpair()
        self._timeout_s: float | None = None
        self.descriptors: tuple[int, ...] = ()
        """Those that the sending process must inherit."""
        if sys.platform == "win32":
            self._senders_end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._name = f"formwatch-{secrets.token_hex(16)}"
            self._memory = mmap.mmap(-1, _MEMORY_BYTES, tagname=self._name)
        else:
            # Some Python builds leave out os.memfd_create.
            file = ctypes.CDLL(None).memfd_create(b"formwatch-frames", _MFD_CLOEXEC)
            os.ftruncate(file, _MEMORY_BYTES)
            self._memory = mmap.mmap(file, _MEMORY_BYTES)
            self.descriptors = (file, self._senders_end.fileno())

    def ticket(self, pid: int) -> Ticket:
        if sys.platform == "win32":
            return self._name, self._senders_end.share(pid)
        return self.descriptors[0], self.descriptors[1]

    def take(self, timeout_s: float) -> Frame | None:
        """Give the next frame, which may be kept for ever. Raise `EOFError` after `hang_up`."""
        with self._lock:
            try:
                if timeout_s != self._timeout_s:
                    self._notes.settimeout(max(timeout_s, 0))
                    self._timeout_s = timeout_s
                note = self._notes.recv(_NOTE.size)
            except (TimeoutError, BlockingIOError):
                return None
            except OSError as error:
                raise EOFError from error
            if not note:
                raise EOFError
            slot, rows, columns, dtype, full_scale, time_s = _NOTE.unpack(note)
            pixels = _view(self._memory, slot, (rows, columns), np.dtype(dtype))
            # As a rule the slot is lent, and freed with the pixels. The upper half of the slots
            # is copied from instead, so that a reader who keeps frames cannot starve the sender.
            if slot < _slot_count(pixels.nbytes) // 2:
                weakref.finalize(pixels, self._memory.__setitem__, slot, _FREE)
            else:
                pixels = pixels.copy()
                self._memory[slot] = _FREE
        return Frame(pixels, full_scale, time_s)

    def hang_up(self) -> None:
        """Wake a thread that waits in `take`."""
        with suppress(OSError):
            self._senders_end.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.hang_up()
        with self._lock:
            self._notes.close()
            self._senders_end.close()
            if self.descriptors:
                os.close(self.descriptors[0])
            del self._memory  # Not closed: it is unmapped with the last frame that lies in it.


class Sender:
    """The acquisition process's end."""

    def __init__(self, ticket: Ticket) -> None:
        memory, notes = ticket
        if sys.platform == "win32":
            self._memory = mmap.mmap(-1, _MEMORY_BYTES, tagname=memory)
            self._notes = socket.fromshare(notes)
        else:
            self._memory = mmap.mmap(memory, _MEMORY_BYTES)
            self._notes = socket.socket(fileno=notes)
        self._frame_bytes: int | None = None

    def put(self, frame: Frame) -> bool:
        """Copy a frame across without waiting. False if the receiver has left no slot free."""
        pixels = frame.pixels
        self._frame_bytes = self._frame_bytes or pixels.nbytes
        if pixels.nbytes != self._frame_bytes:
            raise CameraError("the frame size changed while the camera was running")
        if pixels.nbytes > _SLOTS_BYTES // 2:
            raise CameraError(
                f"a frame of {pixels.nbytes >> 20} MiB is over the limit of "
                f"{_SLOTS_BYTES >> 21} MiB; set a smaller width or height"
            )
        # Always the first free slot, so that few pages are touched while the receiver keeps up.
        slot = self._memory.find(bytes([_FREE]), 0, _slot_count(pixels.nbytes))
        if slot < 0:
            return False
        _view(self._memory, slot, pixels.shape, pixels.dtype)[...] = pixels
        self._memory[slot] = _TAKEN
        dtype = pixels.dtype.char.encode()
        self._notes.sendall(_NOTE.pack(slot, *pixels.shape, dtype, frame.full_scale, frame.time_s))
        return True

    def close(self) -> None:
        self._notes.close()
        self._memory.close()


def _slot_count(frame_bytes: int) -> int:
    return min(_MOST_SLOTS, _SLOTS_BYTES // frame_bytes)


def _view(memory: mmap.mmap, slot: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Pixels:
    offset = _FLAGS_BYTES + slot * shape[0] * shape[1] * dtype.itemsize
    return np.ndarray(shape, dtype, memory, offset)
