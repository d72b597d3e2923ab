"""The chats in which a link with `only_filtered_chats` may act."""

from collections.abc import Iterator
from functools import lru_cache, partial

from hub.filters.kinds import is_part_of
from hub.filters.language import All, AnyOf, Filter, Term, signed_terms, terms, with_lists
from hub.filters.lists import Lists
from hub.filters.matching import EventFilter, evaluate, holds_for_chat, parse_link_filter
from storage.translatable import msg

_ANY_GROUP = "group:0"
"""Stands for the groups that no filter names."""
_MAX_CACHED_CHATS = 4096


class Confinement(EventFilter):
    """Admits the same events as the filter, and fewer chats.

    Where one side of an `or` names chats, a side that names none opens none. So `group:1 or kind:notice`
    is confined to group 1, although a notice can come from any group.
    """

    def __init__(self, source: str, lists: Lists | None = None) -> None:
        super().__init__(source, lists)
        self._lists = [one for term in terms(self._tree) for one in term.lists]
        self._is_open = lru_cache(_MAX_CACHED_CHATS)(
            lambda chat, *versions: _holds(self._tree, chat) is not False
        )

    def admits_chat(self, chat: str) -> bool:
        return self._is_open(chat, *[one.version for one in self._lists])


def confinement_warnings(source: str, lists: Lists | None = None) -> Iterator[str]:
    """Yield a warning if the link may act in all groups, or gets messages that it may not answer."""
    tree, confinement = with_lists(parse_link_filter(source), lists or Lists()), Confinement(source, lists)
    groups = [
        (chat, is_negated)
        for term, is_negated in signed_terms(tree)
        for chat in term.values
        if term.key == "chat" and chat.startswith("group:")
    ]
    list_signs = [is_negated for term, is_negated in signed_terms(tree) if _lists_groups(term)]
    if confinement.admits_chat(_ANY_GROUP):
        is_blacklist = all([*list_signs, *(is_negated for _, is_negated in groups)]) and (
            any(list_signs) or any(not confinement.admits_chat(chat) for chat, _ in groups)
        )
        if not is_blacklist:
            yield msg(
                "only_filtered_chats is set, but the bot may act in any group that the filter does "
                "not name. Limit it to its groups, as in group:20001,20002, or set "
                "only_filtered_chats = false"
            )
    elif evaluate(tree, _holds_for_a_message_in_any_group) is not False:
        yield msg(
            "the bot gets messages from groups that the filter does not name, and "
            "only_filtered_chats refuses its answers there. Name the chats, as in group:20001 or "
            "private:10001, or set only_filtered_chats = false"
        )


def _holds(tree: Filter, chat: str) -> bool | None:
    if isinstance(tree, Term) and tree.key == "kind" and len(tree.values) > 1:
        tree = AnyOf(tuple(Term("kind", (value,)) for value in tree.values))
    if isinstance(tree, Term) and _lists_groups(tree):
        return holds_for_chat(tree, chat) is True  # as `group:… or user:…`, where the users open no group
    if isinstance(tree, All):
        values = [_holds(part, chat) for part in tree.parts]
        return False if False in values else None if None in values else True
    if isinstance(tree, AnyOf):
        values = [_holds(part, chat) for part in tree.parts]
        naming = [value for part, value in zip(tree.parts, values, strict=True) if _names_chats(part, chat)]
        return True if True in values else None if None in (naming or values) else False
    return evaluate(tree, partial(holds_for_chat, chat=chat))


def _names_chats(tree: Filter, chat: str) -> bool:
    """Tell whether the filter asks for some chats. A person counts as the name of their private chat."""
    return any(
        term.key == "chat"
        or _lists_groups(term)
        or (term.key in ("user", "list") and chat.startswith("private:"))
        or (term.key == "kind" and any(map(_is_chat_type, term.values)))
        for term, is_negated in signed_terms(tree)
        if not is_negated
    )


def _lists_groups(term: Term) -> bool:
    """Tell whether it is a `list:` with more than just users. An empty list counts as one of groups."""
    has_only_users = any(one.users for one in term.lists) and not any(one.groups for one in term.lists)
    return term.key == "list" and not has_only_users


def _is_chat_type(kind: str) -> bool:
    return kind.removeprefix("message.") in ("group", "private")


def _holds_for_a_message_in_any_group(term: Term) -> bool | None:
    if term.key == "kind":
        return any(is_part_of(value, "message.group") for value in term.values)
    return holds_for_chat(term, _ANY_GROUP)
