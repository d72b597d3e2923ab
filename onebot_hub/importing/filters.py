"""Writes terms of the hub's filter language, in which the operator's words stay text."""

import re
from collections.abc import Iterable

from hub.filters.language import FilterError, compile_regex
from storage.translatable import msg

MESSAGES = "kind:message,message_sent"

_WORDS_PER_REGEX = 200
"""RE2 refuses a pattern that needs too much memory."""
_WORD, _SPACE = r"\pL\p{Mn}\p{Nd}\p{Pc}", r"\s\v\x85\pZ"
# In .NET these classes take all scripts, and in RE2 only ASCII.
_IN_BRACKETS = {r"\d": r"\p{Nd}", r"\D": r"\P{Nd}", r"\w": _WORD, r"\s": _SPACE}
_OUTSIDE_BRACKETS = _IN_BRACKETS | {
    r"\w": f"[{_WORD}]",
    r"\W": f"[^{_WORD}]",
    r"\s": f"[{_SPACE}]",
    r"\S": f"[^{_SPACE}]",
    r"\Z": r"\z",
}
_PIECE = re.compile(r"\\.|.", re.DOTALL)
_NOWHERE = re.compile(r"\^\((?:\?:)?\(\?!(.+)\)\.\)[*+]\$", re.DOTALL)
"""`^((?!word).)*$`: one line without the word."""
_ATOM = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.", re.DOTALL)


def any_of(terms: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(filter(None, terms)))


def all_of(terms: Iterable[str]) -> str:
    parts = list(dict.fromkeys(filter(None, terms)))
    return " ".join(f"({part})" if " or " in part and len(parts) > 1 else part for part in parts)


def escaped(text: str) -> str:
    """Return the regex that matches just this text."""
    return "".join(f"\\{one}" if one in r"\.+*?()|[]{}^$" else _spelled(one) for one in text)


def finding(patterns: Iterable[str]) -> str:
    """Return the filter that admits a text with any of the regexes, in their exact case."""
    distinct = list(dict.fromkeys(patterns))
    starts = range(0, len(distinct), _WORDS_PER_REGEX)
    return any_of(f're:"(?-i){"|".join(distinct[start : start + _WORDS_PER_REGEX])}"' for start in starts)


def finding_dotnet(pattern: str) -> str:
    """Return the filter that admits a text with this .NET regex. Raises FilterError if RE2 cannot run it."""
    has_text = 're:"."'
    if nowhere := _NOWHERE.fullmatch(pattern):
        return f"{finding(['^.+$'])} -{finding([_as_re2(nowhere[1])])}"
    looks, rest = _leading_look_aheads(pattern)
    if looks:
        parts = looks if rest in ("", ".*") else [*looks, ("", rest)]
        return all_of([has_text, *(sign + finding([f"^(?:{_as_re2(part)})"]) for sign, part in parts)])
    spelled = _as_re2(pattern)
    # A bare picture has no text for even `.*` to match.
    return all_of([has_text if compile_regex(spelled).search(b"") else "", finding([spelled])])


def _leading_look_aheads(pattern: str) -> tuple[list[tuple[str, str]], str]:
    """Split `^(?!a)(?=b)c` into its look-aheads, each with "-" or "" for its sign, and the rest.

    All of them are tried at the start of the text, so each can be a term of its own.
    """
    if not pattern.startswith("^"):
        return [], pattern
    looks, depth, start = [], 0, 1
    for atom in _ATOM.finditer(pattern, 1):
        depth += (atom[0] == "(") - (atom[0] == ")")
        if depth == 0 and atom[0] == "|":  # the look-aheads hold for one branch only
            return [], pattern
        if depth == 0 and pattern.startswith(("(?!", "(?="), start):
            looks.append(("-" if pattern[start + 2] == "!" else "", pattern[start + 3 : atom.start()]))
            start = atom.end()
    return looks, pattern[start:]


def has_ascii_class(pattern: str) -> bool:
    """Return whether the .NET regex has a part that RE2 reads for ASCII alone."""
    return not {r"\b", r"\B", r"\W"}.isdisjoint(_PIECE.findall(_as_re2(pattern, is_checked=False)))


def _as_re2(pattern: str, is_checked: bool = True) -> str:
    pieces: list[str] = []
    members: list[str] | None = None  # of the brackets that are open
    for piece in _PIECE.findall(pattern):
        classes = _OUTSIDE_BRACKETS if members is None else _IN_BRACKETS
        if members is None:
            members = [] if piece == "[" else None
        elif piece == "]" and members not in ([], ["^"]):
            members = None
        elif piece == "[" and members[-1:] == ["-"]:
            raise FilterError(msg("RE2 cannot take one class of characters from another"))
        else:
            members.append(piece)
        # .NET lets any punctuation be escaped, and RE2 only that of ASCII.
        is_plain = piece[-1] == '"' or not (piece.isascii() and piece.isprintable())
        pieces.append(classes.get(piece) or (_spelled(piece[-1]) if is_plain else piece))
    spelled = "".join(pieces)
    if is_checked:
        compile_regex(spelled)
    return spelled


def _spelled(character: str) -> str:
    return character if character.isprintable() and character != '"' else f"\\x{{{ord(character):x}}}"
