"""Reads LLOneBot's `config_<QQ>.json`: with `ob11.connect`, or in the flat layout of versions 3 to 5."""

from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from hub.config import Token
from onebot_hub.init import sources
from onebot_hub.init.connections import ClientEntry, Implementation, ServerEntry
from onebot_hub.init.sources import CamelKeys, Host, Name, Port, SocketUrl, url_of_listener, validated
from onebot_hub.loading import ConfigError
from storage.translatable import msg


class _LLEntry(CamelKeys):
    type: str
    name: Name = ""
    enable: bool | None = None


class _LLSocket(sources.SocketKeys):
    filter: Any = None

    @property
    def shared(self) -> dict[str, Any]:
        return super().shared | {"has_filter": bool(self.filter)}


class _LLClient(_LLSocket):
    url: SocketUrl


class _LLServer(_LLSocket):
    host: Host = "127.0.0.1"
    port: Port


class _OneBotPart(CamelKeys):
    enable: bool = True
    connect: list[dict[str, Any]] | None = None


class _FlatLayout(CamelKeys):
    token: Token = ""
    enable_ws: bool = False
    ws_port: Port = 3001
    enable_ws_reverse: bool = False
    urls: list[str] = Field(default=[], validation_alias=AliasChoices("wsReverseUrls", "wsHosts"))
    enable_http: bool = False
    enable_http_post: bool = False
    post_urls: list[str] = Field(default=[], validation_alias=AliasChoices("httpPostUrls", "httpHosts"))


def read_llonebot(document: dict[str, Any], path: Path) -> Implementation:
    switches = validated(_OneBotPart, document["ob11"], path, "ob11")
    if not switches.enable or document.get("enableLLOB") is False:
        cause = msg("OneBot 11 is switched off in LLOneBot. Switch it on first")
        raise ConfigError(path, "ob11.enable", cause)
    if switches.connect is None:
        # Until version 5 the token stood at the top level.
        keys = {"token": document.get("token", "")} | document["ob11"]
        return _from_flat(validated(_FlatLayout, keys, path, "ob11"), path)
    return _from_list(switches.connect, path)


def _from_list(rows: list[dict[str, Any]], path: Path) -> Implementation:
    found = Implementation("LLOneBot")
    entries = [(validated(_LLEntry, row, path, "ob11.connect"), row) for row in rows]
    chosen = [(entry, row) for entry, row in entries if entry.enable]
    if not chosen and (chosen := [(entry, row) for entry, row in entries if entry.enable is None]):
        found.notes.append(
            msg('LLOneBot uses only an entry that has "enable": true, which this one lacks. Switch it on.')
        )
    for entry, row in chosen:
        # LLOneBot's own upgrade from the flat layout leaves an entry that is switched on and has no URL.
        if entry.type == "ws-reverse" and row.get("url") != "":
            found.clients.append(_client(validated(_LLClient, row, path, "ob11.connect")))
        elif entry.type == "ws":
            server = validated(_LLServer, row, path, "ob11.connect")
            found.servers.append(ServerEntry(url=url_of_listener(server.host, server.port), **server.shared))
        elif entry.type.startswith("http"):
            found.http.append(entry.name or entry.type)
    return found


def _client(keys: _LLClient) -> ClientEntry:
    which = f'"{keys.name}"' if keys.name else msg("that points at your bot")
    place = msg("LLOneBot: WebUI > OneBot 11 > the WebSocket反向 (ws-reverse) entry {which}", which=which)
    return ClientEntry(
        url=keys.url, place=place, url_field="连接地址 (url)", interval_field="", **keys.shared
    )


def _from_flat(flat: _FlatLayout, path: Path) -> Implementation:
    found = Implementation("LLOneBot")
    for url in filter(str.strip, flat.urls) if flat.enable_ws_reverse else ():
        found.clients.append(
            ClientEntry(
                url=validated(_LLClient, {"url": url}, path, "ob11").url,
                token=flat.token,
                place=msg("LLOneBot: its settings > 反向 WebSocket (reverse WebSocket)"),
                url_field=msg("反向 WebSocket 监听地址 (wsHosts or wsReverseUrls)"),
                token_field=msg("Access token (all its connections share it)"),
                interval_field="",
            )
        )
    if flat.enable_ws:
        found.servers.append(ServerEntry(url=url_of_listener("", flat.ws_port), token=flat.token))
    used = {"http": flat.enable_http, "http-post": flat.enable_http_post and flat.post_urls}
    found.http = [name for name, is_used in used.items() if is_used]
    return found
