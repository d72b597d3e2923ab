"""Turns records of a whitelisted chat into lines, and tells which of them address the agent."""

import re

from agent.core.chat import Chat
from agent.core.chat_line import ChatLine, Speaker
from hub.onebot.codec import as_object
from hub.onebot.ids import as_id
from hub.onebot.message import mentioned, quoted
from hub.operations import Rank
from hub.records import EventRecord
from observe.ledgers.timeline import TimelineEntry
from observe.turns.model import Turn

LONGEST_GRACE_S = 15.0
RECALLS = ("notice.group_recall", "notice.friend_recall")

_RANKS = {"admin": Rank.ADMIN, "owner": Rank.OWNER}
_NOT_WORTH_TELLING = ("notice.notify.input_status", "notice.notify.profile_like")


def hear(chat: Chat, record: EventRecord, entry: TimelineEntry, turn: Turn | None) -> ChatLine | None:
    event = record.event
    line = ChatLine(record.seq, record.time, entry.text, as_id(entry.message_id) if event.is_message else "")
    line.tick = record.tick
    if not event.is_message:
        line.label = "notice"
        return None if event.kind.startswith(_NOT_WORTH_TELLING) else line
    if event.is_own or record.shown_for:
        line.label = "your account, typed by its owner"
        return None if entry.bot else line  # a bot's or the agent's own is known from its action
    role = as_object(event.envelope.sender).get("role") if chat.is_group else None
    role = role if role in ("admin", "owner") else "member"
    rank = Rank.SUPERUSER if event.user in chat.shared.settings.superusers else _RANKS.get(role, Rank.MEMBER)
    line.speaker = Speaker(event.user, entry.name or event.user, role, rank)
    line.segments = event.segments
    line.address, line.grace_s = _address(chat, record), _grace_s(chat, record, turn)
    return line


def _address(chat: Chat, record: EventRecord) -> str:
    segments = record.event.segments
    if not chat.is_group:
        return "private"
    if f"{chat.key}/{quoted(segments)}" in chat.shared.own_messages:
        return "quote"
    if chat.self_id in mentioned(segments):
        return "mention"
    words = (chat.persona[1].name, *chat.config.names, *chat.config.keywords)
    return "name" if any(_has_word(record.event.text, word) for word in words if word) else ""


def _has_word(text: str, word: str) -> bool:
    """A Latin name only as a whole word: "Ai" is not called by "said"."""
    edges = ["(?<![A-Za-z])" * word[0].isascii(), "(?![A-Za-z])" * word[-1].isascii()]
    return re.search(re.escape(word).join(edges), text, re.IGNORECASE) is not None


def _grace_s(chat: Chat, record: EventRecord, turn: Turn | None) -> float:
    links = chat.account.links
    takers = {
        links[name].bot
        for name, fate in record.fates.items()
        if fate in ("sent", "held") and name in links and links[name].state == "connected"
    }
    if not takers:
        return 0
    # A command that a bot is known to answer slowly is given the time that it usually takes.
    known = [
        trigger
        for bot, trigger in (turn.triggers if turn else {}).items()
        if bot in takers and trigger.is_live
    ]
    slowest = max((latency for trigger in known for latency in trigger.latencies), default=0)
    return max(chat.config.grace_ms / 1000, min(slowest * 1.2, LONGEST_GRACE_S))
