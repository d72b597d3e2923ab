"""The commands that look at the hub from QQ. What they say is safe for everyone in a group to read."""

from hub.commands.registry import Command, Commands, Invocation
from hub.commands.switches import Switches
from hub.facts import LinkInfo
from hub.onebot.classes import POSTS
from hub.onebot.codec import Json
from hub.onebot.message import plain_text, quoted
from hub.operations import OPERATOR, Registry
from hub.relay.relay import Relay
from observe.health_words import summary
from observe.turns.model import EVIDENCE_WORDS, SILENCE_WORDS, STATUS_WORDS


class HubCommands:
    def __init__(self, operations: Registry, switches: Switches, relay: Relay) -> None:
        self._relay = relay
        self._operations, self._switches = operations, switches

    def register(self, commands: Commands) -> None:
        async def status(call: Invocation) -> str:
            lines = [await self._status(call), *(tell(call) for tell in commands.status_lines)]
            return "\n".join(filter(None, lines))

        commands.add(Command("status", ("状态",), "", ("hub 的运行状态", "how the hub is doing"), status))
        commands.add(Command("bots", (), "", ("列出各个 bot", "list the bots"), self._bots))
        switch = ("在本会话开关某个 bot", "switch a bot on or off in this chat")
        commands.add(Command("bot", (), "on|off <bot>", switch, self._bot))
        why = (
            "所引用的消息或上一条消息：谁答了，谁为什么没答",
            "the quoted or last message: who answered, and why not",
        )
        commands.add(Command("why", ("为什么",), "", why, self._why))

    async def _status(self, call: Invocation) -> str:
        status, bots = await self._operations.call("status", OPERATOR, {}), _bots_of(call)
        online, preset = sum(_is_online(links, status) for links in bots.values()), status["preset"]
        hours, minutes = divmod(int(status["uptime_s"]) // 60, 60)
        health = call.tr(*summary(status["health"]))
        recording = call.tr("正常", "on") if status["health"]["recording"] else call.tr("写入失败", "failing")
        return call.tr(
            f"onebot-hub 已运行 {hours} 小时 {minutes} 分\n{health}\n预设：{preset}\n"
            f"bot 在线：{online}/{len(bots)}\n记录：{recording}",
            f"onebot-hub is up {hours} h {minutes} min\n{health}\nPreset: {preset}\n"
            f"Bots online: {online}/{len(bots)}\nRecording: {recording}",
        )

    async def _bots(self, call: Invocation) -> str:
        status, lines = await self._operations.call("status", OPERATOR, {}), []
        for bot, links in _bots_of(call).items():
            words = [call.tr("在线", "online") if _is_online(links, status) else call.tr("离线", "offline")]
            if self._switches.is_off(self._relay.accounts[call.account.name], bot, call.event.chat):
                words.append(call.tr(*SILENCE_WORDS["off"]))
            elif all(link.filter and not link.filter.admits_chat(call.event.chat) for link in links):
                words.append(call.tr(*SILENCE_WORDS["filtered"]))
            lines.append(f"{bot}: {', '.join(words)}")
        return "\n".join(lines) or call.tr("没有配置任何 bot。", "No bot is configured.")

    async def _bot(self, call: Invocation) -> str:
        words, bots = plain_text(call.arguments).split(), _bots_of(call)
        on = (
            {"on": True, "开": True, "off": False, "关": False}.get(words[0].lower())
            if len(words) == 2
            else None
        )
        if on is None or words[1] not in bots:
            usage, names = f"{call.prefix}bot on|off", ", ".join(bots)
            return call.tr(f"用法：{usage} <名字>\n可选：{names}", f"Usage: {usage} <name>\nBots: {names}")
        bot = words[1]
        self._switches.set(self._relay.accounts[call.account.name], bot, call.event.chat, on)
        return call.tr(
            f"{bot} 已在本会话{'开启' if on else '关闭'}。",
            f"{bot} is now {'on' if on else 'off'} in this chat.",
        )

    async def _why(self, call: Invocation) -> str:
        wanted = quoted(call.event.segments)
        is_plain_id = wanted.lstrip("-").isdecimal()
        query = f"id:{wanted if is_plain_id else 0}" if wanted else "kind:message"
        page = await self._operations.call(
            "turns", call.caller, {"filter": query, "before": call.record.seq, "limit": 20}
        )
        turns = [
            turn for turn in page["items"] if wanted or all(one["bot"] != "hub" for one in turn["responses"])
        ]
        if not turns:
            return call.tr("本会话里没有这条消息的记录。", "This chat has no record of that message.")
        return _tell(turns[-1], call)


def _tell(turn: Json, call: Invocation) -> str:
    asked = f"{turn['name'] or turn['user']}: {turn['text'][:60]}"
    lines = [
        call.tr("没有消息引发它：", "No message prompted it:") if turn["kind"] == "unprompted" else asked
    ]
    for response in turn["responses"]:
        detail = [f"{response['latency_ms']:.0f} ms", call.tr(*EVIDENCE_WORDS[response["evidence"]])]
        if response["status"] != "ok":
            detail.append(call.tr(*STATUS_WORDS[response["status"]]))
        # An answer may have gone to another chat, and the details of other actions may name one.
        is_here = (
            response["chat"] == call.event.chat and response["action"] in POSTS and response["status"] == "ok"
        )
        what = response["text"][:60] if is_here else response["action"]
        lines.append(f"{response['bot']}: {what} ({', '.join(detail)})")
    lines += [f"{bot}: {call.tr(*SILENCE_WORDS[why])}" for bot, why in turn["silent"].items()]
    return "\n".join(lines if len(lines) > 1 else [*lines, call.tr("没有 bot 收到它。", "No bot got it.")])


def _bots_of(call: Invocation) -> dict[str, list[LinkInfo]]:
    bots: dict[str, list[LinkInfo]] = {}
    for link in call.account.links:
        bots.setdefault(link.bot, []).append(link)
    return bots


def _is_online(links: list[LinkInfo], status: Json) -> bool:
    with_events = {link.name for link in links if link.carries_events}
    return not with_events or any(row["up"] for row in status["links"] if row["name"] in with_events)
