"""A frame grabber's serial port, through the `clSerial*` library of the Camera Link standard."""

import ctypes
import time
from pathlib import Path

_TIMEOUT = -10004
_ERRORS = {
    -10003: "it is in use",
    _TIMEOUT: "it timed out",
    -10005: "there is no port with that index",
    -10008: "it does not offer that baud rate",
}
_DEFAULT_BAUD = 9600
_BAUD_RATES = (9600, 19200, 38400, 57600, 115200, 230400, 460800, 921600)  # One bit each.
_MAX_STALE_BYTES = 4096


class ClSerialPort:
    """The part of pyserial's `Serial` that the JAI protocol uses. Failures raise `OSError`."""

    def __init__(self, library: Path, index: int, baud: int, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._library = ctypes.CDLL(str(library))
        needed = ["clSerialInit", "clSerialRead", "clSerialWrite", "clSerialClose"]
        if baud != _DEFAULT_BAUD:
            needed.append("clSetBaudRate")
        if missing := [name for name in needed if not hasattr(self._library, name)]:
            raise OSError(f"the library has no function {missing[0]}")
        if baud not in _BAUD_RATES:
            raise OSError(f"Camera Link offers {', '.join(map(str, _BAUD_RATES))} baud")
        self._handle = ctypes.c_void_p()
        _check(self._library.clSerialInit(index, ctypes.byref(self._handle)))
        if baud != _DEFAULT_BAUD and (
            status := self._library.clSetBaudRate(self._handle, 1 << _BAUD_RATES.index(baud))
        ):
            self.close()
            _check(status)

    def write(self, data: bytes) -> None:
        size = ctypes.byref(ctypes.c_uint32(len(data)))
        _check(self._library.clSerialWrite(self._handle, data, size, int(1000 * self._timeout_s)))

    def read_until(self, expected: bytes, size: int) -> bytes:
        """Return the bytes up to `expected`, or those that came before the timeout."""
        deadline_s = time.monotonic() + self._timeout_s
        data = b""
        while len(data) < size and not data.endswith(expected):
            if (left_s := deadline_s - time.monotonic()) <= 0:
                break
            data += self._read_byte(left_s)
        return data

    def reset_input_buffer(self) -> None:
        for _ in range(_MAX_STALE_BYTES):  # Not every library has clFlushPort.
            if not self._read_byte(0):
                return

    def close(self) -> None:
        self._library.clSerialClose(self._handle)

    def _read_byte(self, timeout_s: float) -> bytes:
        # Libraries differ in what they return when fewer bytes come than were asked for.
        byte, size = ctypes.create_string_buffer(1), ctypes.c_uint32(1)
        timeout_ms = max(int(1000 * timeout_s), 1)
        status = self._library.clSerialRead(self._handle, byte, ctypes.byref(size), timeout_ms)
        if status == _TIMEOUT:
            return b""
        _check(status)
        return byte.raw[: size.value]


def _check(status: int) -> None:
    if status:
        raise OSError(_ERRORS.get(status, f"Camera Link error {status}"))
