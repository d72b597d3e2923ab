"""The config table and the operation of counts."""

import re
import unicodedata
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator
from typing_extensions import TypedDict

from hub.addons.spec import Borrowed, Spec, Tables
from hub.addons.zoned import ZonedTables
from hub.inputs import Chat
from hub.operations import Access, Operation, Rank
from observe.operations.catalog import FilterText
from storage.section import Section
from storage.translatable import msg

MAX_DAYS = 366

Dimension = Literal["day", "account", "chat", "bot", "command", "user"]


class CountsConfig(Section):
    daily_posts: int = Field(default=0, ge=0)
    """Warn once an account has made 80% of this many posts in a day. None is held back. 0 is no warning."""
    commands: bool = False
    """Answer the superusers' `/counts` and `/rank` in QQ."""


class CountsTables(ZonedTables):
    counts: CountsConfig = CountsConfig()

    @property
    def is_on(self) -> bool:
        return bool(self.counts.daily_posts)


class CommandTables(Tables):
    counts: Borrowed[CountsConfig]

    @property
    def is_on(self) -> bool:
        return self.counts.commands


def parse_day(value: Any) -> date:
    """Return a date as people write it: 2026-01-31, 2026/1/31 or 2026年1月31日."""
    found = re.fullmatch(r"(20\d\d)\D(\d\d?)\D(\d\d?)日?", unicodedata.normalize("NFKC", str(value)).strip())
    try:
        return date(*map(int, found.groups() if found else (0, 0, 0)))
    except ValueError:
        raise ValueError(msg("write a day as 2026-01-31")) from None


class CountsQuery(Section):
    by: list[Dimension] = ["day"]
    """What gets a row: day, account, chat, bot, command or user. Several combine; none gives the total."""
    days: int = Field(default=7, ge=1, le=MAX_DAYS)
    """How many days, up to and with `last_day`."""
    last_day: Annotated[date, BeforeValidator(parse_day)] | None = None
    """Such as 2026-01-31. By default today."""
    filter: FilterText = ""
    """In the filter language, such as: account:10000 group:20001."""
    chat: Chat | None = None
    """Only this chat: group:20001 or private:30001."""
    command: str = Field(default="", max_length=200)
    """Only the answers to this command."""
    limit: int = Field(default=400, ge=1, le=10_000)
    """The most rows."""

    @field_validator("by", mode="before")
    @classmethod
    def _split(cls, given: Any) -> Any:
        words = [given] if isinstance(given, str) else given
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            return given
        text = unicodedata.normalize("NFKC", " ".join(words)).lower()
        return list(dict.fromkeys(text.replace(",", " ").split()))


class CountRow(TypedDict):
    day: str
    """This and the next five are empty unless `by` has them."""
    account: str
    chat: str
    bot: str
    command: str
    """Also empty for the posts that answer no command."""
    user: str
    """Who wrote the messages, and whom the posts answer."""
    name: str
    """Of the user, or else of the chat."""
    messages: int | None
    """What people wrote. Null by bot or by command, where only answered messages have a row."""
    answered: int
    """The messages that got a post in answer, in their own chat."""
    posts: int
    """Those that went through, or may have."""
    failed: int
    """The posts that failed or were refused."""


class CountTable(TypedDict):
    items: list[CountRow]
    """In the order of days if `by` has them, and then the busiest first."""
    rows: int
    """How many there are without `limit`."""
    first_day: str
    last_day: str
    timezone: str
    daily_posts: int
    """The config's number, or 0."""
    complete: bool
    """False if the index had not caught up with the ledgers."""


COUNTS = Operation(
    "counts",
    CountsQuery,
    CountTable,
    msg("Messages and posts by day, account, chat, bot, command or user."),
    access=Access(Rank.ADMIN),
)
SPEC = Spec(
    "counts",
    "observe.counts.addon:Counts",
    summary=msg("Counts messages and posts, and warns as an account nears a daily number of posts."),
    config=CountsTables,
    operations=[COUNTS],
)
COMMANDS = Spec(
    "count_commands",
    "observe.counts.commands:CountCommands",
    summary=msg("Answers /counts and /rank in QQ."),
    config=CommandTables,
)
