"""Where the hub goes between an implementation and a bot that work already, so that one entry changes."""

import itertools
import secrets
import unicodedata
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from hub.net.address import Address, is_loopback
from onebot_hub.init.connections import ClientEntry, FieldChange, Implementation, ServerEntry, SocketEntry
from onebot_hub.init.nonebot import NoneBot
from storage.translatable import msg

UPSTREAM_PORT, ADMIN_PORT, LINK_PORT = 8765, 8766, 8767
DOCKER_HOSTS = ("host.docker.internal", "172.17.0.1")
"""What a container calls the machine that it runs on."""
RECONNECT_MS = 1000

Table = dict[str, Any]

_NO_MATCH = msg("No entry of {program}'s matches that NoneBot's address, so only its SUPERUSERS were used.")
_URL_WORKED_OUT = msg(
    "The old URL was worked out from NoneBot's settings: write down what the entry really has. For an "
    "implementation in Docker or on another machine, see docs/guide/deploy.md."
)
_STAYS_DIRECT = msg("Whatever uses {program}'s {names} stays direct: see docs/guide/connect-bots.md.")
_IN_DOCKER = msg(
    "It seems that {program} runs in Docker, so the hub listens on every address, with a new token. Keep "
    "port {port} closed to the internet."
)
_BESIDE_PROGRAM = msg(
    "This is for a hub on {program}'s own machine, with no container between: see docs/guide/deploy.md."
)
_BESIDE_BOT = msg(
    "This is for a hub on the bot's own machine, with no container between: see docs/guide/deploy.md."
)
_REDIAL_SOONER = msg(
    "Set {field} to {ms}: after each restart of the hub, messages are lost until it is dialled again."
)
_OTHER_PATH = msg("NoneBot does not listen at the path of {old}. The hub will dial {url}.")
_OTHER_TOKEN = msg("{program}'s entry and NoneBot have different tokens. The hub will send NoneBot's.")
_SPARE_LINK = msg(
    '{program}\'s entry "{entry}" stays direct. To move that bot too, switch the entry off and set '
    'enabled = true on the link "{name}".'
)
_OTHER_FORMAT = msg(
    'The link "{name}" turns messages into the {message_format} format, which also leaves out the '
    "account's own messages and all that is not standard OneBot."
)
_NO_OWN_MESSAGES = msg(
    'The link "{name}" gets own messages only if reportSelfMessage is on in the entry that dials the hub. '
    'Then give the other links filter = "-kind:message_sent".'
)
_FILTER_LOST = msg(
    'The link "{name}" gets only what passes the event filter of the entry that dials the hub. Its own '
    "entry's filter is not carried over: see docs/reference/filters.md."
)


@dataclass
class Wiring:
    upstream: Table
    links: list[Table]
    admin_port: int
    place: str
    """Where the one change is made."""
    changes: list[FieldChange]
    notes: list[str]


def wire(qq: Implementation | None, bot: NoneBot | None) -> Wiring:
    """Needs at least one of the two."""
    qq = qq or Implementation()
    entries: list[SocketEntry] = [*qq.clients, *qq.servers]
    urls = [entry.url for entry in entries] + ([bot.url, *bot.dials] if bot else [])
    taken = {_port(url) for url in urls if url}
    ports = [_claim(port, taken) for port in (UPSTREAM_PORT, ADMIN_PORT, LINK_PORT)]
    entry, is_the_bots = _choose(qq, bot)
    if isinstance(entry, ClientEntry):
        wiring = _implementation_dials(qq.name, entry, bot if is_the_bots else None, ports)
    else:
        wiring = _bot_dials(entry, bot if is_the_bots else None, ports)
    wiring.notes += qq.notes + (bot.notes if bot else [])
    if bot and not is_the_bots:
        wiring.notes.append(_NO_MATCH.filled(program=qq.name))
    if not entries and isinstance(entry, ClientEntry):
        wiring.notes.append(_URL_WORKED_OUT)
    for other in qq.clients:
        if other is not entry:
            _add_spare_link(wiring, qq.name, other, entry)
    direct = [server.name or server.url for server in qq.servers if server is not entry] + qq.http
    if direct:
        names = ", ".join(f'"{name}"' for name in direct)
        wiring.notes.append(_STAYS_DIRECT.filled(program=qq.name, names=names))
    return wiring


def _choose(qq: Implementation, bot: NoneBot | None) -> tuple[SocketEntry, bool]:
    """Return the connection to step into, and whether it is that of `bot`."""
    entries: list[SocketEntry] = [*qq.clients, *qq.servers]
    if bot is None:
        return entries[0], False
    if not entries:  # the implementation's side follows from the bot's
        kind, url = (ServerEntry, bot.dials[0]) if bot.dials else (ClientEntry, bot.url)
        return kind(url=url, token=bot.token), True
    its_own: list[SocketEntry] = [
        *(client for client in qq.clients if _may_dial(client, bot)),
        *(server for server in qq.servers if _port(server.url) in map(_port, bot.dials)),
    ]
    its_own.sort(key=lambda one: not _is_local(one.url))  # another machine may use the same port
    return (its_own or entries)[0], bool(its_own)


def _may_dial(client: ClientEntry, bot: NoneBot) -> bool:
    """Return whether the entry may be this bot's. On another machine its path must match too."""
    if not bot.url or _port(client.url) != _port(bot.url):
        return False
    return _is_local(client.url) or Address.parse(client.url).path in bot.paths


def _implementation_dials(program: str, entry: ClientEntry, bot: NoneBot | None, ports: list[int]) -> Wiring:
    host = Address.parse(entry.url).host
    notes: list[str] = []
    in_docker = host in DOCKER_HOSTS
    listener = f"ws://{'0.0.0.0' if in_docker else '127.0.0.1'}:{ports[0]}/onebot/v11/ws"
    changes = entry.changes_to(listener.replace("0.0.0.0", host))
    token = entry.token
    if in_docker:
        token = secrets.token_hex(16)
        changes.append((entry.token_field, entry.token, token))
        notes.append(_IN_DOCKER.filled(program=program, port=ports[0]))
    elif not is_loopback(host):
        notes.append(_BESIDE_PROGRAM.filled(program=program))
    if entry.interval_field and (entry.interval_ms is None or entry.interval_ms > RECONNECT_MS):
        if entry.interval_ms:
            changes.append((entry.interval_field, str(entry.interval_ms), str(RECONNECT_MS)))
        notes.append(_REDIAL_SOONER.filled(field=entry.interval_field, ms=RECONNECT_MS))
    url = _from_the_host(entry.url)
    if bot and Address.parse(url).path not in bot.paths:
        url = urlsplit(url)._replace(path=urlsplit(bot.url).path).geturl()
        notes.append(_OTHER_PATH.filled(old=entry.url, url=url))
    if bot and bot.token and bot.token != entry.token:
        notes.append(_OTHER_TOKEN.filled(program=program))
    name = "nonebot" if bot else _link_name(entry, [])
    upstream = {"type": "ws-listen", "url": listener, "token": token}
    link = {"name": name, "type": "ws-dial", "url": url, "token": (bot and bot.token) or entry.token}
    return Wiring(upstream, [link], ports[1], entry.place, changes, notes)


def _add_spare_link(wiring: Wiring, program: str, entry: ClientEntry, chosen: SocketEntry) -> None:
    """Add a link, switched off, that gives the entry's bot what it gets today as far as the hub can."""
    name = _link_name(entry, wiring.links)
    link = {"name": name, "type": "ws-dial", "url": _from_the_host(entry.url), "token": entry.token}
    wiring.notes.append(_SPARE_LINK.filled(program=program, entry=entry.name or entry.url, name=name))
    if entry.message_format != chosen.message_format:
        link |= {"delivery": "synthesize", "message_format": entry.message_format}
        wiring.notes.append(_OTHER_FORMAT.filled(name=name, message_format=entry.message_format))
    elif chosen.has_own_messages and not entry.has_own_messages:
        link["filter"] = "-kind:message_sent"
    elif entry.has_own_messages and not chosen.has_own_messages:
        wiring.notes.append(_NO_OWN_MESSAGES.filled(name=name))
    if entry.has_filter or chosen.has_filter:
        wiring.notes.append(_FILTER_LOST.filled(name=name))
    wiring.links.append(link | {"enabled": False})


def _bot_dials(entry: SocketEntry, bot: NoneBot | None, ports: list[int]) -> Wiring:
    if bot:
        old = next((url for url in bot.dials if _port(url) == _port(entry.url)), bot.dials[0])
        name, token = "nonebot", bot.token  # a token in the old URL leaves the bot with that URL
        place = msg("NoneBot: {setting}; then restart it", setting=bot.urls_key)
    else:
        old, name, token = entry.url, _link_name(entry, []), entry.token
        place = msg("Your bot: the address that it dials")
    listener = f"ws://127.0.0.1:{ports[2]}/onebot/v11/ws"
    upstream = {"type": "ws-dial", "url": _from_the_host(old), "token": entry.token}
    link = {"name": name, "type": "ws-listen", "url": listener, "token": token}
    notes: list[str] = [] if is_loopback(Address.parse(old).host) else [_BESIDE_BOT]
    return Wiring(upstream, [link], ports[1], place, [("URL", old, listener)], notes)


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


def _link_name(entry: SocketEntry, links: list[Table]) -> str:
    letters = unicodedata.normalize("NFC", entry.name)
    words = "".join(one if one.isalnum() or one in "_-." else " " for one in letters).split()
    name = "-".join(words)[:30] or "bot"
    used = {"hub", "operator", "agent", "upstream", *(link["name"] for link in links)}
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(one for one in itertools.chain([name], numbered) if one not in used)
