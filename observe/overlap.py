"""Tells whether two links' filters let the same event through, by trying made-up events on both."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, product

from hub.filters.language import Term, terms, with_lists
from hub.filters.lists import Lists
from hub.filters.matching import EventFilter, parse_link_filter
from hub.onebot.codec import Json, dumps
from hub.onebot.events import Event
from hub.onebot.message import text_segment

_UNNAMED = "1"
"""A group or user that no filter names: QQ's numbers are longer."""
_MAX_TRIES = 500
_GROUPS_PER_LIST = 20


def both_admit(
    first: str, second: str, text: str = "", kind: str = "message", lists: Lists | None = None
) -> bool:
    """Return whether, in some chat and from some user, both filters admit a message with this `text`.

    With a `kind` such as `notice.notify.poke`, that event is tried in place of a message.
    """
    return _both_admit(first, second, text, kind, lists, lists.version if lists else 0)


@lru_cache(maxsize=4096)
def _both_admit(first: str, second: str, text: str, kind: str, lists: Lists | None, version: int) -> bool:
    return any(admitted_by_both(first, second, text, kind, lists=lists))


def admitted_by_both(
    first: str,
    second: str,
    text: str = "",
    kind: str = "message",
    account: str = "",
    lists: Lists | None = None,
    others: Iterable[str] = (),
) -> Iterator[Event]:
    """Yield the events by which `both_admit` would tell. With `account`, they are all that account's.

    The chats and users that the filters in `others` name are tried too.
    """
    named = [term for source in (first, second, *others) for term in _parsed(source, lists)[1]]
    events = islice(_events([*named, *_samples(named)], text, kind, account), _MAX_TRIES)
    one, other = _parsed(first, lists)[0], _parsed(second, lists)[0]
    return (event for event in events if one.admits(event) and other.admits(event))


def either(filters: Iterable[str]) -> str:
    """Return a filter that admits whatever one of `filters` does."""
    sources = list(dict.fromkeys(source.strip() for source in filters))
    if "" in sources:
        return ""
    return sources[0] if len(sources) == 1 else " or ".join(f"({source})" for source in sources)


@lru_cache(maxsize=64)
def _parsed(source: str, lists: Lists | None) -> tuple[EventFilter, list[Term]]:
    return EventFilter(source, lists), terms(with_lists(parse_link_filter(source), lists or Lists()))


def _samples(named: list[Term]) -> Iterator[Term]:
    """Yield a few entries of each list that is named. So a small overlap of two long lists can be missed."""
    for shared in dict.fromkeys(one for term in named for one in term.lists):
        yield from (Term("chat", (f"group:{group}",)) for group in islice(shared.groups, _GROUPS_PER_LIST))
        yield from (Term("user", (user,)) for user in islice(shared.users, 1))


def _events(named: list[Term], text: str, kind: str, known_account: str) -> Iterator[Event]:
    """Yield an event for each combination of account, user and group that the terms tell apart."""
    chats = _representatives(named, "chat")
    groups = [chat.removeprefix("group:") for chat in chats if chat.startswith("group:")]
    users = [chat.removeprefix("private:") for chat in chats if chat.startswith("private:")]
    users += _representatives(named, "user")
    accounts = [known_account] if known_account else [*_representatives(named, "account"), "2"]
    post_type, _, detail = kind.partition(".")
    for account, user, group in product(accounts, [_UNNAMED, *users], [_UNNAMED, "", *groups]):
        body: Json = {"post_type": post_type, "self_id": account, "user_id": user, "group_id": group}
        if kind == "message":
            body |= {"message_type": "group" if group else "private", "message": [text_segment(text)]}
        else:
            body[f"{post_type}_type"], _, body["sub_type"] = detail.partition(".")
        yield Event(dumps(body))


def _representatives(named: list[Term], key: str) -> list[str]:
    """Return one value of `key` for each set of values that stand in the same terms, and so match alike."""
    places: dict[str, list[int]] = {}
    for place, term in enumerate(named):
        for value in term.values if term.key == key else ():
            places.setdefault(value, []).append(place)
    return list({(value.startswith("group:"), *found): value for value, found in places.items()}.values())
