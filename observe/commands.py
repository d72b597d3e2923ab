"""The commands that look at the hub from QQ. What they say is safe for everyone in a group to read."""

import contextlib
from collections.abc import Iterable

from hub.addons.in_relay import RelayAddon
from hub.addons.spec import Tables
from hub.commands.command import Command, Invocation
from hub.commands.registry import Commands
from hub.facts import LinkInfo
from hub.governing.operations import ALL_BOTS, BOT_SWITCH, BOTS_OFF, OFF_WORDS, ON_WORDS
from hub.onebot.classes import POSTS
from hub.onebot.codec import as_object
from hub.onebot.message import plain_text, quoted, to_cq
from hub.onebot.opening import folded
from hub.operations import OPERATOR, OperationError
from observe.health_labels import summary
from observe.operations.catalog import STATUS, TURNS
from observe.operations.results import HubStatus, ResponseItem, TurnItem
from observe.routes.spec import ROUTE, Route, RouteItem, RouteStep
from observe.routes.wording import fate_label, reasons_of
from observe.turns.labels import EVIDENCE_LABELS, SILENCE_LABELS, STATUS_LABELS
from storage.translatable import msg, msg_in

MAX_QUOTED_CHARS = 60
_SAID_BY_LABEL = ("filter", "presets")
"""The rules whose reason says no more than the label of the silence does."""


class HubCommands(RelayAddon[Tables]):
    def commands(self) -> Iterable[Command]:
        why = msg("the quoted or last message: who answered, and why not. With a text: who would get it")
        return (
            Command("status", ("状态",), "", msg("how the hub is doing"), self._status),
            Command("bots", (), "", msg("list the bots"), self._bots),
            Command(
                "bot",
                (),
                "on|off <bot>",
                msg("switch a bot on or off in this chat"),
                self._bot,
                shows_errors=True,
            ),
            Command("why", ("为什么",), "[text]", why, self._why),
        )

    async def _status(self, call: Invocation) -> str:
        status, bots = await self.ctx.call(STATUS, OPERATOR), _bots_of(call)
        hours, minutes = divmod(int(status["uptime_s"]) // 60, 60)
        is_recording = status["health"]["recording"]
        text = call.tr(
            "onebot-hub is up {hours} h {minutes} min\n{health}\nPreset: {preset}\n"
            "Bots online: {online}/{bots}\nRecording: {recording}",
            hours=hours,
            minutes=minutes,
            health=summary(status["health"]),
            preset=status["preset"],
            online=sum(_is_online(links, status) for links in bots.values()),
            bots=len(bots),
            recording=msg_in("recording", "on") if is_recording else msg_in("recording", "failing"),
        )
        added = [await status_line(call) for status_line in self.ctx.part(Commands).status_lines]
        return "\n".join([text, *filter(None, added)])

    async def _bots(self, call: Invocation) -> str:
        status, chat = await self.ctx.call(STATUS, OPERATOR), call.event.chat
        switches = await self.ctx.call(BOTS_OFF, call.caller, upstream=call.account.name)
        reaching = await self.ctx.bots_in(call.account.name, chat)
        off, lines = {item["bot"] for item in switches["items"]}, []
        chatter = await self.ctx.call(ROUTE, call.caller, text="…", upstream=call.account.name)
        barred = {
            item["bot"]: step["reason"]
            for item in chatter["items"]
            for step in item["steps"]
            if step["rule"] in ("access", "expiry")
        }
        for bot, links in _bots_of(call).items():
            is_online = _is_online(links, status)
            words: list[str] = [msg_in("bot", "online") if is_online else msg_in("bot", "offline")]
            if bot in off:
                words.append(SILENCE_LABELS["off"])
            elif bot in barred:
                words.append(barred[bot])
            elif bot not in reaching:
                words.append(SILENCE_LABELS["filtered"])
            lines.append(f"{bot}: {', '.join(map(call.translate, words))}")
        return "\n".join(lines) or call.tr("No bot is configured.")

    async def _bot(self, call: Invocation) -> str:
        words, bots = plain_text(call.arguments).split(), _bots_of(call)
        if (
            len(words) != 2
            or folded(words[0]) not in ON_WORDS + OFF_WORDS
            or words[1] not in (*bots, *ALL_BOTS)
        ):
            return call.tr(
                "Usage: {prefix}bot on|off <name>\nBots: {names}", prefix=call.prefix, names=", ".join(bots)
            )
        on, bot = folded(words[0]) in ON_WORDS, words[1]
        result = await self.ctx.call(BOT_SWITCH, call.caller, upstream=call.account.name, bot=bot, on=on)
        if bot not in bots:
            off = ", ".join(item["bot"] for item in result["items"])
            return (
                call.tr("Off in this chat: {bots}", bots=off)
                if off
                else call.tr("All bots are now on in this chat.")
            )
        if on:
            return call.tr("{bot} is now on in this chat.", bot=bot)
        return call.tr("{bot} is now off in this chat.", bot=bot)

    async def _why(self, call: Invocation) -> str:
        wanted = quoted(call.event.segments)
        if plain_text(call.arguments).strip() and not wanted:
            role = as_object(call.event.envelope.sender).get("role")
            asked = {"text": to_cq(call.arguments), "user": call.event.user, "upstream": call.account.name}
            asked["role"] = role if role in ("admin", "owner") else "member"
            return _describe_route(await self.ctx.call(ROUTE, call.caller, **asked), call)
        is_plain_id = wanted.lstrip("-").isdecimal()
        query = f"id:{wanted if is_plain_id else 0}" if wanted else "kind:message"
        page = await self.ctx.call(TURNS, call.caller, filter=query, before=call.record.seq, limit=20)
        turns = [
            turn for turn in page["items"] if wanted or all(one["bot"] != "hub" for one in turn["responses"])
        ]
        if not turns:
            return call.tr("This chat has no record of that message.")
        items: list[RouteItem] = []
        with contextlib.suppress(OperationError):  # no event prompted it, or the raw ledger has lost it
            items = (await self.ctx.call(ROUTE, call.caller, seq=turns[-1]["seq"]))["items"]
        return _describe_turn(turns[-1], items, call)


def _describe_route(route: Route, call: Invocation) -> str:
    lines = [
        _with_reasons(f"{item['link']}: {call.translate(fate_label(item))}", item["steps"], call)
        for item in route["items"]
    ]
    heading = call.tr("If you said: {text}", text=route["text"][:MAX_QUOTED_CHARS])
    return "\n".join([heading, *(lines or [call.tr("No bot is configured.")])])


def _with_reasons(line: str, steps: list[RouteStep], call: Invocation) -> str:
    return f"{line} ({call.translate(reasons_of(steps))})" if steps else line


def _describe_silence(bot: str, why: str, steps: list[RouteStep], call: Invocation) -> str:
    """Return why a bot did not answer. A rule's own reason takes the place of the general word for it."""
    if steps and steps[-1]["did"] == "withheld" and steps[-1]["rule"] not in _SAID_BY_LABEL:
        return f"{bot}: {call.translate(reasons_of(steps))}"
    told = [step for step in steps if step["rule"] not in _SAID_BY_LABEL]
    return _with_reasons(f"{bot}: {call.translate(SILENCE_LABELS[why])}", told, call)


def _describe_turn(turn: TurnItem, items: list[RouteItem], call: Invocation) -> str:
    # Of a bot's links, one that got the message comes last, and so counts.
    steps = {item["bot"]: item["steps"] for item in sorted(items, key=lambda item: item["gets"] is not None)}
    if turn["kind"] == "unprompted":
        heading = call.tr("No message prompted it:")
    else:
        heading = f"{turn['name'] or turn['user']}: {turn['text'][:MAX_QUOTED_CHARS]}"
    lines = [
        _with_reasons(_describe_response(response, call), steps.pop(response["bot"], []), call)
        for response in turn["responses"]
    ]
    lines += [_describe_silence(bot, why, steps.get(bot, []), call) for bot, why in turn["silent"].items()]
    return "\n".join([heading, *(lines or [call.tr("No bot got it.")])])


def _describe_response(response: ResponseItem, call: Invocation) -> str:
    is_ok = response["status"] == "ok"
    details = [f"{response['latency_ms']:.0f} ms", call.translate(EVIDENCE_LABELS[response["evidence"]])]
    if not is_ok:
        details.append(call.translate(STATUS_LABELS[response["status"]]))
    # An answer may have gone to another chat, and the details of other actions may name one.
    is_posted_here = is_ok and response["chat"] == call.event.chat and response["action"] in POSTS
    what = response["text"][:MAX_QUOTED_CHARS] if is_posted_here else response["action"]
    return f"{response['bot']}: {what} ({', '.join(details)})"


def _bots_of(call: Invocation) -> dict[str, list[LinkInfo]]:
    bots: dict[str, list[LinkInfo]] = {}
    for link in call.account.links:
        bots.setdefault(link.bot, []).append(link)
    return bots


def _is_online(links: list[LinkInfo], status: HubStatus) -> bool:
    with_events = {link.name for link in links if link.carries_events}
    return not with_events or any(row["up"] for row in status["links"] if row["name"] in with_events)
