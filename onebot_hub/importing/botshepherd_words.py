"""Translates BotShepherd's filter words: `^a` and `a$` are anchored, `a+b` needs both, and `a|b` either."""

import re
from collections.abc import Iterable

from onebot_hub.importing.filters import all_of, any_of, escaped, finding

_QQ_NUMBER = re.compile(r"\^?([1-9][0-9]{4,17})\$?")


def text_filter(words: Iterable[str], reads_numbers: bool = False) -> str:
    """Return the filter for a message with any of the words.

    With `reads_numbers`, a part that is a QQ number also fits that sender and that account.
    """
    needs = [parts for word in words for parts in _needs_of(word)]

    def any_part(parts: list[str]) -> str:
        return any_of([finding(map(_regex_of, parts)), _number_filter(parts) if reads_numbers else ""])

    alone = any_part([parts[0] for parts in needs if len(parts) == 1])
    return any_of([alone, *(all_of(any_part([one]) for one in parts) for parts in needs if len(parts) > 1)])


def notice_filter(words: Iterable[str]) -> str:
    """Return the filter for the notices that a group's words keep out. Only numbers can fit those."""
    needs = [parts for word in words for parts in _needs_of(word) if all(map(_QQ_NUMBER.fullmatch, parts))]
    return any_of(all_of(_number_filter([one]) for one in parts) for parts in needs)


def fits_everything(word: str) -> bool:
    return any(all(part in ("", "^", "$") for part in parts) for parts in _needs_of(word))


def has_short_number(word: str) -> bool:
    """Return whether a part is digits, which BotShepherd also finds inside people's QQ numbers."""
    return any(re.fullmatch(r"\^?[0-9]{1,4}\$?", part) for parts in _needs_of(word) for part in parts)


def _needs_of(word: str) -> list[list[str]]:
    """Return each way to hit the word, as the parts that must all occur."""
    if "+" in word:
        return [list(filter(None, word.split("+"))) or [""]]
    return [[part] for part in word.split("|")]


def _regex_of(part: str) -> str:
    start, end = "^" * part.startswith("^"), "$" * part.endswith("$")
    return start + escaped(part.removeprefix(start).removesuffix(end)) + end


def _number_filter(parts: list[str]) -> str:
    numbers = ",".join(found[1] for part in parts if (found := _QQ_NUMBER.fullmatch(part)))
    return numbers and f"user:{numbers} or account:{numbers}"
