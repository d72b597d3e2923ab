"""Finds what a link's filter keeps out although its author may not expect it. These are only warnings."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from hub.filters.kinds import is_part_of
from hub.filters.language import (
    AnyOf,
    Filter,
    FilterError,
    Term,
    lists_named,
    parse_filter,
    rewritten,
    terms,
    with_lists,
)
from hub.filters.lists import Lists
from hub.filters.matching import can_occur_in, evaluate, holds_for_chat, parse_link_filter
from storage.translatable import join, msg

_ABOUT_THE_ACCOUNT = ("request.friend", "request.group.invite", "notice.bot_offline")
_CHAT_TYPES = {"group": msg("groups"), "private": msg("private chats")}
_NAMED_CHATS_TRIED = 20
_LONGEST_PRINTED = 1000


def missed_requests(source: str, lists: Lists) -> Iterator[str]:
    """Yield a warning if the filter keeps out the events about the account just by naming chats."""
    tree = with_lists(parse_link_filter(source), lists)
    if all(_is_lost_by_chat(tree, kind) for kind in _ABOUT_THE_ACCOUNT):
        whole = source.strip() if len(source) <= _LONGEST_PRINTED else msg("<the present filter>")
        operand = join("", ["(", whole, ")"]) if isinstance(tree, AnyOf) else whole
        yield msg(
            "it keeps out friend requests, invitations to other groups and bot_offline, which "
            "come from none of its chats. If this bot handles them, write: {whole} or "
            "kind:request.friend,request.group.invite,bot_offline. If not, say so by writing: "
            "{operand} -kind:request.friend",
            whole=whole,
            operand=operand,
        )


def closed_chats(source: str) -> Iterator[str]:
    """Yield a warning if `only_filtered_chats` refuses chats that 0.1.0 allowed with this filter."""
    tree = parse_link_filter(source)
    if not lists_named(tree) and (closed := _closed_chat_types(tree)):  # 0.1.0 had no lists
        cure = _with_closing_spelled_out(source) if len(source) <= _LONGEST_PRINTED else ""
        warning = msg(
            "with only_filtered_chats, this bot may no longer act in {chats} that the filter lets no event "
            "in from; 0.1.0 allowed it. To let it act anywhere, set only_filtered_chats = false",
            chats=closed[0] if len(closed) == 1 else msg("groups and private chats"),
        )
        if cure:
            warning = msg("{warning}. If it is meant, say so by writing: {cure}", warning=warning, cure=cure)
        yield warning


def _is_lost_by_chat(tree: Filter, kind: str) -> bool:
    """Tell whether an event of this kind is kept out just for being in none of the chats that are named."""

    def holds(in_named_chat: bool | None, term: Term) -> bool | None:
        if term.key == "kind":
            return any(is_part_of(value, kind) for value in term.values)
        if term.key == "list" and not any(one.users for one in term.lists):
            return in_named_chat
        return {"chat": in_named_chat, "text": False, "re": False}.get(term.key)

    outside, anywhere = (evaluate(tree, partial(holds, known)) for known in (False, None))
    return outside is False and anywhere is not False


def _closed_chat_types(tree: Filter) -> list[str]:
    def held_before(term: Term, chat: str) -> bool | None:
        if term.key == "kind" and any(one.removeprefix("message.") not in _CHAT_TYPES for one in term.values):
            return None
        return holds_for_chat(term, chat)

    named = (chat for term in terms(tree) if term.key == "chat" for chat in term.values)
    closed = {
        chat.partition(":")[0]
        for chat in ("group:0", "private:0", *islice(named, _NAMED_CHATS_TRIED))
        if evaluate(tree, partial(holds_for_chat, chat=chat)) is False
        and evaluate(tree, partial(held_before, chat=chat)) is not False
    }
    return [name for chat_type, name in _CHAT_TYPES.items() if chat_type in closed]


def _with_closing_spelled_out(source: str) -> str:
    """Return a filter for the same events that gets no such warning, or "" if none is found."""
    changes = []
    for term in terms(parse_link_filter(source)):
        if term.key == "kind":
            spelled = []
            for value in term.values:
                never_in = ",".join(one for one in _CHAT_TYPES if not can_occur_in(one, value))
                kind = f'kind:"{value}"' if term.is_quoted else f"kind:{value}"
                spelled.append(f"{kind} -kind:{never_in}" if never_in else kind)
            if any(" -kind:" in one for one in spelled):
                changes.append((term, f"({' or '.join(spelled)})"))
    cure = rewritten(source, changes)
    try:
        return "" if _closed_chat_types(parse_filter(cure)) else cure
    except FilterError:  # nested too deep by now
        return ""
