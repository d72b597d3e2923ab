"""Where the hub goes between an implementation and a bot that work already, so that one entry changes."""

import itertools
import secrets
import unicodedata
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from hub.net.address import Address, is_loopback
from onebot_hub.init.connections import Change, Client, Connection, Implementation, Server
from onebot_hub.init.nonebot import NoneBot

UPSTREAM_PORT, ADMIN_PORT, LINK_PORT = 8765, 8766, 8767
DOCKER_HOSTS = ("host.docker.internal", "172.17.0.1")
"""What a container calls the machine that it runs on."""
RECONNECT_MS = 1000

Table = dict[str, Any]


@dataclass
class Wiring:
    upstream: Table
    links: list[Table]
    admin_port: int
    place: str
    """Where the one change is made."""
    changes: list[Change]
    notes: list[str] = field(default_factory=list)


def wire(qq: Implementation | None, bot: NoneBot | None) -> Wiring:
    """Needs at least one of the two."""
    qq = qq or Implementation()
    entries: list[Connection] = [*qq.clients, *qq.servers]
    urls = [entry.url for entry in entries] + ([bot.url, *bot.dials] if bot else [])
    taken = {_port(url) for url in urls if url}
    ports = [_claim(port, taken) for port in (UPSTREAM_PORT, ADMIN_PORT, LINK_PORT)]
    entry, is_the_bots = _choose(qq, bot)
    if isinstance(entry, Client):
        wiring = _implementation_dials(qq.name, entry, bot if is_the_bots else None, ports)
    else:
        wiring = _bot_dials(entry, bot if is_the_bots else None, ports)
    wiring.notes += qq.notes + (bot.notes if bot else [])
    if bot and not is_the_bots:
        wiring.notes.append(
            f"No entry of {qq.name}'s matches that NoneBot's address, so only its SUPERUSERS were used."
            " / 没有条目连着这个 NoneBot 的地址，只取用了它的 SUPERUSERS。"
        )
    if not entries and isinstance(entry, Client):
        wiring.notes.append(
            "The old URL was worked out from NoneBot's settings: write down what the entry really has. "
            "For an implementation in Docker or on another machine, see docs/deploy.md."
            " / 原 URL 是按 NoneBot 的配置推算的，请先记下条目里实际的值。"
        )
    for other in qq.clients:
        if other is not entry:
            _add_spare_link(wiring, qq.name, other, entry)
    direct = [server.name or server.url for server in qq.servers if server is not entry] + qq.http
    if direct:
        names = ", ".join(f'"{name}"' for name in direct)
        wiring.notes.append(
            f"Whatever uses {qq.name}'s {names} stays direct: see docs/links.md. / 这些仍是直连。"
        )
    return wiring


def _choose(qq: Implementation, bot: NoneBot | None) -> tuple[Connection, bool]:
    """Returns the connection to step into, and whether it is that of `bot`."""
    entries: list[Connection] = [*qq.clients, *qq.servers]
    if bot is None:
        return entries[0], False
    if not entries:  # the implementation's side follows from the bot's
        kind, url = (Server, bot.dials[0]) if bot.dials else (Client, bot.url)
        return kind(url=url, token=bot.token), True
    its_own: list[Connection] = [
        *(client for client in qq.clients if _may_dial(client, bot)),
        *(server for server in qq.servers if _port(server.url) in map(_port, bot.dials)),
    ]
    its_own.sort(key=lambda one: not _is_local(one.url))  # another machine may use the same port
    return (its_own or entries)[0], bool(its_own)


def _may_dial(client: Client, bot: NoneBot) -> bool:
    """On another machine the port alone says little, so the path must be NoneBot's too."""
    if not bot.url or _port(client.url) != _port(bot.url):
        return False
    return _is_local(client.url) or Address.parse(client.url).path in bot.paths


def _implementation_dials(program: str, entry: Client, bot: NoneBot | None, ports: list[int]) -> Wiring:
    host, notes = Address.parse(entry.url).host, []
    in_docker = host in DOCKER_HOSTS
    listener = f"ws://{'0.0.0.0' if in_docker else '127.0.0.1'}:{ports[0]}/onebot/v11/ws"
    changes = entry.changes_to(listener.replace("0.0.0.0", host))
    token = entry.token
    if in_docker:
        token = secrets.token_hex(16)
        changes.append((entry.token_field, entry.token, token))
        notes.append(
            f"It seems that {program} runs in Docker, so the hub listens on every address, with a new token. "
            f"Keep port {ports[0]} closed to the internet."
            f" / QQ 端似乎在 Docker 里，hub 将监听所有地址并换用新 token；请勿向公网开放 {ports[0]} 端口。"
        )
    elif not is_loopback(host):
        notes.append(
            f"This is for a hub on {program}'s own machine, with no container between: see docs/deploy.md."
            " / 以上假定 hub 和 QQ 端在同一台机器上，中间没有容器。"
        )
    if entry.interval_field and (entry.interval_ms is None or entry.interval_ms > RECONNECT_MS):
        if entry.interval_ms:
            changes.append((entry.interval_field, str(entry.interval_ms), str(RECONNECT_MS)))
        notes.append(
            f"Set {entry.interval_field} to {RECONNECT_MS}: after each restart of the hub, messages are lost "
            f"until it is dialled again. / 请把重连间隔设为 {RECONNECT_MS}：重连之前的消息会丢失。"
        )
    url = _from_the_host(entry.url)
    if bot and Address.parse(url).path not in bot.paths:
        url = urlsplit(url)._replace(path=urlsplit(bot.url).path).geturl()
        notes.append(
            f"NoneBot does not listen at the path of {entry.url}. The hub will dial {url}."
            " / 条目里的路径和 NoneBot 的不一致，hub 将使用 NoneBot 的。"
        )
    if bot and bot.token and bot.token != entry.token:
        notes.append(
            f"{program}'s entry and NoneBot have different tokens. The hub will send NoneBot's."
            " / 两边的 token 不一致，hub 将使用 NoneBot 的。"
        )
    link = {"name": "nonebot" if bot else _link_name(entry, []), "type": "ws-dial", "url": url}
    return Wiring(
        {"type": "ws-listen", "url": listener, "token": token},
        [link | {"token": (bot and bot.token) or entry.token}],
        ports[1],
        entry.place,
        changes,
        notes,
    )


def _add_spare_link(wiring: Wiring, program: str, entry: Client, chosen: Connection) -> None:
    """Adds a link, switched off, that gives the entry's bot what it gets today as far as the hub can."""
    name = _link_name(entry, wiring.links)
    link = {"name": name, "type": "ws-dial", "url": _from_the_host(entry.url), "token": entry.token}
    wiring.notes.append(
        f'{program}\'s entry "{entry.name or entry.url}" stays direct. To move that bot too, switch the '
        f'entry off and set enabled = true on the link "{name}".'
        " / 这一条仍是直连；要接入 hub，请停用它，并启用对应的 link。"
    )
    if entry.message_format != chosen.message_format:
        link |= {"delivery": "synthesize", "message_format": entry.message_format}
        wiring.notes.append(
            f'The link "{name}" turns messages into the {entry.message_format} format, which also leaves out '
            "the account's own messages and all that is not standard OneBot."
            " / 该 link 会转换消息格式，同时不再转发自身消息和非标准事件。"
        )
    elif chosen.has_own_messages and not entry.has_own_messages:
        link["filter"] = "-kind:message_sent"
    elif entry.has_own_messages and not chosen.has_own_messages:
        wiring.notes.append(
            f'The link "{name}" gets own messages only if reportSelfMessage is on in the entry that '
            'dials the hub. Then give the other links filter = "-kind:message_sent".'
            " / 要让它收到自身消息，需在 hub 所用的条目里打开“上报自身消息”。"
        )
    if entry.has_filter or chosen.has_filter:
        wiring.notes.append(
            f'The link "{name}" gets only what passes the event filter of the entry that dials the hub. '
            "Its own entry's filter is not carried over: see docs/filters.md."
            " / 该 link 受 hub 所用条目的事件过滤器限制，它原来的过滤器不会带过来。"
        )
    wiring.links.append(link | {"enabled": False})


def _bot_dials(entry: Connection, bot: NoneBot | None, ports: list[int]) -> Wiring:
    dialled = [url for url in bot.dials if _port(url) == _port(entry.url)] or bot.dials if bot else []
    old, name = (dialled[0], "nonebot") if bot else (entry.url, _link_name(entry, []))
    listener = f"ws://127.0.0.1:{ports[2]}/onebot/v11/ws"
    # A token in the old URL leaves the bot with that URL.
    link_token = bot.token if bot else entry.token
    place = f"NoneBot: {bot.urls_key}; then restart it" if bot else "Your bot: the address that it dials"
    wiring = Wiring(
        {"type": "ws-dial", "url": _from_the_host(old), "token": entry.token},
        [{"name": name, "type": "ws-listen", "url": listener, "token": link_token}],
        ports[1],
        place,
        [("URL", old, listener)],
    )
    if not is_loopback(Address.parse(old).host):
        wiring.notes.append(
            "This is for a hub on the bot's own machine, with no container between: see docs/deploy.md."
            " / 以上假定 hub 和 bot 在同一台机器上，中间没有容器。"
        )
    return wiring


def _from_the_host(url: str) -> str:
    return url.replace(f"//{DOCKER_HOSTS[0]}", "//127.0.0.1", 1)


def _is_local(url: str) -> bool:
    host = Address.parse(url).host
    return is_loopback(host) or host in DOCKER_HOSTS


def _port(url: str) -> int:
    return Address.parse(url).port


def _claim(wanted: int, taken: set[int]) -> int:
    taken.add(port := next(port for port in itertools.count(wanted, 10) if port not in taken))
    return port


def _link_name(entry: Connection, links: list[Table]) -> str:
    letters = unicodedata.normalize("NFC", entry.name)
    words = "".join(one if one.isalnum() or one in "_-." else " " for one in letters).split()
    name = "-".join(words)[:30] or "bot"
    used = {"hub", "operator", "agent", "upstream", *(link["name"] for link in links)}
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(one for one in itertools.chain([name], numbered) if one not in used)
