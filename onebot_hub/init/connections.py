"""The connections of a QQ implementation, in one form for NapCat, LLOneBot and Lagrange."""

from dataclasses import dataclass, field
from typing import Literal

from storage.translatable import msg

MessageFormat = Literal["array", "string"]
FieldChange = tuple[str, str, str]
"""A field as its program names it, with its old value and its new one."""


@dataclass(frozen=True, kw_only=True)
class SocketEntry:
    name: str = ""
    url: str
    token: str = ""
    message_format: MessageFormat = "array"
    has_own_messages: bool = False
    has_filter: bool = False


@dataclass(frozen=True, kw_only=True)
class ClientEntry(SocketEntry):
    """The implementation dials a bot. The defaults are for an implementation whose file was not given."""

    place: str = msg(
        "NapCat, LLOneBot or Lagrange: the WebSocket client (反向 WebSocket) that points at your bot"
    )
    url_field: str = "URL"
    token_field: str = "Token"
    interval_field: str = msg("NapCat's 重连间隔 (reconnectInterval)")
    """Empty if the program has no such setting."""
    interval_ms: int | None = None

    def changes_to(self, url: str) -> list[FieldChange]:
        """Return what makes it dial `url` instead."""
        return [(self.url_field, self.url, url)]


@dataclass(frozen=True, kw_only=True)
class ServerEntry(SocketEntry):
    """A bot dials the implementation."""


@dataclass
class Implementation:
    """Holds only the connections that are switched on."""

    name: str = msg("your QQ implementation")
    clients: list[ClientEntry] = field(default_factory=list)
    servers: list[ServerEntry] = field(default_factory=list)
    http: list[str] = field(default_factory=list)
    """The names of its HTTP connections."""
    notes: list[str] = field(default_factory=list)
