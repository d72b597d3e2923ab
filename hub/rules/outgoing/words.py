"""Finds and replaces words in a text, in a time that does not grow with their number."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterable
from itertools import accumulate
from typing import Any

from hub.filters.language import compile_regex
from storage.encoding import well_formed
from storage.section import MIB
from storage.translatable import msg

_MOST_REMEMBERED = 65_536
_GROUP = re.compile(r"\\([0-9\\])")


class _Folding(dict[int, str]):
    """A table for `str.translate` that fills itself. It goes by single characters, so places carry over."""

    def __missing__(self, number: int) -> str:
        character = well_formed(chr(number))
        is_invisible = unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"
        folded = "" if is_invisible else unicodedata.normalize("NFKC", character).casefold()
        if len(self) < _MOST_REMEMBERED:
            self[number] = folded
        return folded


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Return the text in lower case, not full-width, and without invisible characters."""
    return text.translate(_FOLDING)


class Words:
    """Words that count wherever they stand in a text, however it is cased or padded. The longest wins."""

    def __init__(self, words: Iterable[str]) -> None:
        self.written = {fold(word): word for word in words}
        """Each word as it is compared, and as the operator wrote it."""
        self._regex = _any_of(self.written) if self.written else None

    def find(self, text: str) -> str | None:
        """Return the first of the words in the text."""
        found = self._regex and self._regex.search(fold(text))
        return self.written[found[0]] if found else None

    def replace(self, text: str, by: dict[str, str], spared: Container[str], used: list[str]) -> str:
        """Return the text with each word replaced as `by` says, and add those words to `used`."""
        matches = list(self._regex.finditer(fold(text))) if self._regex else []
        if not matches:
            return text
        ends = list(accumulate(len(_FOLDING[ord(character)]) for character in text))
        pieces, kept_from = list[str](), 0
        for found in matches:
            if found[0] not in spared:
                used.append(word := self.written[found[0]])
                pieces += text[kept_from : bisect_right(ends, found.start())], by[word]
                kept_from = bisect_left(ends, found.end()) + 1
        return "".join(pieces) + text[kept_from:]


class Substitution:
    """A regex with what replaces its matches, in which `\\1` to `\\9` are its groups and `\\0` is all."""

    def __init__(self, pattern: str, template: str) -> None:
        """Raises ValueError."""
        self.pattern, self._template = pattern, template
        self._regex = compile_regex(pattern, captures=True)
        for group in _GROUP.findall(template):
            if group != "\\" and int(group) > self._regex.groups:
                raise ValueError(msg("{pattern!r} has no group {number}", pattern=pattern, number=group))

    def apply(self, text: str) -> str:
        pieces, kept_from, whole = list[str](), 0, well_formed(text)
        for found in self._regex.finditer(whole):
            pieces += whole[kept_from : found.start()], self._expand(found)
            kept_from = found.end()
        return "".join(pieces) + whole[kept_from:] if pieces else text

    def _expand(self, found: Any) -> str:
        return _GROUP.sub(lambda name: "\\" if name[1] == "\\" else found[int(name[1])] or "", self._template)


def _any_of(words: Iterable[str]) -> Any:
    import re2

    options = re2.Options()
    options.longest_match, options.log_errors, options.max_mem = True, False, 64 * MIB
    # Sorted, so that RE2 merges the words that start alike.
    return re2.compile("|".join(map(re2.escape, sorted(words))), options)
