"""Tells whether a record is about one person. It goes by number, since anyone can choose a name."""

import hashlib
import re
from collections.abc import Iterator

FORGOTTEN = "[已遗忘]"
SHORTEST_NUMBER = 5
"""No QQ number is shorter, so fewer digits in a sentence are not taken for one."""

# The key in front of a number: in JSON, however often quoted, in a CQ code or URL, or in a chat's name.
_KEY = re.compile(
    r'(?:(\w+)\\*"\s*:\s*\[?\\*"?|(\w+)=|\b(group|private):|(#)|(@)|\b(qq)[ :：]?)$', re.ASCII | re.I
)
_KEY_LENGTH = 60
_PERSON = r"(user|operator|sender|friend|invitor|inviter|owner|member)(_?id)?s?|\w*uin|qq|uploader|actor"
_FIELD = re.compile(rf'((?<!\\)"({_PERSON})"\s*:\s*\[?"?|\[CQ:at,qq=)$', re.I)
_PERSON_KEY = re.compile(rf"{_PERSON}|nk|private|@|creator|subject|people", re.I)
# These hold words, or a chat or a person alike. The last is an openid, listed with its number.
_OPEN_KEY = re.compile(
    r"text|(raw_)?message|content|comment|(nick)?name|card|prompt|title|asked|said|query"
    r"|target_id|peer_?(id|uin)|[0-9A-F]{32}",
    re.I,
)


def fingerprint(user: str) -> str:
    """Return what is kept of a forgotten number, by which it is known when it is met again."""
    return hashlib.sha256(user.encode()).hexdigest()[:8]


class Person:
    """Finds one person's number in frames and texts."""

    def __init__(self, user: str, is_also_group: bool = False) -> None:
        """`is_also_group` says that a group has the same number, which QQ allows."""
        self.user, self.is_also_group = user, is_also_group
        self._number = re.compile(rf"(?<!\d)(?<!\d\.){re.escape(user)}(?![0-9A-Za-z]|\.\d)")

    def is_named_in(self, text: str) -> bool:
        """Return whether a frame has the number in a field for a person, which no typed text can fake."""
        return any(_FIELD.search(text, max(start - _KEY_LENGTH, 0), start) for start in self._places(text))

    def is_in(self, text: str) -> bool:
        """Return whether `text` names them, or has their number among its words, and not just as an id."""
        return bool(list(self._places(text)))

    def without(self, text: str) -> str:
        """Return `text` with their number replaced."""
        for start in reversed(list(self._places(text))):
            text = text[:start] + FORGOTTEN + text[start + len(self.user) :]
        return text

    def _places(self, text: str) -> Iterator[int]:
        """Yield where the number stands for them."""
        for found in self._number.finditer(text) if self.user in text else ():
            before = text[max(found.start() - _KEY_LENGTH, 0) : found.start()]
            if _FIELD.search(before) or (len(self.user) >= SHORTEST_NUMBER and self._is_likely_after(before)):
                yield found.start()

    def _is_likely_after(self, before: str) -> bool:
        key = next(filter(None, match.groups())) if (match := _KEY.search(before)) else ""
        if _PERSON_KEY.fullmatch(key):
            return True
        is_among_words = not key and not re.search(r"(?<!\\)[A-Za-z]$|回复：$", before)
        return not self.is_also_group and bool(is_among_words or _OPEN_KEY.fullmatch(key))
