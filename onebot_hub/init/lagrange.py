"""Reads Lagrange.OneBot's `appsettings.json`. As in all .NET settings, keys may be in any case."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from hub.config import Token
from onebot_hub.init.connections import ClientEntry, FieldChange, Implementation, ServerEntry
from onebot_hub.init.sources import Host, Port, socket_url, url_of_listener, validated
from onebot_hub.loading import ConfigError
from storage.translatable import msg

_KEYS = ("Type", "Enable", "Host", "Port", "Suffix", "AccessToken", "ReconnectInterval", "UseUniversalClient")


class _LagrangeSocket(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    port: Port = Field(alias="Port")
    token: Annotated[Token, BeforeValidator(lambda token: "" if token is None else token)] = Field(
        default="", alias="AccessToken"
    )


class _Forward(_LagrangeSocket):
    host: Host = Field(alias="Host")


class _Reverse(_LagrangeSocket):
    host: str = Field(alias="Host")
    """It may start with ws:// or wss://."""
    suffix: str = Field(default="", alias="Suffix")
    interval_ms: int = Field(default=5000, ge=0, alias="ReconnectInterval")
    is_universal: bool = Field(default=True, alias="UseUniversalClient")


@dataclass(frozen=True, kw_only=True)
class _ReverseClient(ClientEntry):
    keys: _Reverse

    def changes_to(self, url: str) -> list[FieldChange]:
        new = urlsplit(url)
        fields = [
            ("Host", self.keys.host, str(new.hostname)),
            ("Port", str(self.keys.port), str(new.port)),
            ("Suffix", self.keys.suffix, new.path),
        ]
        return [(field, old, value) for field, old, value in fields if old != value]


def read_lagrange(document: dict[str, Any], path: Path) -> Implementation:
    top = {key.lower(): value for key, value in document.items()}
    section = top.get("implementations") or top.get("implementation") or []
    if not isinstance(section, list | dict):
        raise ConfigError(path, "Implementations", msg("must be a list"))
    found = Implementation("Lagrange")
    # The older layout is an object, whose keys are the types.
    for label, row in section.items() if isinstance(section, dict) else enumerate(section, 1):
        if not isinstance(row, dict):
            raise ConfigError(path, "Implementations", msg("entry {label} must be an object", label=label))
        given = {key.lower(): value for key, value in row.items()}
        keys = {key: given[key.lower()] for key in _KEYS if key.lower() in given}
        kind = keys.get("Type", label)
        if str(keys.get("Enable")).lower() == "false":
            continue
        if kind == "ReverseWebSocket":
            found.clients.append(_client(validated(_Reverse, keys, path, "Implementations"), label, path))
        elif kind == "ForwardWebSocket":
            server = validated(_Forward, keys, path, "Implementations")
            url = url_of_listener(server.host, server.port)
            found.servers.append(ServerEntry(url=url, token=server.token))
        elif kind in ("Http", "HttpPost"):
            found.http.append(kind)
    return found


def _client(keys: _Reverse, label: int | str, path: Path) -> ClientEntry:
    if not keys.is_universal:
        cause = msg(
            "with false the bot has two addresses, and the hub dials one. Set it to true, and try the bot"
        )
        raise ConfigError(path, "Implementations.UseUniversalClient", cause)
    scheme = "" if keys.host.startswith(("ws://", "wss://")) else "ws://"
    url = f"{scheme}{keys.host}:{keys.port}{keys.suffix}"
    try:
        if keys.suffix[:1] not in "/?" or "/" in (scheme + keys.host).partition("://")[2]:
            raise ValueError(msg("Host is only a name or an address, and Suffix starts with /"))
        socket_url(url)
    except ValueError as error:
        cause = msg("Host, Port and Suffix make {url}: {error}", url=url, error=error)
        raise ConfigError(path, "Implementations", cause) from None
    return _ReverseClient(
        url=url,
        token=keys.token,
        place=msg(
            "Lagrange: {path} > Implementations > entry {label}; then restart Lagrange",
            path=path,
            label=label,
        ),
        token_field="AccessToken",
        interval_field="ReconnectInterval",
        interval_ms=keys.interval_ms,
        keys=keys,
    )
