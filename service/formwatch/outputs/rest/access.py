"""Who may write: named tokens, each with a role."""

import hashlib
import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, get_args

from fastapi import Depends, HTTPException, Request, Security
from fastapi.security import HTTPBearer

from formwatch.config.service import ADMIN
from formwatch.core.names import Role
from formwatch.errors import UsageError
from formwatch.storage.folder import DataFolder

TOKEN_VARIABLE = "FORMWATCH_TOKEN"


@dataclass(frozen=True, slots=True)
class User:
    name: str
    role: Role


class Tokens:
    """Looks tokens up by their digests, so that the time taken tells nothing of them."""

    def __init__(self, roles: Mapping[str, Role], folder: DataFolder) -> None:
        self.admin = os.environ.get(TOKEN_VARIABLE, "").strip() or folder.token()
        self._users = {_digest(self.admin): User(ADMIN, "engineer")}
        for name, role in roles.items():
            user = self._users.setdefault(_digest(folder.token(name)), User(name, role))
            if user.name != name:
                raise UsageError(f"{name} and {user.name} have the same token: change one")

    def user(self, token: str) -> User | None:
        return self._users.get(_digest(token))


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()


# The guard has checked the token by now. This puts it and its roles in the OpenAPI description.
_BEARER = HTTPBearer(
    auto_error=False, description="The content of a token file in the data folder."
)


def _allow(*roles: Role) -> Callable[..., Awaitable[User]]:
    async def check(
        request: Request, _: Annotated[object, Security(_BEARER, scopes=roles)]
    ) -> User:
        user: User = request.state.user
        if user.role not in roles:
            needed = " or ".join(roles)
            raise HTTPException(403, f"this needs the role {needed}; {user.name} is {user.role}")
        return user

    return check


Anyone = Annotated[User, Depends(_allow(*get_args(Role)))]
Dcs = Annotated[User, Depends(_allow("dcs", "engineer"))]
Operator = Annotated[User, Depends(_allow("operator", "engineer"))]
Engineer = Annotated[User, Depends(_allow("engineer"))]
