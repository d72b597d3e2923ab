"""The commands /counts and /rank. In a group they tell of that group alone, since everyone reads them."""

import contextlib
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta

from hub.addons.addon import Addon
from hub.addons.zoned import ZonedTables
from hub.commands.command import Command, Invocation
from hub.onebot.message import plain_text
from hub.operations import Rank
from hub.terminal import printable
from observe.counts.spec import COUNTS, MAX_DAYS, CommandTables, CountRow, CountTable, Dimension, parse_day
from storage.translatable import msg

TOP = 10
MAX_NAME_CHARS = 20

_SPANS = {
    **dict.fromkeys(("today", "今天", "今日"), (0, 1)),
    **dict.fromkeys(("yesterday", "昨天", "昨日"), (1, 1)),
    **dict.fromkeys(("week", "周", "一周"), (0, 7)),
    **dict.fromkeys(("month", "月", "一月"), (0, 30)),
}
"""For each word, how many days ago its last day is, and how many days it has."""
_RANKED: dict[Dimension, tuple[str, ...]] = {
    "user": ("users", "user", "发言", "用户"),
    "command": ("commands", "command", "命令", "指令"),
    "bot": ("bots", "bot", "机器人"),
    "chat": ("chats", "chat", "群", "群聊"),
}


@dataclass(frozen=True)
class Asked:
    last_day: date
    days: int = 1
    ranked: Dimension | None = None


def parse(text: str, today: date) -> Asked | None:
    """Return what the words after a command ask for, or None if one of them means nothing."""
    asked = Asked(today)
    for word in unicodedata.normalize("NFKC", text).lower().split():
        if word in _SPANS:
            ago, days = _SPANS[word]
            asked = replace(asked, last_day=today - timedelta(days=ago), days=days)
        elif ranked := next((key for key, words in _RANKED.items() if word in words), None):
            asked = replace(asked, ranked=ranked)
        elif (number := re.fullmatch(r"(\d{1,3})[d天]?", word)) and 1 <= int(number[1]) <= MAX_DAYS:
            asked = replace(asked, days=int(number[1]))
        else:
            with contextlib.suppress(ValueError):
                asked = replace(asked, last_day=parse_day(word))
                continue
            return None
    return asked


class CountCommands(Addon[CommandTables]):
    def commands(self) -> Iterable[Command]:
        return (
            Command("counts", ("统计",), "[days]", msg("count messages and posts"), self._counts),
            Command("rank", ("排行",), "[what] [days]", msg("rank speakers, commands or bots"), self._rank),
        )

    async def _counts(self, call: Invocation) -> str:
        if (asked := self._asked(call)) is None or asked.ranked:
            return call.tr("Usage: {prefix}counts [yesterday|week|month|3|2026-01-31]", prefix=call.prefix)
        total, bots = await self._table(call, asked, []), await self._table(call, asked, ["bot"])
        (row,) = total["items"]
        figures = call.tr(
            "{messages} messages, {answered} answered\n{posts} posts, {failed} failed",
            messages=row["messages"],
            answered=row["answered"],
            posts=row["posts"],
            failed=row["failed"],
        )
        lines = [f"{one['bot']}: {_figures(one, 'bot', call)}" for one in bots["items"][:TOP]]
        return "\n".join([_heading(total, call), figures, *lines])

    async def _rank(self, call: Invocation) -> str:
        if (asked := self._asked(call)) is None:
            return call.tr(
                "Usage: {prefix}rank [users|commands|bots|chats] [yesterday|week|month|3|2026-01-31]",
                prefix=call.prefix,
            )
        ranked = asked.ranked or "user"
        if ranked == "chat" and not _is_of_account(call):
            return call.tr("Ask for the ranking of chats in private.")
        table = await self._table(call, asked, [ranked])
        rows = [row for row in table["items"] if row[ranked]][:TOP]
        lines = []
        for place, row in enumerate(rows, 1):
            name = printable(row["name"] or row[ranked])[:MAX_NAME_CHARS]
            lines.append(f"{place}. {name}: {_figures(row, ranked, call)}")
        return "\n".join([_heading(table, call), *(lines or [call.tr("Nothing was counted.")])])

    def _asked(self, call: Invocation) -> Asked | None:
        return parse(plain_text(call.arguments), datetime.now(self.ctx.read(ZonedTables).zone).date())

    async def _table(self, call: Invocation, asked: Asked, by: list[Dimension]) -> CountTable:
        caller = replace(call.caller, is_trusted=_is_of_account(call))
        # One row more, since what belongs to no command or person has a row too.
        return await self.ctx.call(
            COUNTS, caller, by=by, days=asked.days, last_day=asked.last_day, limit=TOP + 1
        )


def _is_of_account(call: Invocation) -> bool:
    """Return whether the answer covers all chats of the account."""
    return call.event.chat.startswith("private:") and call.caller.rank >= Rank.SUPERUSER


def _heading(table: CountTable, call: Invocation) -> str:
    days = " ~ ".join(dict.fromkeys([table["first_day"], table["last_day"]]))
    heading = (
        msg("All chats, {days}", days=days) if _is_of_account(call) else msg("This chat, {days}", days=days)
    )
    return call.translate(
        heading if table["complete"] else msg("{heading} (still counting)", heading=heading)
    )


def _figures(row: CountRow, ranked: Dimension, call: Invocation) -> str:
    if ranked == "bot":
        return call.tr("{answered} answered, {posts} posts", answered=row["answered"], posts=row["posts"])
    return str(row["answered"] if ranked == "command" else row["messages"])
