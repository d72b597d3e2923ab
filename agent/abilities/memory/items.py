"""Defines a memory item as it is stored."""

import re
import unicodedata
from typing import Literal

import msgspec

Kind = Literal["event", "active", "job", "person", "group", "topic", "self", "style"]
"""`active` (a running topic) and `job` wait to be settled. `topic` is a long record."""

ACTIVE: tuple[Kind, ...] = ("active", "job")
LONGEST_LINE = 200
LONGEST_TOPIC = 4000

_FILLER = re.compile(r"[了的呢吧啊呀]|\bthe\b|(?<!\d)\W|[^\w.:/-]|\W(?!\d)")


class Source(msgspec.Struct, frozen=True):
    message_id: str
    user: str


class Version(msgspec.Struct, frozen=True):
    text: str
    time: float
    author: str


class Item(msgspec.Struct):
    account: str
    chat: str
    """The chat in which it was learned."""
    kind: Kind | Literal["identity"]
    """`identity` is never stored: it lets `visibility` judge a person's nickname."""
    text: str
    subject: str = ""
    """The person that it is about, or a topic's title."""
    people: list[str] = []
    tags: list[str] = []
    sensitive: bool = False
    shareable: bool = False
    expires: float | None = None
    sources: list[Source] = []
    author: str = "agent"
    created: float = 0
    updated: float = 0
    earlier: list[Version] = []
    version: int = 1
    reminded: bool = False
    id: int = 0

    @property
    def everyone(self) -> set[str]:
        """The people whom it concerns."""
        return {*self.people, self.subject} if self.kind in ("person", "style") else set(self.people)

    @property
    def gist(self) -> str:
        """A key that is equal for duplicates. It ignores little, since one 不 or one digit changes a fact."""
        words = _FILLER.sub("", unicodedata.normalize("NFKC", self.text).casefold())
        return f"{self.kind}/{self.subject}/{words}"

    def reword(self, text: str, author: str, now: float) -> None:
        if text != self.text:
            self.earlier = [*self.earlier, Version(self.text, self.updated, self.author)]
            self.text, self.author = text, author
        self.updated, self.reminded = now, False
        self.version += 1
