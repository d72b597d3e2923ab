"""Makes the timeline's lines: what was said and done, as a person would read it."""

from collections import OrderedDict
from functools import partial
from typing import Any

from hub.action import Action
from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS, POSTS, QUICK_OPERATION, SECRET_REQUESTS, class_of
from hub.onebot.codec import dumps
from hub.onebot.events import Event
from hub.onebot.ids import as_id
from hub.onebot.message import mentioned, plain_text, segment, value_text
from hub.onebot.reading import Namer, read_notice, read_segments
from hub.onebot.requests import Request
from hub.records import EventRecord, Outcome, OutcomeRecord, TimelineEntry
from observe.history.layout import folded
from storage.ledger import FORMAT
from storage.secrets import SECRETS

LONGEST_TEXT = 20_000
MAX_LOOKUP_ENTRIES = 20_000
EMPTY_MESSAGE = "[空消息]"
"""NapCat reports what it cannot convert, red packets among them, as an empty message."""
_PLUMBING = ("access_token", "self_id", "_timeout", "group_id")


class Timeline:
    """Reads records into timeline lines, with the names and senders that it has seen so far."""

    def __init__(self) -> None:
        self._names: OrderedDict[tuple[str, str, str], str] = OrderedDict()
        self._senders: OrderedDict[tuple[str, str], str] = OrderedDict()
        self._unanswered_posts: dict[int, tuple[tuple[str, str, str], str]] = {}
        """By `seq`: the account, chat and words of a post, and the bot that sent it."""

    def event(self, record: EventRecord) -> TimelineEntry:
        event, account = record.event, record.account
        envelope, name = event.envelope, event.sender_name
        if name and event.is_message and self._names.get(key := (account, event.chat, event.user)) != name:
            _remember(self._names, key, name)
        entry = TimelineEntry(
            FORMAT, record.seq, record.time, account, event.kind, event.chat,
            "probe" if record.probe else "bot" if record.shown_for else "upstream", record.link, "",
            event.user, name, value_text(envelope.group_name), _id(envelope.message_id), probe=record.probe,
        )  # fmt: skip
        segments = event.segments
        # Most messages are one piece of text, which reads as it was typed.
        if len(segments) == 1 and segments[0]["type"] == "text" and (text := segments[0]["data"].get("text")):
            entry.text = typed = _tidy(value_text(text))
        else:
            self._read(event, entry)
            typed = _tidy(event.text)
        if typed != folded(entry.text):
            entry.typed = typed
        if record.recovered:
            entry.recovered, entry.sent_time = True, event.sent_time
        if event.is_own or record.shown_for:
            entry.bot = record.shown_for or self._sender_of(account, event)
        return entry

    def action(self, action: Action, account: str) -> TimelineEntry:
        request, origin = action.request, action.origin
        if request.verb in POSTS:
            words = plain_text(request.segments).strip()
            self._unanswered_posts[action.seq] = (account, action.chat, words), origin.bot
        kind = "action.quick" if request.verb == QUICK_OPERATION else f"action.{class_of(request.verb)}"
        named = mentioned(request.segments)
        text = _tidy(read_action(request, partial(self._name_of, account, action.chat, named)))
        role = "bot" if origin.is_bot else origin.bot
        return TimelineEntry(
            FORMAT, action.seq, action.time, account, kind, action.chat, role, origin.link, text,
            bot=origin.bot, action=request.verb, probe=action.probe, people=_others(named, account),
        )  # fmt: skip

    def outcome(self, record: OutcomeRecord) -> Outcome:
        action = record.action
        self._unanswered_posts.pop(action.seq, None)
        if message_id := as_id(record.message_id):
            _remember(self._senders, (record.account, message_id), action.origin.bot)
        took_ms = round((record.tick - action.tick) * 1000, 1)
        return Outcome(
            FORMAT, record.seq, record.time, "outcome", action.seq, record.status, took_ms,
            record.retcode, SECRETS.mask(record.reason), _id(record.message_id),
        )  # fmt: skip

    def forget(self, user: str) -> None:
        for key in [key for key in self._names if key[2] == user]:
            del self._names[key]

    def _read(self, event: Event, entry: TimelineEntry) -> None:
        """Put the event's text in its entry, and the people whom that shows."""
        named: list[str] = []
        name_of = partial(self._name_of, entry.account, event.chat, named)
        if event.is_message:
            entry.text = _tidy(read_segments(event.segments, name_of) or EMPTY_MESSAGE)
        else:
            entry.name, entry.text = name_of(event.user), _tidy(read_notice(event.kind, event.body, name_of))
        if people := named + mentioned(event.segments):
            entry.people = _others(people, event.user, entry.account)

    def _name_of(self, account: str, chat: str, named: list[str], user: str) -> str:
        named.append(user)
        return self._names.get((account, chat, user)) or ("本账号" if user == account else user)

    def _sender_of(self, account: str, event: Event) -> str:
        """Return the bot behind one of the account's own messages, or "" if it was typed on the phone."""
        if bot := self._senders.get((account, as_id(event.envelope.message_id))):
            return bot
        # The echo often overtakes the reply that would give its id.
        wanted = (account, event.chat, event.text.strip())
        return next((bot for post, bot in self._unanswered_posts.values() if post == wanted), "")


def read_action(request: Request, name_of: Namer = str) -> str:
    """Return an action as a person would read it: the message, or else its main parameters."""
    if request.verb in MESSAGE_SENDS | FORWARD_SENDS:
        return read_segments(request.segments, name_of)
    if request.verb.startswith("upload_") and "name" in request.params:
        return read_segments([segment("file", name=request.params["name"])])
    if request.verb in SECRET_REQUESTS or request.verb == QUICK_OPERATION:
        return ""
    shown = [(key, value) for key, value in request.params.items() if key not in _PLUMBING]
    return " ".join(f"{key[:40]}={_brief(value)}" for key, value in shown[:12])


def _tidy(text: str) -> str:
    """Mask secrets, then cut the text: the ledger writer would not recognise half a secret."""
    return SECRETS.mask(text)[:LONGEST_TEXT]


def _others(people: list[str], *but: str) -> list[str]:
    return [person for person in dict.fromkeys(people) if person not in ("", "all", *but)]


def _brief(value: Any) -> str:
    if isinstance(value, dict | list):
        return "{…}" if isinstance(value, dict) else "[…]"
    text = value if isinstance(value, str) else dumps(value).decode()
    return text if len(text) <= 200 else f"({len(text)} characters)"


def _id(value: Any) -> Any:
    return value if value and (type(value) is int or as_id(value)) else None


def _remember(memory: OrderedDict[Any, str], key: Any, value: str) -> None:
    memory[key] = value
    if len(memory) > MAX_LOOKUP_ENTRIES:
        memory.popitem(last=False)
