"""The connections of a QQ implementation, in one form for NapCat, LLOneBot and Lagrange."""

from dataclasses import dataclass, field
from typing import Literal

MessageFormat = Literal["array", "string"]
Change = tuple[str, str, str]
"""A field as its program names it, with its old value and its new one."""


@dataclass(frozen=True, kw_only=True)
class Connection:
    name: str = ""
    url: str
    token: str = ""
    message_format: MessageFormat = "array"
    has_own_messages: bool = False
    has_filter: bool = False


@dataclass(frozen=True, kw_only=True)
class Client(Connection):
    """The implementation dials a bot. The defaults are for an implementation whose file was not given."""

    place: str = "NapCat, LLOneBot or Lagrange: the WebSocket client (反向 WebSocket) that points at your bot"
    url_field: str = "URL"
    token_field: str = "Token"
    interval_field: str = "NapCat's 重连间隔 (reconnectInterval)"
    """Empty if the program has no such setting."""
    interval_ms: int | None = None

    def changes_to(self, url: str) -> list[Change]:
        """Returns what makes it dial `url` instead."""
        return [(self.url_field, self.url, url)]


@dataclass(frozen=True, kw_only=True)
class Server(Connection):
    """A bot dials the implementation."""


@dataclass
class Implementation:
    """Holds only the connections that are switched on."""

    name: str = "your QQ implementation"
    clients: list[Client] = field(default_factory=list)
    servers: list[Server] = field(default_factory=list)
    http: list[str] = field(default_factory=list)
    """The names of its HTTP connections."""
    notes: list[str] = field(default_factory=list)
