"""What a client may do: log in with a token, read, subscribe, and write the machine's state."""

import logging
import secrets
from collections.abc import Iterable
from typing import Any

from asyncua import ua
from asyncua.common.utils import ServiceError
from asyncua.crypto import uacrypto
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.user_managers import UserManager
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.status_codes import StatusCodes
from asyncua.ua.uaprotocol_auto import DataChangeFilter  # As decoded; `ua` has a subclass.

from formwatch.outputs.opcua.nodes import Nodes
from formwatch.outputs.rest.access import Tokens
from formwatch.runtime.commands import Service

log = logging.getLogger(__name__)

_WRITERS = ("dcs", "engineer")
_SHORTEST_INTERVAL_MS = 100.0
_LOG_IN_S = 10.0
_DECRYPT = {
    "http://www.w3.org/2001/04/xmlenc#rsa-oaep": uacrypto.decrypt_rsa_oaep,
    "http://opcfoundation.org/UA/security/rsa-oaep-sha2-256": uacrypto.decrypt_rsa_oaep_sha256,
}


class Users(UserManager):
    """Nobody is asyncua's administrator, who could change nodes. Only a writer has a name."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: object = None,
    ) -> User | None:
        if username is None:
            return User(UserRole.User)
        user = self._tokens.user(password or "")
        if user is None or user.name != username:
            # Without the name, in case it is the token, typed into the wrong box.
            log.warning("OPC UA log-in refused: give a token's name and, as password, the token")
            return None
        return User(UserRole.User, user.name if user.role in _WRITERS else None)


class Core(InternalServer):
    """asyncua's server, less what it allows to any client."""

    def __init__(self, service: Service, tokens: Tokens) -> None:
        super().__init__(Users(tokens))
        self.nodes = Nodes(self, service)
        self.max_pending_activation_seconds = _LOG_IN_S

    def create_session(self, name: str, user: User = User(), external: bool = False) -> "Session":
        return Session(self, self.aspace, self.subscription_service, name, user, external)

    def register_external_session(self, session: InternalSession) -> None:
        # Whoever knows this can resume the session, and asyncua would simply count them out.
        secret = ua.ByteString(secrets.token_bytes(32))
        session.auth_token = ua.NodeId(secret)
        super().register_external_session(session)

    def decrypt_user_token(self, isession: Any, token: ua.UserNameIdentityToken) -> tuple[str, str]:
        """Refuse a password sent in clear, or made for another session (OPC 10000-4)."""
        decrypt: Any = _DECRYPT.get(token.EncryptionAlgorithm or "")
        if decrypt is None:
            log.warning("OPC UA log-in refused: the client did not encrypt its password as asked")
            raise ServiceError(StatusCodes.BadIdentityTokenRejected)
        secret = decrypt(self.private_key, token.Password)
        password, nonce, _ = secret[4:].rpartition(isession.nonce)
        if not nonce:
            raise ServiceError(StatusCodes.BadIdentityTokenInvalid)
        return token.UserName or "", password.decode().strip()

    def register_server(self, server: object, conf: object = None) -> None:
        raise ServiceError(StatusCodes.BadServiceUnsupported)

    async def stop(self) -> None:
        # asyncua would wait up to a second for its clock's next tick.
        if self.time_task:
            self.time_task.cancel()
            self.time_task = None
        await super().stop()


class Session(InternalSession):
    iserver: Core

    async def read(self, params: ua.ReadParameters) -> list[ua.DataValue]:
        """Do not tell a client that it may write unless it may."""
        values = await super().read(params)
        read_only = ua.DataValue(ua.Variant(ua.AccessLevel.CurrentRead.mask, ua.VariantType.Byte))
        for at, item in enumerate(params.NodesToRead):
            asks_access = item.AttributeId == AttributeIds.UserAccessLevel
            if asks_access and self.user.name is None and values[at].Value.Value is not None:  # type: ignore[union-attr]
                values[at] = read_only
        return values

    async def write(self, params: ua.WriteParameters) -> list[ua.StatusCode]:
        codes = await self.iserver.nodes.write(params.NodesToWrite, self.user.name)
        return [ua.StatusCode(ua.UInt32(code)) for code in codes]

    async def create_subscription(
        self, params: ua.CreateSubscriptionParameters, *args: Any, **kwargs: Any
    ) -> ua.CreateSubscriptionResult:
        _slow_down(params)
        return await super().create_subscription(params, *args, **kwargs)

    def modify_subscription(
        self, params: ua.ModifySubscriptionParameters
    ) -> ua.ModifySubscriptionResult:
        _slow_down(params)
        return super().modify_subscription(params)

    async def create_monitored_items(
        self, params: ua.CreateMonitoredItemsParameters
    ) -> list[ua.MonitoredItemCreateResult]:
        _revise_requests(params.ItemsToCreate)
        return _with_true_sampling(await super().create_monitored_items(params))

    async def modify_monitored_items(
        self, params: ua.ModifyMonitoredItemsParameters
    ) -> list[ua.MonitoredItemModifyResult]:
        _revise_requests(params.ItemsToModify)
        return _with_true_sampling(await super().modify_monitored_items(params))


def _slow_down(params: Any) -> None:
    """Nothing changes faster, and a loop that spun would take the processor from the cameras."""
    params.RequestedPublishingInterval = max(
        _SHORTEST_INTERVAL_MS, params.RequestedPublishingInterval
    )


def _with_true_sampling(results: list[Any]) -> list[Any]:
    """asyncua reports every change, whatever sampling interval was asked for."""
    for result in results:
        result.RevisedSamplingInterval = _SHORTEST_INTERVAL_MS
    return results


def _revise_requests(items: Iterable[Any]) -> None:
    for item in items:
        # In the standard, 0 means a queue of one value. In asyncua it means the longest queue.
        item.RequestedParameters.QueueSize = item.RequestedParameters.QueueSize or 1
        # With a deadband asyncua hides a change of status, which leaves the last good value shown.
        if isinstance(item.RequestedParameters.Filter, DataChangeFilter):
            item.RequestedParameters.Filter.DeadbandType = ua.UInt32(ua.DeadbandType.None_)
