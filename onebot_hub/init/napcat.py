"""Reads the `network` part of NapCat's `onebot11_<QQ>.json`."""

from pathlib import Path
from typing import Any

from pydantic import Field

from onebot_hub.init.connections import ClientEntry, Implementation, MessageFormat, ServerEntry
from onebot_hub.init.sources import CamelKeys, Host, Port, SocketKeys, SocketUrl, url_of_listener, validated
from storage.translatable import msg

_HTTP = ("httpClients", "httpServers", "httpSseServers")


class _NapCatEntry(CamelKeys):
    enable: bool = False


class _NapCatSocket(SocketKeys):
    message_format: MessageFormat = Field(default="array", alias="messagePostFormat")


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
    clients = [_client(entry) for entry in sockets.websocket_clients]
    servers = [
        ServerEntry(url=url_of_listener(one.host, one.port), **one.shared)
        for one in sockets.websocket_servers
    ]
    http = [str(entry.get("name", kind)) for kind in _HTTP for entry in enabled.get(kind, ())]
    return Implementation("NapCat", clients, servers, http)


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
