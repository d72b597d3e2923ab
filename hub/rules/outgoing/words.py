"""Finds and replaces words in a text, in a time that does not grow with their number."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import accumulate, compress, count
from operator import add, or_
from typing import Any

from hub.filters.language import compile_regex
from storage.encoding import well_formed
from storage.translatable import msg

Seen = Callable[[str], None]
"""Is told the word or the regex of each replacement."""

_MOST_REMEMBERED = 65_536
_INVISIBLE = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f"  # controls
    r"\u115f\u1160\u3164\uffa0\u2800"  # the fillers that people use for blank names
    r"\u034f\u17b4\u17b5\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]"  # marks without a shape
)
"""Beside Unicode's format characters."""
_GROUP = re.compile(r"\\([0-9\\])")


class _Folding(dict[int, str]):
    """A table for `str.translate` that fills itself. It goes by single characters, so places carry over."""

    def __missing__(self, number: int) -> str:
        character = well_formed(chr(number))
        is_invisible = unicodedata.category(character) == "Cf" or _INVISIBLE.match(character)
        folded = "" if is_invisible else unicodedata.normalize("NFKC", character).casefold()
        if len(self) < _MOST_REMEMBERED:
            self[number] = folded
        return folded


_FOLDING = _Folding()


def fold(text: str) -> str:
    """Return the text in lower case, not full-width, and without invisible characters."""
    return text.translate(_FOLDING)


class Words:
    """Words that count wherever they stand in a text, however it is cased or padded. The longest wins.

    A regex will not do: with 20,000 Chinese words, RE2 takes 40 ms for one message.
    """

    def __init__(self, words: Iterable[str]) -> None:
        self.written = {fold(word): word for word in words}
        """Each word as it is compared, and as the operator wrote it."""
        sizes: dict[str, set[int]] = {}
        for word in self.written:
            sizes.setdefault(word[:2], set()).add(len(word))
        self._sizes = {start: sorted({*found, 1}, reverse=True) for start, found in sizes.items()}
        self._has_singles = any(len(word) == 1 for word in self.written)

    def find(self, text: str) -> str | None:
        """Return the first of the words in the text."""
        return next((self.written[word] for _, word in self._places(text)), None)

    def replace(self, text: str, by: dict[str, str], spared: Container[str], seen: Seen) -> str:
        """Return the text with each word replaced as `by` says, except those in `spared`."""
        pieces, kept_from, ends = list[str](), 0, list[int]()
        for start, word in self._places(text):
            if word not in spared:
                ends = ends or list(accumulate(map(len, map(_FOLDING.__getitem__, map(ord, text)))))
                seen(self.written[word])
                pieces += text[kept_from : bisect_right(ends, start)], by[self.written[word]]
                kept_from = bisect_left(ends, start + len(word)) + 1
        return "".join(pieces) + text[kept_from:]

    def _places(self, text: str) -> Iterator[tuple[int, str]]:
        """Yield each word that overlaps no earlier one, after its place in the folded text."""
        folded, free_from = fold(text) if self.written else "", 0
        # A loop in Python over each character would hold up the relay for a long forward.
        may_start = map(self._sizes.__contains__, map(add, folded, folded[1:] + "\0"))
        if self._has_singles:
            may_start = map(or_, may_start, map(self.written.__contains__, folded))
        for at in compress(count(), may_start):
            if at >= free_from:
                for size in self._sizes.get(folded[at : at + 2], (1,)):
                    if (word := folded[at : at + size]) in self.written:
                        yield at, word
                        free_from = at + len(word)
                        break


class Substitution:
    """A regex with what replaces its matches, in which `\\1` to `\\9` are its groups and `\\0` is all."""

    def __init__(self, pattern: str, template: str) -> None:
        """Raises ValueError."""
        self.pattern, self._template = pattern, template
        self._regex = compile_regex(pattern, captures=True)
        for group in _GROUP.findall(template):
            if group != "\\" and int(group) > self._regex.groups:
                raise ValueError(msg("{pattern!r} has no group {number}", pattern=pattern, number=group))

    def apply(self, text: str, seen: Seen) -> str:
        pieces, kept_from, whole = list[str](), 0, well_formed(text)
        for found in self._regex.finditer(whole):
            seen(self.pattern)
            pieces += whole[kept_from : found.start()], self._expand(found)
            kept_from = found.end()
        return "".join(pieces) + whole[kept_from:] if pieces else text

    def _expand(self, found: Any) -> str:
        return _GROUP.sub(lambda name: "\\" if name[1] == "\\" else found[int(name[1])] or "", self._template)
