"""Compiling the chart and the signature in a second process, while a service does its other work.

Numba compiles in one thread. The process fills its cache, or ends at once if that is full. The
chart comes first, so that it is ready before the service asks for it.
"""

import subprocess
import sys

_PROGRAM = """
import gc, os
gc.disable()
from formwatch.mspc import rise_chart
from formwatch.texture import signature
rise_chart.prepare()
signature.prepare("db4", "uint8")
os._exit(0)
"""
_processes: list[subprocess.Popen[bytes]] = []


def start() -> None:
    """Start compiling for the usual frames. If that fails, `signature.prepare` still compiles."""
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-c", _PROGRAM]
    _processes.append(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))


def wait() -> None:
    """Wait for the process, if one was started."""
    for process in _processes:
        process.wait()
