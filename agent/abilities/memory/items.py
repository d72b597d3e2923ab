"""One thing that is remembered."""

import re
import unicodedata
from typing import Literal

import msgspec

Kind = Literal["event", "active", "job", "person", "group", "topic", "self", "style"]
"""`active` (a running topic) and `job` are the active layer; `topic` is an archive."""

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
    """Where it was learned."""
    kind: Kind | Literal["message", "identity"]
    """The last two are never stored: they let `visibility` judge a message, or a person's nickname."""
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
        return {*self.people, *[self.subject] * (self.kind in ("person", "style"))}

    @property
    def gist(self) -> str:
        """Equal for duplicates. No more is ignored than this, since one 不 or one digit changes a fact."""
        words = _FILLER.sub("", unicodedata.normalize("NFKC", self.text).casefold())
        return f"{self.kind}/{self.subject}/{words}"

    def reword(self, text: str, author: str, now: float) -> None:
        if text != self.text:
            self.earlier = [*self.earlier, Version(self.text, self.updated, self.author)]
            self.text, self.author = text, author
        self.updated, self.reminded = now, False
        self.version += 1
