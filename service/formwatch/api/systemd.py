"""Telling systemd that the service is up, and that it still is."""

import asyncio
import os
import socket

from formwatch.monitor.monitor import Monitor


async def keep_watchdog_fed(monitor: Monitor) -> None:
    """Run in the event loop, so that a hung server starves the watchdog as a hung pipeline does."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.setblocking(False)
        systemd.connect(f"\0{address[1:]}" if address.startswith("@") else address)
        loop = asyncio.get_running_loop()
        await loop.sock_sendall(systemd, b"READY=1")
        while True:
            if monitor.snapshot.alive:
                await loop.sock_sendall(systemd, b"WATCHDOG=1")
            await asyncio.sleep(1)
