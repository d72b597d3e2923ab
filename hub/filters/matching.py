"""Applies a link's filter to events and to chats."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, reduce

from hub.filters import language
from hub.filters.kinds import IN_NO_CHAT, is_part_of, kinds_named
from hub.filters.language import (
    KEY_TABLE,
    All,
    AnyOf,
    Filter,
    FilterError,
    Not,
    Term,
    compile_regex,
    searched_form,
)
from hub.filters.lists import Lists
from hub.filters.regexes import Matches
from hub.onebot.events import Event
from hub.onebot.ids import as_id
from storage.translatable import msg

_ID_KEYS = ("chat", "user", "account")

Test = Callable[[Event], bool]
Sieve = Callable[[set[Event], Matches], set[Event]]


class EventFilter:
    def __init__(self, source: str, lists: Lists | None = None) -> None:
        """Raises FilterError. Without `lists`, every list is empty."""
        self._tree = language.with_lists(_with_ids_joined(parse_link_filter(source)), lists or Lists())
        self._test, self._sieve = _compiled(self._tree), _sieve_for(self._tree)
        self.regexes = frozenset(term.values[0] for term in language.terms(self._tree) if term.key == "re")

    def admits(self, event: Event) -> bool:
        if event.is_meta:  # `group:20001` is not meant to cost a bot its heartbeats
            return evaluate(self._tree, lambda term: _holds_for_meta(term, event)) is not False
        return self._test(event)

    def rejected(self, events: set[Event], matches: Matches) -> set[Event]:
        """Return those of many events that it does not admit. `matches` must cover its `regexes`."""
        return {
            one for one in events - self._sieve(events, matches) if not (one.is_meta and self.admits(one))
        }

    def admits_chat(self, chat: str) -> bool:
        """Whether any event from this chat could pass."""
        return evaluate(self._tree, lambda term: holds_for_chat(term, chat)) is not False


@lru_cache(maxsize=16)  # a reload reads each filter several times, and a long one takes a while
def parse_link_filter(source: str) -> Filter:
    """Return the tree of a link's filter, or raise FilterError."""
    tree = language.parse_filter(source, language.MAX_LINK_LENGTH)
    for term in language.terms(tree):
        if not KEY_TABLE[term.key].on_links:
            allowed = ", ".join(f"{name}:" for name, key in KEY_TABLE.items() if key.on_links)
            raise FilterError(
                msg("{key}: is for queries. A link's filter takes {allowed}", key=term.key, allowed=allowed)
            )
    return tree


def evaluate(tree: Filter, holds: Callable[[Term], bool | None]) -> bool | None:
    """Return whether the filter holds, or None if that cannot be told from what `holds` knows."""
    if isinstance(tree, Term):
        return holds(tree)
    if isinstance(tree, Not):
        inner = evaluate(tree.part, holds)
        return None if inner is None else not inner
    decisive = not isinstance(tree, All)
    result: bool | None = not decisive
    for part in tree.parts:
        value = evaluate(part, holds)
        if value is decisive:
            return decisive
        if value is None:
            result = None
    return result


def _with_ids_joined(tree: Filter) -> Filter:
    """Turn `group:1 or group:2` and `-group:1 -group:2` into one term, which is one look-up in a set."""
    if isinstance(tree, Term):
        return tree
    if isinstance(tree, Not):
        return Not(_with_ids_joined(tree.part))
    is_all = isinstance(tree, All)
    lists: dict[str, list[str]] = {}
    others = []
    for part in map(_with_ids_joined, tree.parts):
        term = (part.part if isinstance(part, Not) else None) if is_all else part
        if isinstance(term, Term) and term.key in _ID_KEYS:
            lists.setdefault(term.key, []).extend(term.values)
        else:
            others.append(part)
    joined = [Term(key, tuple(values)) for key, values in lists.items()]
    return type(tree)((*(map(Not, joined) if is_all else joined), *others))


def _sieve_for(tree: Filter) -> Sieve:
    """Return the filter as a function that picks from many events, which is quicker than testing each."""
    if isinstance(tree, Term):
        if tree.key == "re":
            return lambda events, matches: events & matches[tree.values[0]]
        test = _test_for(tree)
        return lambda events, _: set(filter(test, events))
    if isinstance(tree, Not):
        inner = _sieve_for(tree.part)
        return lambda events, matches: events - inner(events, matches)
    sieves = [_sieve_for(part) for part in tree.parts]
    if isinstance(tree, AnyOf):
        return lambda events, matches: set().union(*(sieve(events, matches) for sieve in sieves))
    return lambda events, matches: reduce(lambda left, sieve: sieve(left, matches), sieves, events)


def _compiled(tree: Filter) -> Test:
    """Return the filter as a function, so that no event pays for walking the tree."""
    if isinstance(tree, Term):
        return _test_for(tree)
    if isinstance(tree, Not):
        inner = _compiled(tree.part)
        return lambda event: not inner(event)
    tests, decisive = [_compiled(part) for part in tree.parts], not isinstance(tree, All)
    if len(tests) == 1:
        return tests[0]

    def combined(event: Event) -> bool:
        for test in tests:
            if test(event) is decisive:
                return decisive
        return not decisive

    return combined


def _test_for(term: Term) -> Test:
    """Return the function that tells whether the term holds for an event."""
    value, members = term.values[0], term.members
    match term.key:
        case "kind":
            is_named = lru_cache(maxsize=64)(lambda kind: any(is_part_of(one, kind) for one in members))
            return lambda event: is_named(event.kind)
        case "chat":
            return lambda event: event.chat in members
        case "user":
            return lambda event: event.user in members
        case "list":
            if len(term.lists) > 1:
                return _compiled(AnyOf(tuple(replace(term, lists=(one,)) for one in term.lists)))
            (shared,) = term.lists
            return lambda event: event.user in shared.users or shared.has_group(event.chat)
        case "account":
            return lambda event: as_id(event.envelope.self_id) in members
        case "text":
            return lambda event: value in event.text.casefold()
    regex = compile_regex(value)  # kept here, since a config can have more than the cache holds
    return lambda event: regex.search(searched_form(event.text)) is not None


def _holds_for_meta(term: Term, event: Event) -> bool | None:
    return any(is_part_of(value, event.kind) for value in term.values) if term.key == "kind" else None


def holds_for_chat(term: Term, chat: str) -> bool | None:
    """Tell whether the term holds for the events of a chat; None if that depends on the event."""
    kind, _, peer = chat.partition(":")
    if term.key == "chat":
        return chat in term.members
    if term.key == "user" and kind == "private":
        return peer in term.members
    if term.key == "list":
        if kind == "private":
            return any(peer in one.users for one in term.lists)
        if any(one.has_group(chat) for one in term.lists):
            return True
        return None if any(one.users for one in term.lists) else False
    if term.key == "kind":
        named = {value.removeprefix("message.") for value in term.values if can_occur_in(kind, value)}
        if named <= {"group", "private"}:
            return kind in named
    return None


def can_occur_in(chat_kind: str, value: str) -> bool:
    """Return whether such a chat has that kind of event. `kind:bot_offline` must not open every group."""
    elsewhere = {*IN_NO_CHAT, "request.friend"} if chat_kind == "group" else {*IN_NO_CHAT}
    known = kinds_named(value)
    return not chat_kind or not known or not known <= elsewhere
