"""Looks for the usual faults of a set-up, and names their cures."""

import asyncio
import os
import socket
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from urllib.parse import urlsplit

from hub.config import LinkConfig, UpstreamConfig
from hub.findings import Finding
from hub.library_messages import mark
from hub.net.address import Address, is_loopback
from hub.net.failures import diagnose
from hub.net.tls import tls_context
from hub.rules.access.addon import Doors
from hub.rules.commands.spec import RuleConfig
from observe.collisions import check_collisions
from observe.duplicates import find_duplicates
from observe.turns.triggers import Triggers
from storage.translatable import msg

MIN_TOKEN_LENGTH = 12

_NONEBOT = ("/onebot/v11/", "/onebot/v11/ws", "/onebot/v11/ws/", "/onebot/v11/http", "/onebot/v11/http/")
_USUAL_PATHS = (*_NONEBOT, "/ws", "/ws/", "/onebot", "/OneBotv11")
_PATH_CURE = msg(
    "NoneBot: /onebot/v11/ws, or /onebot/v11/http for posts. Koishi: /onebot. Yunzai: /OneBotv11"
)


def check_config(
    upstreams: Sequence[UpstreamConfig],
    links: Sequence[LinkConfig],
    broadcast: bool = True,
    *,
    accounts: Mapping[str, str] | None = None,
    working: Collection[str] = (),
    triggers: Triggers | None = None,
    rules: Sequence[RuleConfig] = (),
    doors: Doors | None = None,
) -> Iterator[Finding]:
    """Yield the faults of the upstreams and links. It does no I/O.

    A running hub adds what it knows: each upstream's account by name, the links that are seen to work,
    the commands that bots answer, and `[access]` with the shared lists.
    """
    links = [link for link in links if link.enabled]
    known = {one.name: (accounts or {}).get(one.name) or one.self_id or "" for one in upstreams}
    yield from _check_tokens([*upstreams, *links])
    duplicates = list(find_duplicates(links, known, broadcast, doors.lists if doors else None))
    yield from duplicates
    # Advice on a link that should go would only lead away from removing it.
    links = [link for link in links if all(link.name != duplicate.subject for duplicate in duplicates)]
    for link in links:
        yield from _check_link(link, links, known[link.upstream or upstreams[0].name], link.name in working)
    if triggers is None:
        return
    yield from _check_answers({link.bot_name for link in links}, triggers)
    hearing = [link for link in links if broadcast and link.type != "http-api" and not link.probe_only]
    for name in known:
        own = [link for link in hearing if (link.upstream or upstreams[0].name) == name]
        yield from check_collisions(own, triggers, rules, known[name], doors)


def check_downloads(refused: Mapping[str, Sequence[str]]) -> Iterator[Finding]:
    """Yield warnings for hosts that got a fake IP. `refused` has them by the key that would admit them."""
    for key, hosts in refused.items():
        text = msg(
            "a proxy in fake-IP mode answers DNS, so nothing was fetched from {hosts}",
            hosts=", ".join(hosts[-5:]),
        )
        # Members choose these hosts, and one may lead into the local network.
        cure = msg(
            "Have the proxy give real addresses, or add to {key} only the hosts that you know", key=key
        )
        yield Finding("warning", "downloads", text, cure, code="fake_ip")


async def check_stopped(
    listeners: Sequence[tuple[str, Address]],
    targets: Sequence[tuple[str, Address]],
    ca_files: Mapping[str, str] | None = None,
) -> list[Finding]:
    """Return the findings of a stopped hub, by trying its ports.

    There is no WebSocket handshake, which would make a bot believe that its account is online.
    TLS is tried for the targets that are in `ca_files`, where an empty path means the system's certificates.
    """
    text = msg("not running, so only its config, ports and files were checked")
    findings = [Finding("warning", "hub", text, msg("Start it: onebot-hub run"), code="hub_stopped")]
    for name, address in listeners:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            socket.create_server(address.endpoint, family=family).close()
            findings.append(Finding("ok", name, msg("port {port} is free", port=address.port)))
        except OSError as error:
            text = msg(
                "cannot listen on {address}: {reason}",
                address=address,
                reason=mark(os.strerror(error.errno or 0)),
            )
            cure = msg("Stop the program that has the port, or choose another")
            findings.append(Finding("error", name, text, cure, code="port_taken"))
    for name, address in targets:
        try:
            tls = tls_context(str(address), ca_files[name]) if ca_files and name in ca_files else None
            async with asyncio.timeout(3):
                _, writer = await asyncio.open_connection(address.host, address.port, ssl=tls)
            writer.close()
            findings.append(Finding("ok", name, msg("something listens at {address}", address=address)))
        except OSError as error:
            failure = diagnose(error)
            text = msg("{place}: {problem}", place=address, problem=failure.cause)
            findings.append(Finding("error", name, text, failure.cure, code="unreachable"))
    return findings


def _check_tokens(endpoints: Sequence[UpstreamConfig | LinkConfig]) -> Iterator[Finding]:
    for endpoint in endpoints:
        if endpoint.type == "official":  # its webhook is checked by signatures
            continue
        is_exposed = endpoint.listens and not is_loopback(endpoint.address.host)
        if is_exposed and len(endpoint.token) < MIN_TOKEN_LENGTH:
            text = msg("other machines can reach it, and its token is short enough to guess")
            cure = msg("Use a random token of {count} characters or more", count=MIN_TOKEN_LENGTH)
            yield Finding("warning", endpoint.name, text, cure, code="short_token")


def _check_link(
    link: LinkConfig, links: Sequence[LinkConfig], account: str, works: bool
) -> Iterator[Finding]:
    path = urlsplit(link.url).path
    if not (link.listens or works) and path.lower().startswith("/onebot") and path not in _USUAL_PATHS:
        text = msg("the path {path} looks wrong", path=path)
        yield Finding("error", link.name, text, _PATH_CURE, code="wrong_path")
    if link.type == "http-post" and not any(
        other.type == "http-api" and other.bot_name == link.bot_name for other in links
    ):
        text = msg("no http-api link has the same `bot`, so turns cannot tie its actions to its events")
        cure = msg('Give its http-api link bot = "{bot}"', bot=link.bot_name)
        yield Finding("warning", link.name, text, cure, code="unpaired_http_link")
    if link.self_id not in (None, account) and link.delivery == "transparent":
        text = msg("it has a self_id, but its events keep the real account's id")
        if account:
            cure = msg('Set delivery = "replay"')
        else:
            cure = msg('Unless the two are the same, set delivery = "replay"')
        yield Finding("warning", link.name, text, cure, code="self_id_not_in_events")


def _check_answers(bots: set[str], triggers: Triggers) -> Iterator[Finding]:
    """Yield a warning for each bot that has stopped answering commands which it used to answer."""
    for bot in sorted(bots):
        own = [trigger for trigger in triggers if trigger.bot == bot and trigger.verdict != "removed"]
        dead = [trigger for trigger in own if trigger.hits >= 2 and trigger.misses_in_a_row]
        reliable = [t for t in dead if t.hits >= 0.8 * (t.seen - t.misses_in_a_row)]
        last_hit = max((trigger.last_hit for trigger in own), default=0)
        unanswered = [t for t in reliable if t.last_miss > last_hit or t.misses_in_a_row >= 3]
        if sum(trigger.misses_in_a_row for trigger in unanswered) >= 3:
            commands = " ".join(trigger.opening for trigger in unanswered[:5])
            last_answer = max(trigger.last_hit for trigger in unanswered)
            since = time.strftime("%m-%d %H:%M", time.localtime(last_answer))
            text = msg(
                "it has stopped answering {commands} (last answer {time})", commands=commands, time=since
            )
            cure = msg("See its log, then try `onebot-hub probe`")
            yield Finding("warning", bot, text, cure, code="bot_stopped_answering")
