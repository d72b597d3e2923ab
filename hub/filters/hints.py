"""Finds filters that parse but cannot be meant, and says how to write them.

A hint is an error where a filter is typed or saved, and a warning in a config file, which must still load.
A value in quotes is always taken as it is.
"""

import difflib
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal

from hub.filters.cautions import closed_chats, missed_requests
from hub.filters.kinds import EVENT_KINDS, KINDS, kinds_named
from hub.filters.language import KEYS, All, AnyOf, Filter, FilterError, Not, Term, signed_terms
from hub.filters.lists import Lists
from hub.filters.matching import parse_link_filter
from hub.onebot.classes import CLASS_OF, verb_of
from storage.translatable import msg, text_of

Place = Literal["link", "history", "status"]

_ID = r"\d{5,12}"
_IDS = re.compile(rf"[\[【#@+,;、]*{_ID}([,;、/]+{_ID})*[\]】,;、]*")
_ALMOST_KEYED = re.compile(
    r"\+?(?P<sign>[-!]?)(?P<key>[a-z_]+|[\u4e00-\u9fff]+)(?P<joint>:|==?|!=|)(?P<value>.+)"
)
_DENIAL = re.compile(r"(dis|un|no[nt]?)[_-]?", re.IGNORECASE)
"""`disconnected` is spelled much like `connected`, and means the opposite."""
_OTHER_NAMES = {
    "group": "group_id groups 群 群号 群聊 群组",
    "private": "私聊",
    "user": "user_id users qq 用户",
    "list": "lists 名单",
    "account": "self_id 账号",
    "kind": "post_type message_type notice_type 类型",
    "id": "message_id",
}
_KEY_OF = {key: key for key in KEYS} | {
    name: key for key, names in _OTHER_NAMES.items() for name in names.split()
}
_FAMILIES_THAT_GROW = ("notice", "request", "meta", "note", "official", "interaction")
_KIND_PARTS = sorted({part for kind in KINDS for part in kind.split(".")})
_ONE_EACH = ("chat", "user", "account", "link")
"""No record has two of these. A turn can have several bots, actions and statuses."""
_LONGEST_QUOTE = 80
_MOST_HINTS = 5


def link_filter_warnings(text: str, is_confined: bool = False, lists: Lists | None = None) -> list[str]:
    """Return what to tell the operator about a valid filter. `is_confined` is its `only_filtered_chats`."""
    mistakes = link_filter_mistakes(text)
    if is_confined:  # such a link is meant to miss what is outside its chats
        return [*mistakes, *closed_chats(text)]
    return mistakes or list(missed_requests(text, lists or Lists()))


def link_filter_mistakes(text: str) -> list[str]:
    """Return the first few reasons why a link's filter cannot be meant."""
    try:
        tree = parse_link_filter(text)
    except FilterError as error:
        return [text_of(error)]
    found: list[str] = []
    for hint in _hints(tree, "link", ()):
        if hint not in found:
            found.append(hint)
        if len(found) == _MOST_HINTS:
            break
    return found


def refuse_mistakes(tree: Filter, place: Place, statuses: Collection[str]) -> None:
    """Raise FilterError for a filter's first mistake. `statuses` are the values that `status:` has there."""
    if hint := next(_hints(tree, place, statuses), None):
        raise FilterError(hint)


def _hints(tree: Filter, place: Place, statuses: Collection[str]) -> Iterator[str]:
    after_minus = set(_starts_after_minus(tree))
    for term, is_negated in signed_terms(tree):
        sign = "-" if term.start in after_minus else ""
        if term.is_bare:
            yield from _word_hints(term.source, sign, place)
        elif term.is_quoted:
            continue
        elif term.key == "kind":
            yield from _kind_hints(term, is_for_events=place == "link" and not is_negated)
        elif term.key == "status":
            yield from _status_hints(term, sign, statuses)
        elif term.key == "action":
            yield from _action_hints(term)
    yield from _clashes(tree)


def _starts_after_minus(tree: Filter) -> Iterator[int]:
    """Yield where the terms start that are negated alone, and not as part of a bracket."""
    if isinstance(tree, Not):
        yield from [tree.part.start] if isinstance(tree.part, Term) else _starts_after_minus(tree.part)
    elif not isinstance(tree, Term):
        for part in tree.parts:
            yield from _starts_after_minus(part)


def _word_hints(word: str, sign: str, place: Place) -> Iterator[str]:
    """Yield a hint for a bare word that looks like something other than text."""
    narrow = unicodedata.normalize("NFKC", word).lower()
    narrow = re.sub("^[–—−]+", "-", narrow)
    meant = []
    if _IDS.fullmatch(narrow.lstrip("-!")):
        numbers = ",".join(re.findall(_ID, narrow))
        keys = ("account",) if place == "status" else ("group", "user")
        meant = [f"{'-' if narrow[0] in '-!' else sign}{key}:{numbers}" for key in keys]
    elif (keyed := _ALMOST_KEYED.fullmatch(narrow)) and keyed["key"] in _KEY_OF:
        is_term = re.fullmatch(r"[0-9a-z_.,:-]+", keyed["value"]) if keyed["joint"] else None
        # The timeline shows an action's parameters in this form.
        is_parameter = place == "history" and narrow.startswith(("user_id=", "message_id="))
        if _KEY_OF[keyed["key"]] == "list" and not keyed["joint"]:
            return
        if (is_term or _IDS.fullmatch(keyed["value"])) and not is_parameter:
            minus = "-" if keyed["sign"] or keyed["joint"] == "!=" else sign
            meant = [f"{minus}{_KEY_OF[keyed['key']]}:{keyed['value']}"]
    elif re.match(r"\^[/#]", word):
        meant = [f'{sign}re:"{word}"']
    if meant:
        first, *other = map(_short, meant)
        yield msg(
            "{wrong} is read as text. Write {meant}; to search for it, write {literal}",
            wrong=_short(sign + word),
            meant=msg("{one} or {other}", one=first, other=other[0]) if other else first,
            literal=_short(f"{sign}text:{word}"),
        )
    elif place == "link" and word.startswith("@"):
        yield msg(
            'a link cannot be filtered by mentions such as {word}. For typed text, write {sign}"{word}"',
            word=word,
            sign=sign,
        )


def _kind_hints(term: Term, is_for_events: bool) -> Iterator[str]:
    for value in term.values:
        if known := kinds_named(value):
            if is_for_events and known.isdisjoint(EVENT_KINDS):
                yield msg(
                    "kind:{value} is for queries. A link gets kind:message,notice,request,meta",
                    value=value,
                )
            continue
        nearest = _nearest_kind(value)
        # Implementations make up kinds, with names such as notice.group_schedule_changed.
        is_plausible = value.partition(".")[0] in _FAMILIES_THAT_GROW or "_" in value
        if nearest or not (is_plausible and re.fullmatch(r"\w+(\.\w+)*", value, re.ASCII)):
            usual = ["message", "message_sent", "private", "group", "notice", "request", "meta"]
            yield _unknown(term, value, nearest, usual)


def _nearest_kind(value: str) -> str:
    parts = [_nearest(part, _KIND_PARTS, 0.8) or part for part in re.findall(r"\w+", value)]
    if parts and kinds_named(respelled := ".".join(parts)):
        return respelled
    for kind in KINDS:
        # Parts in the wrong order or with one left out, or a message's sub_type, which its kind lacks.
        known = set(kind.split("."))
        if parts and (set(parts) <= known or (kind.startswith("message") and known <= set(parts))):
            return kind
    return ""


def _status_hints(term: Term, sign: str, statuses: Collection[str]) -> Iterator[str]:
    for value in term.values:
        if value in statuses:
            continue
        nearest, denial = _nearest(value, statuses, 0.75), _DENIAL.match(value)
        if not denial or _DENIAL.match(nearest):
            yield _unknown(term, value, nearest, statuses)
        elif len(term.values) == 1 and (opposite := _nearest(value[denial.end() :], statuses, 0.75)):
            wrong, meant = _short(f"{sign}status:{value}"), f"{'' if sign else '-'}status:{opposite}"
            yield msg("{wrong} is not known. Did you mean {meant}?", wrong=wrong, meant=meant)
        else:
            yield _unknown(term, value, "", statuses)


def _action_hints(term: Term) -> Iterator[str]:
    for value in term.values:
        # Any name can be sent, so only one that is nearly a known one is a mistake.
        if value not in CLASS_OF and (nearest := _nearest(verb_of(value), CLASS_OF, 0.85)):
            yield _unknown(term, value, nearest, ())


def _nearest(value: str, known: Iterable[str], likeness: float) -> str:
    return "".join(difflib.get_close_matches(value.lower(), known, 1, likeness))


def _unknown(term: Term, value: str, nearest: str, usual: Iterable[str]) -> str:
    """Return the hint for an unknown value. Its spellings replace the whole term, which may be a list."""
    key = term.key
    meant = _short(f"{key}:{','.join(nearest if one == value else one for one in term.values)}")
    advice = msg("Try one of {usual}.", usual=", ".join(usual))
    if nearest:
        advice = msg("Did you mean {meant}?", meant=meant)
    literal = f'{key}:"{_short(",".join(term.values))}"'
    return msg(
        "{key}:{value} is not known. {advice} To use it as it is, write {literal}",
        key=key,
        value=_short(value),
        advice=advice,
        literal=literal,
    )


def _clashes(tree: Filter) -> Iterator[str]:
    """Yield a hint where terms together hold for nothing, or for everything."""
    if isinstance(tree, Term):
        return
    if isinstance(tree, Not):
        yield from _clashes(tree.part)
        return
    parts = _flattened(tree)
    for part in parts:
        yield from _clashes(part)
    plain = [term for part in parts if (term := _as_one_term(part))]
    negated = [term for part in parts if isinstance(part, Not) and (term := _as_one_term(part.part))]
    if isinstance(tree, AnyOf):
        if pair := _exclusive_pair(negated):
            one, other = (f"-{_short(term.source)}" for term in pair)
            yield msg(
                "{one} or {other} holds for everything. To leave out both, write {one} {other}",
                one=one,
                other=other,
            )
    elif pair := _exclusive_pair(plain):
        one, other = (_short(term.source) for term in pair)
        either = _short(_either(*pair, is_among_others=len(parts) > 2))
        yield msg(
            "nothing is both {one} and {other}. For either, write {either}",
            one=one,
            other=other,
            either=either,
        )
    elif cancelled := _cancelled(plain, negated):
        one, other = (_short(term.source) for term in cancelled)
        yield msg("nothing is both {one} and -{other}. Leave one of them out", one=one, other=other)


def _flattened(tree: All | AnyOf) -> list[Filter]:
    nested = (_flattened(part) if isinstance(part, type(tree)) else [part] for part in tree.parts)
    return [part for parts in nested for part in parts]


def _as_one_term(tree: Filter) -> Term | None:
    """Return a term as it is, and `group:1 or group:2` as one term."""
    if not isinstance(tree, AnyOf):
        return tree if isinstance(tree, Term) else None
    alike = [part for part in tree.parts if isinstance(part, Term)]
    if len(alike) < len(tree.parts) or len({term.key for term in alike}) > 1:
        return None
    values = tuple(value for term in alike for value in term.values)
    return Term(alike[0].key, values, f"({' or '.join(term.source for term in alike)})")


def _exclusive_pair(terms: Sequence[Term]) -> tuple[Term, Term] | None:
    """Return two terms that cannot both hold."""
    earlier: dict[str, list[tuple[Term, frozenset[str]]]] = {}
    for term in terms:
        for aspect, values in _allowed_by(term).items():
            for other, others in earlier.setdefault(aspect, []):
                if values.isdisjoint(others):
                    return other, term
            earlier[aspect] = [*earlier[aspect][-9:], (term, values)]  # not all, to stay linear
    return None


def _allowed_by(term: Term) -> dict[str, frozenset[str]]:
    """Return, for each aspect that a record has only one of, the values that the term leaves it."""
    if term.key == "chat":
        return {"chat": term.members, "chat type": frozenset(one.partition(":")[0] for one in term.values)}
    if term.key in _ONE_EACH:
        return {term.key: term.members}
    if term.key != "kind" or term.is_quoted or not all(map(kinds_named, term.values)):
        return {}
    allowed = {"kind": frozenset(kind for value in term.values for kind in kinds_named(value))}
    chat_types = frozenset(value.removeprefix("message.") for value in term.values)
    return allowed | ({"chat type": chat_types} if chat_types <= {"group", "private"} else {})


def _cancelled(plain: Sequence[Term], negated: Sequence[Term]) -> tuple[Term, Term] | None:
    """Return a term, and the negated one that takes all of it back."""
    by_value = {(term.key, value): term for term in negated for value in term.values}
    for term in plain:
        if all((term.key, value) in by_value for value in term.values):
            return term, by_value[term.key, term.values[0]]
    return None


def _either(one: Term, other: Term, is_among_others: bool) -> str:
    key, _, values = other.source.replace("：", ":").partition(":")
    first = one.source.replace("：", ":")
    is_one_list = key.isalpha() and first.startswith(f"{key}:") and not (one.is_quoted or other.is_quoted)
    if is_one_list:
        return f"{first},{values}"
    return f"({one.source} or {other.source})" if is_among_others else f"{one.source} or {other.source}"


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"
