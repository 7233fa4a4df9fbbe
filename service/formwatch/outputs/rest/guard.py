"""Refusing a write that has no token, or is too large, before its body is read."""

from collections.abc import Mapping

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from formwatch.outputs.rest.access import Tokens
from formwatch.outputs.rest.problems import problem

_WRITES = frozenset({"POST", "PUT", "DELETE"})
_MAX_BYTES = 64_000


class Guard:
    def __init__(self, app: ASGIApp, tokens: Tokens, larger: Mapping[str, float]) -> None:
        """`larger` gives the limit in bytes for paths with these endings."""
        self._app = app
        self._tokens = tokens
        self._larger = larger

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") not in _WRITES:
            await self._app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        scheme, _, token = headers.get("authorization", "").partition(" ")
        user = self._tokens.user(token.strip()) if scheme.lower() == "bearer" else None
        endings = (most for end, most in self._larger.items() if scope["path"].endswith(end))
        max_bytes = next(endings, _MAX_BYTES)
        too_large = f"the body is over the limit of {max_bytes / 1e6:g} MB"
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > max_bytes:
                raise HTTPException(413, too_large)
            return message

        if user is None:
            cause = "the token is not known" if token else "send Authorization: Bearer TOKEN"
            await problem(401, cause, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        elif int(headers.get("content-length", 0)) > max_bytes:
            await problem(413, too_large)(scope, receive, send)
        else:
            scope.setdefault("state", {})["user"] = user
            await self._app(scope, receive_within_limit, send)
