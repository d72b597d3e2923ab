"""The commands that look at the hub from QQ. What they say is safe for everyone in a group to read."""

from collections.abc import Iterable

from hub.addons.in_relay import RelayAddon
from hub.addons.spec import Tables
from hub.commands.command import Command, Invocation
from hub.commands.registry import Commands
from hub.facts import LinkInfo
from hub.onebot.classes import POSTS
from hub.onebot.message import plain_text, quoted
from hub.operations import OPERATOR
from hub.rules.spec import BOT_SWITCH, BOTS_OFF
from observe.health_labels import summary
from observe.operations.catalog import STATUS, TURNS
from observe.operations.results import HubStatus, ResponseItem, TurnItem
from observe.turns.labels import EVIDENCE_LABELS, SILENCE_LABELS, STATUS_LABELS
from storage.translatable import msg, msg_in

MAX_QUOTED_CHARS = 60
_SWITCH_WORDS = {"on": True, "开": True, "off": False, "关": False}


class HubCommands(RelayAddon[Tables]):
    def commands(self) -> Iterable[Command]:
        why = msg("the quoted or last message: who answered, and why not")
        return (
            Command("status", ("状态",), "", msg("how the hub is doing"), self._status),
            Command("bots", (), "", msg("list the bots"), self._bots),
            Command("bot", (), "on|off <bot>", msg("switch a bot on or off in this chat"), self._bot),
            Command("why", ("为什么",), "", why, self._why),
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
        added = [status_line(call) for status_line in self.ctx.part(Commands).status_lines]
        return "\n".join([text, *filter(None, added)])

    async def _bots(self, call: Invocation) -> str:
        status, chat = await self.ctx.call(STATUS, OPERATOR), call.event.chat
        switches = await self.ctx.call(BOTS_OFF, call.caller, upstream=call.account.name)
        off, lines = {item["bot"] for item in switches["items"]}, []
        for bot, links in _bots_of(call).items():
            is_online = _is_online(links, status)
            words: list[str] = [msg_in("bot", "online") if is_online else msg_in("bot", "offline")]
            if bot in off:
                words.append(SILENCE_LABELS["off"])
            elif not any(link.admits_chat(chat) for link in links):
                words.append(SILENCE_LABELS["filtered"])
            lines.append(f"{bot}: {', '.join(map(call.translate, words))}")
        return "\n".join(lines) or call.tr("No bot is configured.")

    async def _bot(self, call: Invocation) -> str:
        words, bots = plain_text(call.arguments).split(), _bots_of(call)
        if len(words) != 2 or words[0].lower() not in _SWITCH_WORDS or words[1] not in bots:
            return call.tr(
                "Usage: {prefix}bot on|off <name>\nBots: {names}", prefix=call.prefix, names=", ".join(bots)
            )
        on, bot = _SWITCH_WORDS[words[0].lower()], words[1]
        await self.ctx.call(BOT_SWITCH, call.caller, upstream=call.account.name, bot=bot, on=on)
        if on:
            return call.tr("{bot} is now on in this chat.", bot=bot)
        return call.tr("{bot} is now off in this chat.", bot=bot)

    async def _why(self, call: Invocation) -> str:
        wanted = quoted(call.event.segments)
        is_plain_id = wanted.lstrip("-").isdecimal()
        query = f"id:{wanted if is_plain_id else 0}" if wanted else "kind:message"
        page = await self.ctx.call(TURNS, call.caller, filter=query, before=call.record.seq, limit=20)
        turns = [
            turn for turn in page["items"] if wanted or all(one["bot"] != "hub" for one in turn["responses"])
        ]
        if not turns:
            return call.tr("This chat has no record of that message.")
        return _describe_turn(turns[-1], call)


def _describe_turn(turn: TurnItem, call: Invocation) -> str:
    if turn["kind"] == "unprompted":
        heading = call.tr("No message prompted it:")
    else:
        heading = f"{turn['name'] or turn['user']}: {turn['text'][:MAX_QUOTED_CHARS]}"
    lines = [_describe_response(response, call) for response in turn["responses"]]
    lines += [f"{bot}: {call.translate(SILENCE_LABELS[why])}" for bot, why in turn["silent"].items()]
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
