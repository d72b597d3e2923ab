"""Parses `group:20001 bot:nonebot -kind:meta "签到"` into a tree."""

import difflib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from hub.filters.lists import Lists, SharedList
from hub.onebot.ids import parse_chat
from storage.translatable import msg

if TYPE_CHECKING:
    import lark

MAX_LENGTH = 8000
"""Of a query. Each value becomes a variable of an SQL statement."""
MAX_LINK_LENGTH = 1_000_000
MAX_DEPTH = 20


@dataclass(frozen=True)
class Key:
    """What a key means, and where it applies. Every key applies in queries of history."""

    meaning: str
    on_links: bool = False
    in_status: str = ""
    """The field of an upstream or link that it looks at in `status`."""


KEY_TABLE = {
    "group": Key("in this group", on_links=True),
    "private": Key("in the private chat with this user", on_links=True),
    "chat": Key("in this chat, such as `chat:group:20001`", on_links=True),
    "user": Key("said or done by this user", on_links=True),
    "list": Key("in a group of this shared list, or said or done by one of its users", on_links=True),
    "account": Key("within this QQ account", on_links=True, in_status="account"),
    "kind": Key(
        "of this kind or part of one: `message`, `private`, `notice.notify`, `poke`, `meta`, `action`",
        on_links=True,
    ),
    "text": Key(
        "what was typed contains this text, ignoring case; the same as a bare word",
        on_links=True,
        in_status="name",
    ),
    "re": Key(
        "what was typed matches this regular expression (RE2 syntax), ignoring case",
        on_links=True,
        in_status="name",
    ),
    "shown": Key("the timeline shows this text, names and `[图片]` included; `shown:re:` takes a regex"),
    "bot": Key("done by this bot; for turns, answered by it", in_status="bot"),
    "link": Key("passed over this link or upstream", in_status="name"),
    "action": Key("an action of this name"),
    "status": Key(
        "ended so: `ok`, `failed`, `refused`, `unknown`, `captured`; for turns `answered`, `silent`",
        in_status="state",
    ),
    "id": Key("the message with this id"),
    "seq": Key("the record with this number; in raw, every frame that belongs to it"),
    "is": Key("`is:probe` for probe traffic, `is:unprompted` for actions that no message explains"),
}
KEYS = {name: key.meaning for name, key in KEY_TABLE.items()}
TEXT_KEYS = ("text", "re", "shown")
"""These take one value, in which a comma is just a comma."""
_ALIASES = {"regex": "re", "type": "kind"}

_GRAMMAR = r"""
    ?start: either
    ?either: both (_OR both)*
    ?both: unary (_AND? unary)*
    ?unary: _NOT unary -> negated
          | _OPEN either _CLOSE
          | TERM -> term
    _OR.2: /or(?![^\s()（）"“])/i | "|"
    _AND.2: /and(?![^\s()（）"“])/i | "&"
    _NOT.2: /not(?![^\s()（）"“])/i | "-" | "!"
    _OPEN: "(" | "（"
    _CLOSE: ")" | "）"
    TERM: /((?i:shown[:：]re)[:：]|[A-Za-z]+[:：])?("(\\.|[^"\\])*"|“[^”]*”|'[^']*')/ | /[^\s()（）"“|]+/
    %ignore /\s+/
"""
_KEYED = re.compile(r"([A-Za-z]+)[:：](?!//)(.*)", re.DOTALL)
# Unquoted, `re:^(a|b)` would quietly be read as `re:^` and `a or b`.
_CUT_REGEX = re.compile(r"""(shown[:：]re|re|regex)[:：](?!["“'])[^\s()（）|]*[(（|]""", re.IGNORECASE)
_SHOWN_REGEX = re.compile(r"re[:：](.*)", re.IGNORECASE | re.DOTALL)


class FilterError(ValueError):
    """The message says what is wrong with the filter, and how to write it."""


@dataclass(frozen=True)
class Term:
    """Holds when any of its values does. `group:` and `private:` have become `chat:`."""

    key: str
    values: tuple[str, ...]
    source: str = field(default="", compare=False)
    """As it was written."""
    start: int = field(default=0, compare=False)
    """Where `source` begins in the filter."""
    is_shown_regex: bool = False
    """It is `shown:re:`."""
    lists: tuple[SharedList, ...] = field(default=(), compare=False, repr=False)
    """What the values of `list:` name, once the tree has been through `with_lists`."""

    @cached_property
    def members(self) -> frozenset[str]:
        return frozenset(self.values)

    @property
    def is_quoted(self) -> bool:
        return _is_quoted(_split(self.source)[1])

    @property
    def is_bare(self) -> bool:
        """Whether it was written with neither a key nor quotes."""
        return bool(self.source) and not _KEYED.fullmatch(self.source) and not self.is_quoted


@dataclass(frozen=True)
class Not:
    part: "Filter"


@dataclass(frozen=True)
class All:
    parts: tuple["Filter", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Filter", ...]


Filter = Term | Not | All | AnyOf
EVERYTHING = All(())


def parse_filter(source: str, max_length: int = MAX_LENGTH) -> Filter:
    """Return the filter's tree, or raise FilterError. `hints` finds what parses but cannot be meant."""
    if not source.strip():
        return EVERYTHING
    if len(source) > max_length:
        raise FilterError(msg("a filter may be {max_length} characters long at most", max_length=max_length))
    import lark

    try:
        tree = _parser().parse(source)
    except lark.UnexpectedCharacters as error:
        mistake = msg("the quote at column {column} of the filter is not closed", column=error.column)
    except lark.UnexpectedToken as error:
        value, column = error.token.value, error.column
        mistake = msg("unexpected {value!r} at column {column} of the filter", value=value, column=column)
        if error.token.type == "$END":
            mistake = msg("the filter ends too early: a term or a closing bracket is missing")
    else:
        return _build(tree, source, depth=0)
    raise FilterError(mistake)


def terms(tree: Filter) -> list[Term]:
    return [term for term, _ in signed_terms(tree)]


def signed_terms(tree: Filter, is_negated: bool = False) -> list[tuple[Term, bool]]:
    """Return each term, and whether it stands under an odd number of negations."""
    if isinstance(tree, Term):
        return [(tree, is_negated)]
    if isinstance(tree, Not):
        return signed_terms(tree.part, not is_negated)
    return [signed for part in tree.parts for signed in signed_terms(part, is_negated)]


def with_lists(tree: Filter, lists: Lists) -> Filter:
    """Return the tree with each `list:` tied to the lists that it names."""
    if isinstance(tree, Term):
        return replace(tree, lists=tuple(lists[name] for name in tree.values)) if tree.key == "list" else tree
    if isinstance(tree, Not):
        return Not(with_lists(tree.part, lists))
    return type(tree)(tuple(with_lists(part, lists) for part in tree.parts))


def lists_named(tree: Filter) -> list[str]:
    return [name for term in terms(tree) if term.key == "list" for name in term.values]


def require_lists(names: Iterable[str], declared: Collection[str]) -> None:
    """Raise FilterError for the first name that is no declared list."""
    for name in names:
        if name not in declared:
            key = name[:40] if re.fullmatch(r"[\w-]+", name, re.ASCII) else f'"{name[:40]}"'
            hint = msg("Declare it in the config file, as [lists.{name}]", name=key)
            if nearest := difflib.get_close_matches(name[:40], declared, 1):
                hint = msg("Did you mean {nearest!r}?", nearest=nearest[0])
            raise FilterError(msg("there is no list {name!r}. {hint}", name=name[:40], hint=hint))


def rewritten(source: str, changes: Iterable[tuple[Term, str]]) -> str:
    """Return the filter `source` with other text in place of some terms, given from left to right."""
    pieces: list[str] = []
    end = 0
    for term, text in changes:
        start = term.start
        # `a"b"` is two terms, and must stay two.
        is_apart = not start or source[start - 1].isspace() or source[start - 1] in "(（"
        pieces += source[end:start], "" if is_apart else " ", text
        end = start + len(term.source)
    return "".join([*pieces, source[end:]]).strip()


def as_shown(source: str) -> str:
    """Return the filter with `shown:` on each word and regex that it asks for, or "" if it has none."""
    changes = []
    for term, is_negated in signed_terms(parse_filter(source)):
        if term.key in ("text", "re") and not is_negated:
            value = _split(term.source)[1]
            if term.key == "re":
                value = f"re:{value}"
            elif value.startswith("//") or _SHOWN_REGEX.match(value):
                value = f"“{value}”" if value.endswith("\\") else f'"{value}"'
            changes.append((term, f"shown:{value}"))
    return rewritten(source, changes) if changes else ""


def regex_finds(pattern: str, text: str) -> bool:
    return compile_regex(pattern).search(searched_form(text)) is not None


def searched_form(text: str) -> bytes:
    """Return a text as regexes get it. The space that QQ puts after a mention would defeat `^/command`."""
    return text.strip().encode()


@lru_cache(maxsize=256)
def compile_regex(pattern: str, captures: bool = False) -> Any:
    """Compile with RE2, which runs in time linear in the text, so that no pattern can hang the relay."""
    import re2

    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    options.never_capture = not captures
    # People write Chinese ranges the Python way, which RE2 spells differently.
    spelled = re.sub(r"\\(?:u([0-9a-fA-F]{4})|.)", lambda m: rf"\x{{{m[1]}}}" if m[1] else m[0], pattern)
    try:
        return re2.compile(spelled, options)
    except re2.error as error:
        mistake = msg(
            "bad regex {pattern!r}: {reason}. Look-arounds and back-references are not available",
            pattern=pattern,
            reason=error.args[0].decode(errors="replace"),
        )
        raise FilterError(mistake) from None


@cache
def _parser() -> "lark.Lark":
    import lark

    return lark.Lark(_GRAMMAR, parser="lalr")


def _build(node: Any, source: str, depth: int) -> Filter:
    if depth > MAX_DEPTH:
        raise FilterError(msg("a filter may be nested {depth} deep at most", depth=MAX_DEPTH))
    if node.data == "term":
        token = node.children[0]
        if _CUT_REGEX.match(source, token.start_pos):
            raise FilterError(msg('a regex with brackets or | needs quotes, as in re:"^(a|b)"'))
        return _term(str(token), token.start_pos)
    parts = tuple(_build(child, source, depth + 1) for child in node.children)
    if node.data == "negated":
        return Not(parts[0])
    return All(parts) if node.data == "both" else AnyOf(parts)


def _split(source: str) -> tuple[str, str]:
    keyed = _KEYED.fullmatch(source)
    key, value = (keyed[1].lower(), keyed[2]) if keyed else ("text", source)
    return _ALIASES.get(key, key), value


def _is_quoted(value: str) -> bool:
    return len(value) > 1 and value[0] + value[-1] in ('""', "“”", "''")


def _term(source: str, start: int) -> Term:
    key, value = _split(source)
    if key not in KEYS:
        hint = msg("The keys are {keys}.", keys=", ".join(KEYS))
        if nearest := difflib.get_close_matches(key, KEYS, 1):
            hint = msg("Did you mean {key}:?", key=nearest[0])
        mistake = msg(
            'unknown filter key {key}:. {hint} To search for it as text, write "{source}"',
            key=key,
            hint=hint,
            source=source,
        )
        raise FilterError(mistake)
    regex = _SHOWN_REGEX.match(value) if key == "shown" else None
    if regex:
        value = regex[1]
    if _is_quoted(value):
        value = value[1:-1].replace('\\"', '"')
    values = (value,) if key in TEXT_KEYS else tuple(filter(None, re.split("[,，]", value)))
    if not value or not values:
        raise FilterError(
            msg("{key}: needs a value right after it. Quote one that has spaces or brackets", key=key)
        )
    checked = tuple(_checked("re" if regex else key, one) for one in values)
    return Term("chat" if key in ("group", "private") else key, checked, source, start, bool(regex))


def _checked(key: str, value: str) -> str:
    if key in ("group", "private", "user", "account", "seq"):
        if not value.isdecimal() or len(value) > 18:
            raise FilterError(msg("{key}: takes a number, not {value!r}", key=key, value=value))
        return f"{key}:{int(value)}" if key in ("group", "private") else str(int(value))
    if key == "chat":
        try:
            return parse_chat(value)
        except ValueError as error:
            raise FilterError(msg("chat:{value}: {error}", value=value, error=error)) from None
    if key == "re":
        compile_regex(value)
    if key == "is" and value not in ("probe", "unprompted"):
        raise FilterError(msg("is: takes probe or unprompted, not {value!r}", value=value))
    if key == "kind":
        return value.lower().replace("meta_event", "meta")
    return value.casefold() if key in ("text", "shown") else value
