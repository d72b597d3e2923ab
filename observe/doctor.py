"""Looks for the usual faults of a set-up, and names their cures."""

import asyncio
import os
import socket
import time
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from hub.config import LinkConfig, UpstreamConfig
from hub.net.address import Address, is_loopback
from hub.net.dialer import why_unreachable
from hub.onebot.codec import Json
from observe.findings import Finding
from observe.turns.triggers import Triggers

SILENT_FOR_S = 3600
SHORT_TOKEN = 12

_NONEBOT = ("/onebot/v11/", "/onebot/v11/ws", "/onebot/v11/ws/", "/onebot/v11/http", "/onebot/v11/http/")
_USUAL_PATHS = (*_NONEBOT, "/ws", "/ws/", "/onebot", "/OneBotv11")


def check_config(upstreams: Sequence[UpstreamConfig], links: Sequence[LinkConfig]) -> Iterator[Finding]:
    links = [link for link in links if link.enabled]
    for endpoint in (*upstreams, *links):
        assert isinstance(endpoint, UpstreamConfig | LinkConfig)
        if endpoint.type == "official":  # its webhook goes by signatures
            continue
        if endpoint.listens and not is_loopback(endpoint.address.host) and len(endpoint.token) < SHORT_TOKEN:
            text = "other machines can reach it, and its token is short enough to guess"
            yield Finding(
                "warning", endpoint.name, text, f"Use a random token of {SHORT_TOKEN} characters or more"
            )
    dialled: dict[tuple[object, ...], str] = {}
    for link in links:
        if link.type in ("ws-dial", "http-post"):
            path = _path_of(link)
            if path.lower().startswith("/onebot") and path not in _USUAL_PATHS:
                yield Finding("error", link.name, f"the path {path} looks wrong", _PATH_CURE)
            account = link.self_id or link.upstream or upstreams[0].name
            first = dialled.setdefault((link.address.endpoint, link.address.path, account), link.name)
            if first != link.name:
                text = f"duplicate id: {first} connects to the same bot as the same account"
                yield Finding("error", link.name, text, "Remove one of the two, or give it its own self_id")
        if link.type == "http-post" and not any(
            o.type == "http-api" and o.bot_name == link.bot_name for o in links
        ):
            text = "no http-api link has the same `bot`, so turns cannot tie its actions to its events"
            yield Finding("warning", link.name, text, f'Give both links bot = "{link.bot_name}"')
        if link.self_id and link.delivery == "transparent":
            text = "it has a self_id, but its events keep the real account's id"
            yield Finding("warning", link.name, text, 'Unless the two are the same, set delivery = "replay"')


_PATH_CURE = "NoneBot: /onebot/v11/ws, or /onebot/v11/http for posts. Koishi: /onebot. Yunzai: /OneBotv11"


def check_running(status: Json, refusals: list[Json], triggers: Triggers) -> Iterator[Finding]:
    """`refusals` are the recent `note.refused` lines of the raw ledger."""
    for peer in (*status["upstreams"], *status["links"]):
        refused = [
            note for note in refusals if note["link"] == peer["name"] and note["time"] >= peer["since"]
        ]
        yield _connection(peer, refused[-1]["text"] if refused else "")
    for upstream in status["upstreams"]:
        quiet_s = status["time"] - max(upstream["last_message"] or 0, upstream["since"])
        if upstream["qq_online"] is False:
            yield Finding("error", upstream["name"], "QQ is logged out", "Log in again in the implementation")
        elif upstream["state"] == "connected" and "ws-" in upstream["type"] and quiet_s > SILENT_FOR_S:
            text = f"the socket is up, but no message has come for {quiet_s / 3600:.1f} hours"
            yield Finding(
                "warning", upstream["name"], text, "Send it a message. If none shows, restart NapCat"
            )
    for link in status["links"]:
        if link["state"] == "connected" and link["queued"] > 100:
            text = f"it is connected but not reading: {link['queued']} events are queued"
            yield Finding("warning", link["name"], text, "A plugin is probably blocking it. See its log")
    yield from _check_answers({link["bot"] for link in status["links"]}, triggers)
    if problem := status["ledgers"]["problem"]:
        yield Finding(
            "error",
            "ledgers",
            f"nothing is being recorded: {problem}",
            "Free disk space, or mend permissions",
        )
    if problem := status["index"]["problem"]:
        text = f"queries miss the newest records: {problem}"
        yield Finding("error", "index", text, "Free disk space, or delete index.sqlite in the data folder")
    if problem := status["config_problem"]:
        yield Finding("error", "config", f"the saved file is not in use: {problem}", "Mend it and save again")


async def check_stopped(
    listeners: Sequence[tuple[str, Address]], targets: Sequence[tuple[str, Address]]
) -> list[Finding]:
    """Only opens TCP connections: a handshake would make a bot believe that its account is online."""
    findings = [
        Finding("warning", "hub", "not running, so only ports were tried", "Start it: onebot-hub run")
    ]
    for name, address in listeners:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            socket.create_server(address.endpoint, family=family).close()
            findings.append(Finding("ok", name, f"port {address.port} is free"))
        except OSError as error:
            text = f"cannot listen on {address}: {os.strerror(error.errno or 0)}"
            findings.append(
                Finding("error", name, text, "Stop the program that has the port, or choose another")
            )
    for name, address in targets:
        try:
            async with asyncio.timeout(3):
                _, writer = await asyncio.open_connection(address.host, address.port)
            writer.close()
            findings.append(Finding("ok", name, f"something listens at {address}"))
        except OSError as error:
            findings.append(Finding("error", name, f"{address}: {why_unreachable(error)}"))
    return findings


def _connection(peer: Json, refusal: str) -> Finding:
    name, state = peer["name"], peer["state"]
    if peer["type"] == "official" and state == "listening":
        cure = f"In the platform's console, give an https address that leads to {peer['url']}"
        return Finding("error", name, peer["problem"] or refusal or "no event has come yet", cure)
    if refusal and state != "connected":
        return Finding(
            "error", name, refusal, f"Enter {peer['url']} and this listener's token on the other side"
        )
    if peer["type"] == "http-api":
        return Finding("ok", name, f"listening on {peer['url']}")
    if state == "connected":
        return (
            Finding("warning", name, peer["problem"]) if peer["problem"] else Finding("ok", name, "connected")
        )
    if state == "waiting":
        return Finding("warning", name, "waits for upstream to tell the account", "Connect upstream first")
    if state == "listening":
        text = peer["problem"] or "nothing has connected yet"
        return Finding("error", name, text, f"Point it at {peer['url']}, and check that it is running")
    return Finding("error", name, peer["problem"] or f"still dialling {peer['url']}")


def _check_answers(bots: set[str], triggers: Triggers) -> Iterator[Finding]:
    for bot in sorted(bots):
        own = [trigger for trigger in triggers if trigger.bot == bot and trigger.verdict != "removed"]
        dead = [trigger for trigger in own if trigger.hits >= 2 and trigger.misses_in_a_row]
        reliable = [t for t in dead if t.hits >= 0.8 * (t.seen - t.misses_in_a_row)]
        last_hit = max((trigger.last_hit for trigger in own), default=0)
        unanswered = [t for t in reliable if t.last_miss > last_hit or t.misses_in_a_row >= 3]
        if sum(trigger.misses_in_a_row for trigger in unanswered) >= 3:
            commands = " ".join(trigger.opening for trigger in unanswered[:5])
            since = time.strftime(
                "%m-%d %H:%M", time.localtime(max(trigger.last_hit for trigger in unanswered))
            )
            text = f"it has stopped answering {commands} (last answer {since})"
            yield Finding("warning", bot, text, "See its log, then try `onebot-hub probe`")
    for opening, answering in triggers.collisions().items():
        if len(present := [bot for bot in answering if bot in bots]) > 1:
            text = f"{' and '.join(present)} both answer {opening}"
            yield Finding(
                "warning", "bots", text, f"Keep it from one of them, as with: filter = '-\"{opening}\"'"
            )


def _path_of(link: LinkConfig) -> str:
    return urlsplit(link.url).path
