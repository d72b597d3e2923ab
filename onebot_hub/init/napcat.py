"""Reads the `network` part of NapCat's `onebot11_<QQ>.json`."""

from pathlib import Path
from typing import Any

from pydantic import Field

from hub.config import Token
from onebot_hub.init.connections import ClientEntry, Implementation, MessageFormat, ServerEntry
from onebot_hub.init.sources import CamelKeys, Host, Name, Port, SocketUrl, url_of_listener, validated
from storage.translatable import msg

_HTTP = ("httpClients", "httpServers", "httpSseServers")


class _NapCatEntry(CamelKeys):
    enable: bool = False
    name: Name = ""


class _NapCatSocket(_NapCatEntry):
    token: Token = ""
    message_post_format: MessageFormat = "array"
    report_self_message: bool = False

    @property
    def shared(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "token": self.token,
            "message_format": self.message_post_format,
            "has_own_messages": self.report_self_message,
        }


class _NapCatClient(_NapCatSocket):
    url: SocketUrl = "ws://localhost:8082"
    reconnect_interval: int | None = Field(default=None, ge=0)


class _NapCatServer(_NapCatSocket):
    host: Host = "127.0.0.1"
    port: Port = 3001


class _Network(CamelKeys):
    websocket_clients: list[_NapCatClient] = []
    websocket_servers: list[_NapCatServer] = []


def read_napcat(network: dict[str, Any], path: Path) -> Implementation:
    # An entry that is switched off may be half filled in, and is none of the hub's business.
    enabled = {
        kind: [entry for entry in entries if validated(_NapCatEntry, entry, path, kind).enable]
        for kind, entries in network.items()
        if isinstance(entries, list)
    }
    sockets = validated(_Network, network | enabled, path)
    return Implementation(
        "NapCat",
        [_client(entry) for entry in sockets.websocket_clients],
        [
            ServerEntry(url=url_of_listener(one.host, one.port), **one.shared)
            for one in sockets.websocket_servers
        ],
        [str(entry.get("name", kind)) for kind in _HTTP for entry in enabled.get(kind, ())],
    )


def _client(entry: _NapCatClient) -> ClientEntry:
    which = f'"{entry.name}"' if entry.name else msg("that points at your bot")
    return ClientEntry(
        url=entry.url,
        place=msg(
            "NapCat: WebUI > 网络配置 (Network) > the Websocket客户端 (WebSocket client) {which}", which=which
        ),
        interval_field="重连间隔 (reconnectInterval)",
        interval_ms=entry.reconnect_interval,
        **entry.shared,
    )
