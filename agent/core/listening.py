"""Turns the records of whitelisted chats into lines, and tells which of them address the agent."""

import re
from weakref import WeakValueDictionary

from agent.core.abilities import Abilities
from agent.core.chat import AGENT, Chat
from agent.core.chat_line import ChatLine, Speaker
from agent.core.dispatcher import Dispatcher
from agent.core.whitelist import Whitelist
from hub.addons.context import Context
from hub.onebot.classes import POSTS
from hub.onebot.codec import as_object
from hub.onebot.events import RECALLS
from hub.onebot.ids import as_id
from hub.onebot.message import mentioned, quoted
from hub.operations import Rank
from hub.records import EventRecord, OutcomeRecord, Record, TimelineEntry
from observe.ledgers.timeline import read_action
from storage.background import report_crash

LONGEST_GRACE_S = 15.0

_RANKS = {"admin": Rank.ADMIN, "owner": Rank.OWNER}
_NOT_WORTH_TELLING = ("notice.notify.input_status", "notice.notify.profile_like")


class Listener:
    """Follows the stream of records for the agent."""

    def __init__(self, ctx: Context, chats: Whitelist, dispatcher: Dispatcher, abilities: Abilities) -> None:
        self._ctx, self._chats, self._dispatcher, self._abilities = ctx, chats, dispatcher, abilities
        self._offered: WeakValueDictionary[int, ChatLine] = WeakValueDictionary()
        """By `seq`, the lines that a bot's answer could still take from the agent."""

    def take(self, records: list[Record]) -> None:
        """Offer the records' lines to their chats, and start the runs that are due then."""
        touched: dict[Chat, None] = {}
        for record in records:
            try:
                if chat := self._take_record(record):
                    touched[chat] = None
            except Exception as error:  # the rest of the batch still counts
                report_crash("the agent's reading of a record", error)
        for record in records:
            if record.answered:
                self._mark_answered(record.answered)
        for chat in touched:
            self._dispatcher.advance(chat)

    def _take_record(self, record: Record) -> Chat | None:
        """Take one record. Return its chat if it is an event of a whitelisted one."""
        if isinstance(record, EventRecord):
            entry = record.entry
            if entry is None or entry.probe or not self._chats.may_hold(entry.chat):
                return None
            if chat := self._chats.get(record.account, record.event.chat):
                self._take_event(chat, record, entry)
                return chat
        elif isinstance(record, OutcomeRecord) and self._chats.may_hold(record.action.chat):
            self._take_post(record)
        return None

    def _mark_answered(self, answered: dict[int, list[str]]) -> None:
        for seq, bots in answered.items():
            if line := self._offered.get(seq):
                line.is_answered = any(bot != AGENT for bot in bots)

    def _take_event(self, chat: Chat, record: EventRecord, entry: TimelineEntry) -> None:
        if record.event.kind in RECALLS:
            chat.take_back(as_id(entry.message_id))
        if record.barred:  # it is not even context
            if (barred := _line_of(chat, record, entry)) and barred.speaker:
                self._dispatcher.note(chat, [barred], record.barred)
            return
        self._abilities.observe(chat, record)
        line = _line_of(chat, record, entry)
        if line is None:
            return
        if line.speaker is None:
            chat.context.append(line)
        elif reason := self._reason_to_ignore(chat, record):
            self._dispatcher.skip(chat, [(line, reason)])
        else:
            line.grace_s = self._grace_s(chat, record)
            self._offered[line.seq] = line
            self._dispatcher.offer(chat, line)

    def _take_post(self, record: OutcomeRecord) -> None:
        """Keep what another bot has posted as context."""
        action = record.action
        is_own = action.origin.link == AGENT and not action.origin.is_bot
        is_posted = record.status == "ok" and action.request.verb in POSTS and not action.probe
        if is_posted and not is_own and (chat := self._chats.get(record.account, action.chat)):
            text, label = read_action(action.request), f"bot {action.origin.bot}"
            chat.context.append(
                ChatLine(action.seq, action.time, text, as_id(record.message_id), label=label)
            )

    def _reason_to_ignore(self, chat: Chat, record: EventRecord) -> str:
        user = record.event.user
        if record.recovered:
            return "recovered"
        if record.is_command:
            return "command"
        if user in chat.config.ignore_users or any(user == one.self_id for one in self._ctx.accounts()):
            return "ignored_user"
        return "" if self._ctx.may_post else "shadow"

    def _grace_s(self, chat: Chat, record: EventRecord) -> float:
        """Return how long the bots that got this message have to answer it first."""
        connected = [link for link in chat.account.links if link.state == "connected"]
        takers = {link.bot for link in connected if record.fates.get(link.name) in ("sent", "held")}
        if not takers:
            return 0
        # A command that a bot is known to answer slowly is given the time that it usually takes.
        slowest = max((record.answer_times_s or {}).get(bot, 0) for bot in takers)
        return max(chat.config.grace_ms / 1000, min(slowest * 1.2, LONGEST_GRACE_S))


def _line_of(chat: Chat, record: EventRecord, entry: TimelineEntry) -> ChatLine | None:
    """Return the event as a line, or None if the model need not be told of it."""
    event = record.event
    message_id = as_id(entry.message_id) if event.is_message else ""
    line = ChatLine(record.seq, entry.sent_time or record.time, entry.text, message_id)
    line.tick = record.tick
    if not event.is_message:
        line.label = "notice"
        return None if event.kind.startswith(_NOT_WORTH_TELLING) else line
    if event.is_own or record.shown_for:
        line.label = "your account, typed by its owner"
        return None if entry.bot else line  # a bot's or the agent's own is known from its action
    role = as_object(event.envelope.sender).get("role") if chat.is_group else None
    role = role if role in ("admin", "owner") else "member"
    rank = Rank.SUPERUSER if event.user in chat.superusers else _RANKS.get(role, Rank.MEMBER)
    line.speaker = Speaker(event.user, entry.name or event.user, role, rank)
    line.segments, line.address = event.segments, _address(chat, record)
    return line


def _address(chat: Chat, record: EventRecord) -> str:
    segments = record.event.segments
    if not chat.is_group:
        return "private"
    if chat.is_own(quoted(segments)):
        return "quote"
    if chat.self_id in mentioned(segments):
        return "mention"
    words = (chat.persona[1].name, *chat.config.names, *chat.config.keywords)
    return "name" if any(_has_word(record.event.text, word) for word in words if word) else ""


def _has_word(text: str, word: str) -> bool:
    """Return whether the text has the word. A Latin one counts only whole: "said" does not call "Ai"."""
    before = "(?<![A-Za-z])" if word[0].isascii() else ""
    after = "(?![A-Za-z])" if word[-1].isascii() else ""
    return re.search(before + re.escape(word) + after, text, re.IGNORECASE) is not None
