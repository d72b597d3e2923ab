"""Listening ports, each shared by any number of paths."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Generic, TypeVar
from urllib.parse import parse_qs, unquote

from multidict import CIMultiDict
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from hub.net.access import DeniedError, check_access
from hub.net.address import Address, ListenError
from hub.net.socket import OPTIONS, ListeningSocket, Socket
from hub.stream import Stream
from storage.translatable import msg, text_of

Route = TypeVar("Route")
Closer = Callable[[], Awaitable[None]]


class Ports(ABC, Generic[Route]):
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._routes: dict[tuple[str, int], dict[str, Route]] = {}
        self._open: dict[tuple[str, int], tuple[int, Closer]] = {}

    async def reserve(self, addresses: Iterable[Address]) -> None:
        """Bind the ports without routing yet, so that a reload can fail before it has changed anything."""
        for address in addresses:
            if address.endpoint not in self._open:
                try:
                    routes = self._routes[address.endpoint] = {}
                    self._open[address.endpoint] = await self._bind(*address.endpoint, routes)
                except OSError as error:
                    raise ListenError(address, error) from None

    def add(self, address: Address, route: Route) -> Address:
        """Return the address really in use, which differs when port 0 asked for any free one."""
        self._routes[address.endpoint][address.path] = route
        return replace(address, port=self._open[address.endpoint][0])

    def remove(self, address: Address) -> None:
        del self._routes[address.endpoint][address.path]

    async def release_unused(self) -> None:
        for endpoint in [endpoint for endpoint in self._open if not self._routes[endpoint]]:
            _, close = self._open.pop(endpoint)
            await close()

    @abstractmethod
    async def _bind(self, host: str, port: int, routes: dict[str, Route]) -> tuple[int, Closer]: ...

    def _refused(self, link: str, peer: object, reason: object) -> None:
        self._stream.warn_rarely(
            "refused", link, msg("refused a connection from {peer}: {reason}", peer=peer, reason=reason)
        )


@dataclass
class SocketRoute:
    name: str
    token: str
    admit: Callable[[Mapping[str, str]], None]
    """Sees the request's headers, and may raise DeniedError."""
    serve: Callable[[Socket, Mapping[str, str], str], Awaitable[None]]
    """Gets the socket, the headers, and the role that the path asks for: `api`, `event` or none."""


class SocketPorts(Ports[SocketRoute]):
    async def _bind(self, host: str, port: int, routes: dict[str, SocketRoute]) -> tuple[int, Closer]:
        def check(connection: ServerConnection, request: Request) -> Response | None:
            route = None
            try:
                route, _ = _find(routes, request)
                query = parse_qs(request.path.partition("?")[2])
                check_access(route.token, _headers(request), query.get("access_token", [""])[0])
                route.admit(_headers(request))
            except DeniedError as denied:
                peer = (connection.remote_address or ["?"])[0]
                name = (route or next(iter(routes.values()))).name if routes else ""
                reason = text_of(denied)
                if route is None:
                    paths = ", ".join(path or "/" for path in routes)
                    reason = msg("{reason}; this port serves {paths}", reason=reason, paths=paths)
                self._refused(name, peer, reason)
                return connection.respond(denied.status, f"{denied}\n")
            return None

        async def handle(connection: ServerConnection) -> None:
            assert isinstance(connection, Socket) and connection.request
            route, role = _find(routes, connection.request)
            await route.serve(connection, _headers(connection.request), role)

        server = await serve(
            handle, host, port, process_request=check, create_connection=ListeningSocket, **OPTIONS
        )

        async def close() -> None:
            # Its sockets were closed with their routes; a handshake that hangs is not worth waiting for.
            server.close()
            server.server.close()

        return next(iter(server.sockets)).getsockname()[1], close


def _headers(request: Request) -> Mapping[str, str]:
    # The library's own mapping raises when a header was sent twice.
    return CIMultiDict(request.headers.raw_items())


def _find(routes: dict[str, SocketRoute], request: Request) -> tuple[SocketRoute, str]:
    path = unquote(request.path.partition("?")[0]).rstrip("/")
    if path in routes:
        return routes[path], ""
    base, _, role = path.rpartition("/")
    if role in ("api", "event") and base in routes:
        return routes[base], role
    raise DeniedError(HTTPStatus.NOT_FOUND, msg("wrong path {path!r}", path=path[:100] or "/"))
