"""Tells whether a record is about one person. It goes by number, since anyone can choose a name."""

import re
from collections.abc import Iterator

FORGOTTEN = "[已遗忘]"
SHORTEST_NUMBER = 5
"""No QQ number is shorter, so fewer digits in a sentence are not taken for one."""

# The key in front of a number: in JSON, however often quoted, in a CQ code or URL, or in a chat's name.
_KEY = re.compile(
    r'(?:(\w+)\\*"\s*:\s*\[?\\*"?|(\w+)=|\b(group|private):|(#)|(@)|\b(qq)[ :：]?)$', re.ASCII | re.I
)
_PERSON_KEY = re.compile(
    r"(user|operator|sender|friend|invitor|inviter|owner|member)(_?id)?s?|\w*uin|qq|nk|private|@"
    r"|uploader|actor|creator|subject|people",
    re.I,
)
# The last is an openid of the official platform, which its frames list with its number.
_CHAT_OR_PERSON_KEY = re.compile(r"target_id|peer_?(id|uin)|[0-9A-F]{32}", re.I)
_WORDING_KEY = re.compile(
    r"text|(raw_)?message|content|comment|(nick)?name|card|prompt|title|asked|said|query"
)


class Person:
    def __init__(self, user: str, is_also_group: bool = False) -> None:
        """Groups are numbered apart from people, so a group can have the same number."""
        self.user, self.is_also_group = user, is_also_group
        self._number = re.compile(rf"(?<!\d)(?<!\d\.){re.escape(user)}(?![0-9A-Za-z]|\.\d)")

    def is_named_in(self, text: str) -> bool:
        """Tell whether `text` has the number in a place for a person, such as `user_id` or a mention."""
        return any(is_certain for _, is_certain in self._places(text))

    def is_in(self, text: str) -> bool:
        """Tell whether `text` names them, or has their number among its words, and not just as an id."""
        return any(self._places(text))

    def without(self, text: str) -> str:
        """Return `text` with their number replaced."""
        for start, _ in reversed(list(self._places(text))):
            text = text[:start] + FORGOTTEN + text[start + len(self.user) :]
        return text

    def _places(self, text: str) -> Iterator[tuple[int, bool]]:
        """Yield where the number stands for them, and whether its place proves that."""
        for found in self._number.finditer(text) if self.user in text else ():
            before = text[max(found.start() - 60, 0) : found.start()]
            key = next(filter(None, match.groups())) if (match := _KEY.search(before)) else ""
            if _CHAT_OR_PERSON_KEY.fullmatch(key):
                if not self.is_also_group:
                    yield found.start(), False
            elif _PERSON_KEY.fullmatch(key):
                yield found.start(), True
            elif self._is_plain_enough and (
                _WORDING_KEY.fullmatch(key) or not (key or re.search(r"(?<!\\)[A-Za-z]$|回复：$", before))
            ):
                yield found.start(), False

    @property
    def _is_plain_enough(self) -> bool:
        return len(self.user) >= SHORTEST_NUMBER and not self.is_also_group
