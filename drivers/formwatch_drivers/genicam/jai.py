"""The serial protocol of JAI's Camera Link cameras, which predate GenICam.

`NN=value` is answered with `COMPLETE` or an error, and `NN?` with `NN=value`. This is taken from
the manuals of the CV-A33CL and CV-M77, and has not been confirmed on a CV-A10 CL.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import serial

from formwatch_drivers.errors import CameraError
from formwatch_drivers.genicam.clserial import ClSerialPort
from formwatch_drivers.genicam.settings import GenicamSettings

_ANSWER_S = 1.0
_MAX_ANSWER_BYTES = 200


def send_commands(settings: GenicamSettings) -> None:
    """Send each of the serial commands in turn, and read its value back."""
    with _connect(settings) as camera:
        for command in settings.serial_commands:
            if (answer := camera.ask(command)).upper() != "COMPLETE":
                raise CameraError(f"the camera on {camera.name} refused {command}: {answer}")
            camera.verify(command)


def verify_commands(settings: GenicamSettings) -> None:
    """Raise `CameraError` unless the camera answers and still has the values that were sent."""
    last_commands = {_parse(command)[0]: command for command in settings.serial_commands}
    with _connect(settings) as camera:
        for command in last_commands.values():
            camera.verify(command)


@dataclass(frozen=True, slots=True)
class _Connection:
    port: serial.Serial | ClSerialPort
    name: str
    baud: int

    def verify(self, command: str) -> None:
        answer = self.ask(f"{command.partition('=')[0]}?")
        if _parse(answer) != _parse(command):
            raise CameraError(f"the camera on {self.name} took {command} but reads back {answer}")

    def ask(self, line: str) -> str:
        self.port.reset_input_buffer()
        self.port.write(f"{line}\r\n".encode("ascii"))
        for _ in range(4):  # Blank lines and, with echo on, our own line may come first.
            raw = self.port.read_until(b"\n", _MAX_ANSWER_BYTES)
            if not raw:
                break
            answer = raw.decode("latin-1").strip()
            if not (raw.endswith(b"\n") and answer.isascii() and answer.isprintable()):
                raise CameraError(
                    f"the answer on {self.name} is garbled ({raw[:20]!r}): "
                    f"is the camera set to {self.baud} baud?"
                )
            if answer not in ("", line):
                return answer
        raise CameraError(
            f"no answer to {line} on the serial port {self.name}: check the camera's power, that "
            f"this is the frame grabber's port, and that the camera is set to {self.baud} baud"
        )


@contextmanager
def _connect(settings: GenicamSettings) -> Iterator[_Connection]:
    library, index, baud = settings.serial_library, settings.serial_index, settings.serial_baud
    name = settings.serial_port or f"{index} of {library}"
    try:
        port = (
            ClSerialPort(library, index, baud, _ANSWER_S)
            if library
            else serial.Serial(
                name, baud, timeout=_ANSWER_S, write_timeout=_ANSWER_S, exclusive=True
            )
        )
        with closing(port):
            camera = _Connection(port, name, baud)
            # Noise at power-up may have left half a line in the camera, which spoils the first
            # command. Whatever the answer to this one is, the next starts afresh.
            camera.ask("ID?")
            yield camera
    except (OSError, ValueError) as error:
        number = getattr(error, "errno", None)
        cause = "it is in use" if number == errno.EAGAIN else number and os.strerror(number)
        raise CameraError(f"cannot use the serial port {name}: {cause or error}") from error


def _parse(setting: str) -> tuple[str, str | int]:
    name, _, value = (part.strip() for part in setting.upper().partition("="))
    return name, int(value) if value.removeprefix("-").isdecimal() else value
