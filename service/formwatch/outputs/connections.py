"""A listening socket that limits its clients, so that idle ones cannot lock the DCS out.

It works below HTTP, TLS, OPC UA and Modbus. A connection is dropped by shutting it down, which its
protocol sees as the client having left.
"""

import asyncio
import socket
import time
from contextlib import suppress
from typing import Any

from formwatch.errors import UsageError

_FIRST_REQUEST_S = 10.0
_IDLE_S = 300.0
# Dropped connections take a moment to close, and new ones a moment to send their request.
_SPARE = 32


class _Connection(socket.socket):
    """An accepted socket that records when it last moved any data."""

    active_s = dropped_s = 0.0
    has_asked = was_answered = False

    def recv(self, *arguments: Any) -> bytes:
        self.active_s, self.has_asked = time.monotonic(), True
        return super().recv(*arguments)

    def recv_into(self, *arguments: Any, **options: Any) -> int:
        self.active_s, self.has_asked = time.monotonic(), True
        return super().recv_into(*arguments, **options)

    def send(self, *arguments: Any) -> int:
        self.active_s, self.was_answered = time.monotonic(), True
        return super().send(*arguments)

    def sendmsg(self, *arguments: Any) -> int:
        self.active_s, self.was_answered = time.monotonic(), True
        return super().sendmsg(*arguments)


class LimitedListener(socket.socket):
    """When it is full, a new client replaces the one that has been idle the longest."""

    def __init__(self, listener: socket.socket, max_clients: int) -> None:
        super().__init__(fileno=listener.detach())
        self._max_clients = max_clients
        self._clients: list[_Connection] = []
        self._dropped: list[_Connection] = []

    def accept(self) -> tuple[socket.socket, Any]:
        self._forget_closed()
        if len(self._dropped) > _SPARE:
            raise BlockingIOError  # The event loop closes those, and then tries again.
        accepted, address = super().accept()
        if len(self._clients) >= self._max_clients:
            unanswered = [client for client in self._clients if not client.was_answered]
            candidates = unanswered if len(unanswered) > _SPARE else self._clients
            self._drop(min(candidates, key=lambda client: client.active_s))
        client = _Connection(fileno=accepted.detach())
        client.active_s = time.monotonic()
        # Without this, Nagle's algorithm delays an answer by 40 ms.
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._clients.append(client)
        return client, address

    def drop_idle(self, now_s: float) -> None:
        """Drop the clients that never asked anything, and those that neither ask nor read."""
        self._forget_closed()
        for client in list(self._clients):
            if now_s - client.active_s > (_IDLE_S if client.has_asked else _FIRST_REQUEST_S):
                self._drop(client)

    async def keep_dropping_idle(self) -> None:
        while True:
            await asyncio.sleep(1)
            self.drop_idle(time.monotonic())

    def _drop(self, client: _Connection) -> None:
        self._clients.remove(client)
        client.dropped_s = time.monotonic()
        self._dropped.append(client)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

    def _forget_closed(self) -> None:
        self._clients = [client for client in self._clients if client.fileno() >= 0]
        # A protocol that is busy notices the shutdown late. It must not hold up new clients.
        recent_s = time.monotonic() - 1
        self._dropped = [c for c in self._dropped if c.fileno() >= 0 and c.dropped_s > recent_s]


def listen(host: str, port: int, max_clients: int) -> LimitedListener:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return LimitedListener(socket.create_server(address, family=family), max_clients)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise UsageError(f"cannot listen on {host} port {port}: {cause}") from error
