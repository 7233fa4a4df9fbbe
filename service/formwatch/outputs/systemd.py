"""Telling systemd that the service is up, and that it still is."""

import asyncio
import os
import socket
from contextlib import suppress

from formwatch.runtime.commands import Service


async def keep_watchdog_fed(service: Service, every_s: float = 1.0) -> None:
    """Run in the event loop, so that a hung server starves the watchdog as a hung pipeline does."""
    name = os.environ.get("NOTIFY_SOCKET")
    if not name:
        return
    address = f"\0{name[1:]}" if name.startswith("@") else name
    ready = b"READY=1\n"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.setblocking(False)
        while True:
            # systemd may be busy or restarting. To give up would be to have it kill the service.
            with suppress(OSError):
                if service.snapshot.alive:
                    systemd.sendto(ready + b"WATCHDOG=1", address)
                    ready = b""
            await asyncio.sleep(every_s)
