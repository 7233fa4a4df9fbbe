"""Virtual producers, a pretend JAI camera, and ways to wait for a driver."""

import os
import select
import threading
import time
import tty
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from formwatch_drivers.errors import CameraError

VIKY = Path(find_spec("genicam").origin).with_name("viky.cti")
TLSIMU = Path(__file__).parents[3] / ".cache" / "tlsimu" / "genicam" / "TLSimu.cti"
PATIENCE_S = 60


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"still waiting for {condition}")
        time.sleep(0.01)
    return result


def next_frame(camera):
    """Read on through any outage."""

    def attempt():
        with suppress(CameraError):
            return camera.read(1)

    return eventually(attempt)


def next_reason(camera):
    """Read on until the camera is down."""

    def attempt():
        try:
            while camera.read(0):
                pass
        except CameraError as error:
            return str(error)

    return eventually(attempt)


def acquisition_processes(parent=None):
    found = []
    for child in psutil.Process(parent).children(recursive=True):
        with suppress(psutil.Error):
            if "formwatch_drivers.genicam.acquisition" in child.cmdline():
                found.append(child)
    return found


class PretendJai:
    """Speaks the JAI protocol at the far end of a pseudo-terminal."""

    def __init__(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self.values = {"ID": "CV-A10CL", "TR": "0", "SM": "0", "PE": "0", "EB": "0"}
        self.heard = []
        self.unread = b""
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def answer(self, line):
        name, _, value = line.removesuffix("?").partition("=")
        if name not in self.values:
            return b"01 Unknown Command!!\r\n"
        if line.endswith("?"):
            return f"{name}={self.values[name]}\r\n".encode()
        if not value.isdecimal() or (name == "TR" and int(value) > 2):
            return b"02 Bad Parameters!!\r\n"
        self.values[name] = str(min(int(value), 600))
        return b"COMPLETE\r\n"

    def close(self):
        self._stop.set()
        self._thread.join()
        os.close(self._master)
        os.close(self._slave)

    def _serve(self):
        while not self._stop.is_set():
            if select.select([self._master], [], [], 0.02)[0]:
                *lines, self.unread = (self.unread + os.read(self._master, 256)).split(b"\r\n")
                for line in lines:
                    self.heard.append(line.decode())
                    echo = line + b"\r\n" if self.values["EB"] == "1" else b""
                    os.write(self._master, echo + self.answer(line.decode()))


def description(**features):
    """Return a GenICam XML file with these nodes."""
    listed = "".join(f"<pFeature>{name}</pFeature>" for name in features)
    return (
        '<RegisterDescription ModelName="M" VendorName="V" StandardNameSpace="None" '
        'SchemaMajorVersion="1" SchemaMinorVersion="1" SchemaSubMinorVersion="0" '
        'MajorVersion="1" MinorVersion="0" SubMinorVersion="0" ToolTip="" '
        'ProductGuid="11111111-1111-1111-1111-111111111111" '
        'VersionGuid="11111111-1111-1111-1111-111111111111" '
        'xmlns="http://www.genicam.org/GenApi/Version_1_1">'
        f'<Category Name="Root">{listed}</Category>{"".join(features.values())}'
        "</RegisterDescription>"
    )
