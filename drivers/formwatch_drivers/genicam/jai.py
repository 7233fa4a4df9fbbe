"""The serial protocol of JAI's Camera Link cameras, which predate GenICam.

`NN=value` is answered with `COMPLETE` or an error, and `NN?` with `NN=value`. This is taken from
the manuals of the CV-A33CL and CV-M77, and has not been confirmed on a CV-A10 CL.
"""

import errno
import os
from collections.abc import Sequence

import serial

from formwatch_drivers.errors import CameraError

_ANSWER_S = 1.0
_LONGEST_ANSWER = 200


def send_commands(port_name: str, baud: int, commands: Sequence[str]) -> None:
    """Make each setting in turn, and read it back."""
    try:
        with serial.Serial(
            port_name, baud, timeout=_ANSWER_S, write_timeout=_ANSWER_S, exclusive=True
        ) as port:
            # Noise at power-up may have left half a line in the camera, which spoils the first
            # command. Whatever the answer to this one is, the next starts afresh.
            _ask(port, "ID?")
            for command in commands:
                _set(port, command)
    except (OSError, ValueError) as error:
        number = getattr(error, "errno", None)
        cause = "it is in use" if number == errno.EAGAIN else number and os.strerror(number)
        raise CameraError(f"cannot use the serial port {port_name}: {cause or error}") from error


def _set(port: serial.Serial, command: str) -> None:
    answer = _ask(port, command)
    if answer.upper() != "COMPLETE":
        raise CameraError(f"the camera on {port.port} refused {command}: {answer}")
    name = command.partition("=")[0]
    answer = _ask(port, f"{name}?")
    if _normal(answer) != _normal(command):
        raise CameraError(f"the camera on {port.port} took {command} but reads back {answer}")


def _ask(port: serial.Serial, line: str) -> str:
    port.reset_input_buffer()
    port.write(f"{line}\r\n".encode("ascii"))
    for _ in range(4):  # Blank lines and, with echo on, our own line may come first.
        raw = port.read_until(b"\n", _LONGEST_ANSWER)
        if not raw:
            break
        answer = raw.decode("latin-1").strip()
        if not (raw.endswith(b"\n") and answer.isascii() and answer.isprintable()):
            raise CameraError(
                f"the answer on {port.port} is garbled ({raw[:20]!r}): "
                f"is the camera set to {port.baudrate} baud?"
            )
        if answer not in ("", line):
            return answer
    raise CameraError(
        f"no answer to {line} on the serial port {port.port}: check the camera's power, that "
        f"this is the frame grabber's port, and that the camera is set to {port.baudrate} baud"
    )


def _normal(setting: str) -> tuple[str, str | int]:
    name, _, value = (part.strip() for part in setting.upper().partition("="))
    return name, int(value) if value.removeprefix("-").isdecimal() else value
