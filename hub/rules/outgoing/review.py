"""Decides what the outgoing rules make of one action. There is no I/O here, and nothing is counted."""

import html
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, product
from typing import Any

from hub.filters.matching import EventFilter
from hub.onebot.codec import Json, MalformedError, dumps, loads
from hub.onebot.contents import edit_labels, edit_messages
from hub.onebot.events import Event
from hub.onebot.ids import chat_params, wire_id
from hub.onebot.message import Segment, plain_text, text_segment
from hub.onebot.replies import ActionError, Retcode
from hub.rules.commands.matching import Prefixes
from hub.rules.outgoing.spec import LONGEST_TEXT, OutgoingConfig
from hub.rules.outgoing.words import Substitution, Words, fold
from storage.encoding import well_formed
from storage.translatable import msg

MAX_REPLACEMENTS = 5000
_CARDS = frozenset({"json", "xml", "keyboard", "miniapp"})
"""These are signed or structured, so they are searched but never rewritten."""
_NAMED_WORDS = 5
_OPENING_LENGTH = 1000
_LOOSE_SIGN = re.compile(r"\A(?:[#井]+|/)\s*")


@dataclass(frozen=True)
class Post:
    """An action, with all that the tables' scopes ask about it."""

    verb: str
    params: Json
    account: str
    bot: str
    chats: Sequence[str]

    def as_event(self, text: str) -> Event:
        """Return a text as the account's own message in the post's chat, for filters and rules to read."""
        chat, account = next(iter(self.chats), ""), wire_id(self.account)
        place = chat_params(chat) if chat else {}
        body = {"post_type": "message", "self_id": account, "message": [text_segment(text)], **place}
        return Event(dumps(body | {"user_id": account, "target_id": place.get("user_id")}))


class Table:
    """One `[[outgoing]]`, ready for use."""

    def __init__(self, number: int, config: OutgoingConfig, filter_of: Callable[[str], EventFilter]) -> None:
        self.number, self.config = number, config
        self.source = f"outgoing[{number}]" + (f" ({config.name})" if config.name else "")
        self.narrowness = bool(config.bots), bool(config.chats), bool(config.accounts)
        self._chats = frozenset(config.chats)
        self.blocked, self.replaced = Words(config.block), Words(config.replace)
        self.filter = filter_of(config.block_if) if config.block_if.strip() else None
        self.substitutions = [Substitution(*pair) for pair in config.replace_regex.items()]
        self.prefixes = Prefixes(filter(None, map(fold, config.guard_prefixes)))

    def fits(self, post: Post) -> bool:
        config = self.config
        return (
            (not config.bots or post.bot in config.bots)
            and (not config.accounts or post.account in config.accounts)
            and (not self._chats or not self._chats.isdisjoint(post.chats))
        )


@dataclass
class Review:
    params: Json
    reasons: list[tuple[Table, str]] = field(default_factory=list)
    """What each table did. If the action is blocked, only that is here."""
    is_blocked: bool = False


def review(post: Post, tables: Sequence[Table], is_command: Callable[[Post, str], bool]) -> Review:
    """Return what becomes of the post. `tables` go from wide to narrow. Raises ActionError."""
    tables, result = [table for table in tables if table.fits(post)], Review(post.params)
    if not tables:
        return result
    if blocked := _blocked(post, post.params, tables):
        return blocked
    for index, table in enumerate(tables):
        _replace(post.verb, result, table, tables[index + 1 :])
    if result.reasons:
        if result.params.get("message") in ("", []):
            return Review(post.params, [(result.reasons[-1][0], msg("nothing is left of the message"))], True)
        if blocked := _blocked(post, result.params, tables):  # taking a word out can put another together
            return blocked
    if guards := [table for table in reversed(tables) if table.config.guard or table.prefixes]:
        _guard(post, result, guards, is_command)
    return result


def _blocked(post: Post, params: Json, tables: Sequence[Table]) -> Review | None:
    texts, cards = _texts_of(post.verb, params)
    if sum(map(len, texts + cards)) > LONGEST_TEXT:
        reason = f"the outgoing rules read {LONGEST_TEXT} characters of text at most"
        raise ActionError(Retcode.TOO_LARGE, reason)
    for table in tables:
        if table.config.block and (word := table.blocked.find("\n".join(texts + cards))):
            return Review(params, [(table, msg("it has the word {word!r}", word=word))], True)
        if table.filter and any(table.filter.admits(post.as_event(text)) for text in texts):
            return Review(params, [(table, msg("block_if admits it"))], True)
    return None


def _texts_of(verb: str, params: Json) -> tuple[list[str], list[str]]:
    """Return the text of each message and label of an action, and apart from those its cards' strings."""
    texts: list[str] = []
    cards: list[str] = []

    def read_message(segments: list[Segment], is_inner: bool) -> list[Segment]:
        texts.append(plain_text(segments))
        cards.extend(
            text for item in segments if item["type"] in _CARDS for text in _strings_in(item["data"])
        )
        return segments

    def read_label(text: str) -> str:
        texts.append(text)
        return text

    edit_labels(verb, edit_messages(verb, params, read_message), read_label)
    return list(dict.fromkeys(filter(None, texts))), cards


def _strings_in(card: Json) -> Iterator[str]:
    """Yield a card's strings. Its JSON or XML may spell Chinese with escapes, so those are decoded."""
    waiting: list[Any] = [card]
    while waiting:
        value = waiting.pop()
        if type(value) is dict or type(value) is list:
            waiting += value.values() if type(value) is dict else value
        elif type(value) is str:
            try:
                waiting.append(loads(well_formed(value).encode()) if value.lstrip()[:1] == "{" else None)
            except MalformedError:
                waiting.append(None)
            if waiting[-1] is None:
                yield html.unescape(value)


def _replace(verb: str, result: Review, table: Table, narrower: Sequence[Table]) -> None:
    if not (table.config.replace or table.substitutions):
        return
    spared, used = ChainMap(*(other.replaced.written for other in narrower)), list[str]()

    def seen(word: str) -> None:
        used.append(word)
        if len(used) > MAX_REPLACEMENTS:
            reason = f"{table.source} would have to make over {MAX_REPLACEMENTS} replacements"
            raise ActionError(Retcode.TOO_LARGE, reason)

    def edit_text(text: str) -> str:
        text = table.replaced.replace(text, table.config.replace, spared, seen)
        for substitution in table.substitutions:
            text = substitution.apply(text, seen)
        return text

    def edit_message(segments: list[Segment], is_inner: bool) -> list[Segment]:
        edited: list[Segment] = []
        for is_text, items in groupby(segments, lambda item: item["type"] == "text"):
            run = list(items)  # a word can be spread over the segments of a run
            if is_text and (text := edit_text(before := plain_text(run))) != before:
                run = [text_segment(text)] if text else []
            edited += run
        return edited

    params = edit_labels(verb, edit_messages(verb, result.params, edit_message), edit_text)
    if params is not result.params:
        words = ", ".join(map(repr, list(dict.fromkeys(used))[:_NAMED_WORDS]))
        result.params = params
        result.reasons.append((table, msg("replaced {words}", words=words)))


def _readings(text: str) -> list[str]:
    """Return each way that a bot may read a text's start. Yunzai reads `## 重启` as `#重启`."""
    folded = fold(text).lstrip()[:_OPENING_LENGTH]
    readings = text.lstrip()[:_OPENING_LENGTH], folded, _LOOSE_SIGN.sub("#", folded)
    return list(dict.fromkeys(filter(None, readings)))


def _guard(post: Post, result: Review, guards: list[Table], is_command: Callable[[Post, str], bool]) -> None:
    def mark(segments: list[Segment], is_inner: bool) -> list[Segment]:
        # Some frameworks join all the text, so neither a picture nor a mention in front is any protection.
        readings = [] if is_inner else _readings(plain_text(segments))
        for table, text in product(guards, readings):
            if table.prefixes.find(text) or (table.config.guard and is_command(post, text)):
                at = next(index for index, item in enumerate(segments) if plain_text([item]).strip())
                marked = text_segment(table.config.guard_mark + plain_text([segments[at]]))
                result.reasons.append((table, msg("marked it, since it opens like a command")))
                return [*segments[:at], marked, *segments[at + 1 :]]
        return segments

    result.params = edit_messages(post.verb, result.params, mark)
