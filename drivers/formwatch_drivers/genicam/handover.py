"""How frames leave the acquisition process: pixels in shared memory, and a header on a socket.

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
from typing import NamedTuple

import numpy as np

from formwatch_drivers.errors import CameraError
from formwatch_drivers.frame import Frame, Pixels


class Handles(NamedTuple):
    """Where a sender finds the memory and the socket. It must inherit the descriptors."""

    memory: int | str
    """A file descriptor or, on Windows, a name."""
    socket_fd: int


_FLAGS_BYTES = 4096
_SLOTS_BYTES = 256 << 20  # Only the pages in use are ever backed by memory.
_MEMORY_BYTES = _FLAGS_BYTES + _SLOTS_BYTES
_MAX_SLOTS = 64
_FREE, _TAKEN = 0, 1
_HEADER = struct.Struct("=BIIHd")  # slot, rows, columns, full scale, time
_BYTE, _WORD = np.dtype(np.uint8), np.dtype(np.uint16)
_MFD_CLOEXEC = 1


class Receiver:
    """The service's end. The thread that wants a frame waits on the socket itself."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._socket, self._sender_socket = socket.socketpair()
        self._timeout_s: float | None = None
        self._loans: dict[int, weakref.ref[Pixels]] = {}
        memory: int | str
        if sys.platform == "win32":
            self._sender_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            self._sender_socket.set_inheritable(True)
            memory = f"formwatch-{secrets.token_hex(16)}"
        else:
            # Some Python builds leave out os.memfd_create.
            memory = int(ctypes.CDLL(None).memfd_create(b"formwatch-frames", _MFD_CLOEXEC))
            os.ftruncate(memory, _MEMORY_BYTES)
        self._memory = _map(memory)
        self.handles = Handles(memory, self._sender_socket.fileno())

    def take(self, timeout_s: float) -> Frame | None:
        """Return the next frame, which may be kept for ever. Raise `EOFError` after `hang_up`."""
        with self._lock:
            try:
                if timeout_s != self._timeout_s:
                    self._socket.settimeout(max(timeout_s, 0))
                    self._timeout_s = timeout_s
                header = self._socket.recv(_HEADER.size)
            except (TimeoutError, BlockingIOError):
                return None
            except OSError as error:
                raise EOFError from error
            if not header:
                raise EOFError
            slot, rows, columns, full_scale, time_s = _HEADER.unpack(header)
            dtype = _WORD if full_scale > 255 else _BYTE
            size = rows * columns * dtype.itemsize
            memory = self._memory
            pixels: Pixels = np.ndarray((rows, columns), dtype, memory, _FLAGS_BYTES + slot * size)
            # As a rule the slot is lent, and freed with the pixels. The upper half of the slots
            # is copied from instead, so that a reader who keeps frames cannot starve the sender.
            if slot < _slot_count(size) // 2:
                self._loans[slot] = weakref.ref(pixels, lambda _: memory.__setitem__(slot, _FREE))
            else:
                pixels = pixels.copy()
                memory[slot] = _FREE
        return Frame(pixels, full_scale, time_s)

    def hang_up(self) -> None:
        """Wake a thread that waits in `take`."""
        with suppress(OSError):
            self._sender_socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.hang_up()
        with self._lock:
            self._socket.close()
            self._sender_socket.close()
            if isinstance(self.handles.memory, int):
                os.close(self.handles.memory)
            self._loans.clear()
            del self._memory  # Not closed: it is unmapped with the last frame that lies in it.


class Sender:
    """The acquisition process's end."""

    def __init__(self, handles: Handles) -> None:
        self._memory = _map(handles.memory)
        self._socket = socket.socket(fileno=handles.socket_fd)
        self._slots: list[Pixels] = []

    def put(self, frame: Frame) -> bool:
        """Copy a frame across without waiting. False if the receiver has left no slot free."""
        pixels = frame.pixels
        slots = self._slots or self._lay_out(pixels)
        # Always the first free slot, so that few pages are touched while the receiver keeps up.
        slot = self._memory.find(_FREE.to_bytes(), 0, len(slots))
        if slot < 0:
            return False
        target = slots[slot]
        if pixels.shape != target.shape or pixels.itemsize != target.itemsize:
            raise CameraError("the frame size changed while the camera was running")
        target[...] = pixels
        self._memory[slot] = _TAKEN
        self._socket.sendall(_HEADER.pack(slot, *pixels.shape, frame.full_scale, frame.time_s))
        return True

    def close(self) -> None:
        self._socket.close()

    def _lay_out(self, pixels: Pixels) -> list[Pixels]:
        if pixels.nbytes > _SLOTS_BYTES // 2:
            raise CameraError(
                f"a frame of {pixels.nbytes >> 20} MiB is over the limit of "
                f"{_SLOTS_BYTES >> 21} MiB; set a smaller width or height"
            )
        shape = (_slot_count(pixels.nbytes), *pixels.shape)
        self._slots = list(np.ndarray(shape, pixels.dtype, self._memory, _FLAGS_BYTES))
        return self._slots


def _map(memory: int | str) -> mmap.mmap:
    if sys.platform == "win32":
        return mmap.mmap(-1, _MEMORY_BYTES, tagname=str(memory))
    return mmap.mmap(int(memory), _MEMORY_BYTES)


def _slot_count(frame_bytes: int) -> int:
    return min(_MAX_SLOTS, _SLOTS_BYTES // frame_bytes)
