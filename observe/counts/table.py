"""Works the counts out from the index. Nothing is stored for them. It blocks, and runs on a worker thread."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from hub.filters.language import Filter, Term
from hub.onebot.classes import POSTS
from hub.onebot.message import looks_like_command
from observe.counts.spec import CountRow, Dimension
from observe.history.queries import History, Selection
from observe.history.sql import VIEWS, Select
from observe.turns.triggers import opening_of

# `asked` is the message that a post answers. One in another chat is left out, since a chat sees only itself.
_VIEW = replace(
    VIEWS["timeline"],
    source="timeline t INDEXED BY timeline_time LEFT JOIN timeline asked"
    " ON asked.seq = t.turn AND asked.chat = t.chat AND asked.kind LIKE 'message.%'",
    only="NOT t.probe",
    searchable=False,
)
_IS_MESSAGE = "t.kind LIKE 'message.%' AND t.bot IS NULL AND t.user != t.account"
_IS_POST = f"t.action IN ({', '.join(map(repr, sorted(POSTS)))})"
_IS_SENT = "t.status IN ('ok', 'unknown')"
_IS_FAILED = "t.status IN ('failed', 'refused')"
_COMMAND = "command_of(CAST(substr(coalesce(CAST(asked.typed AS TEXT), asked.text), 1, 100) AS BLOB))"
_KEYS: dict[Dimension, str] = {
    "account": "t.account",
    "chat": "t.chat",
    "bot": "t.bot",
    "command": _COMMAND,
    "user": "CASE WHEN t.action IS NULL THEN t.user ELSE coalesce(asked.user, '') END",
}
_MEASURES = (
    "count(CASE WHEN t.action IS NULL THEN 1 END)",
    f"count(DISTINCT CASE WHEN {_IS_SENT} THEN asked.seq END)",
    f"count(CASE WHEN {_IS_SENT} THEN 1 END)",
    f"count(CASE WHEN {_IS_FAILED} THEN 1 END)",
    "max(CASE WHEN t.action IS NULL THEN t.seq ELSE asked.seq END)",
)
_NAMES_AT_ONCE = 500


class Day(NamedTuple):
    label: str
    start: float
    end: float


def days_up_to(last: date, count: int, zone: tzinfo) -> list[Day]:
    """Return the days, the oldest first. Where the clocks change, one has 23 or 25 hours."""
    dates = [last - timedelta(days=ago) for ago in range(count - 1, -2, -1)]
    starts = [datetime.combine(one, time.min, zone).timestamp() for one in dates]
    return [Day(str(one), start, end) for one, start, end in zip(dates, starts, starts[1:], strict=False)]


def command_of(text: str, learned: Collection[str]) -> str:
    """Return the command that a message opens with, or "" if it is talk that a bot happened to answer."""
    opening = opening_of(text)
    # Chinese puts no space before an argument: 点歌稻香
    lengths = [len(opening)] if opening.isascii() else range(len(opening), 1, -1)
    known = (opening[:length] for length in lengths if opening[:length] in learned)
    return next(known, opening if opening in learned or looks_like_command(opening) else "")


@dataclass(frozen=True)
class Counting:
    """What to count."""

    tree: Filter
    days: Sequence[Day]
    by: Sequence[Dimension]
    command: str = ""
    learned: Collection[str] = ()
    """The openings that bots are known to answer."""

    @property
    def has_messages(self) -> bool:
        return not (self.command or "bot" in self.by or "command" in self.by)


def count(history: History, counting: Counting, limit: int) -> tuple[list[CountRow], int]:
    """Return the first rows, and how many there are in all."""
    rows: dict[tuple[str, ...], CountRow] = {}
    last_seqs: dict[str, int] = {}
    for part, last_seq in _daily_rows(history, counting):
        row = rows.setdefault(tuple(part[key] for key in counting.by), part)
        if row is not part:
            row["answered"] += part["answered"]
            row["posts"] += part["posts"]
            row["failed"] += part["failed"]
            if row["messages"] is not None:
                row["messages"] += part["messages"] or 0
        if part["user"]:
            last_seqs[part["user"]] = last_seq
    shown = sorted(rows.values(), key=_place)[:limit]
    _add_names(history, shown, last_seqs)
    return shown, len(rows)


def _daily_rows(history: History, counting: Counting) -> Iterator[tuple[CountRow, int]]:
    """Yield each day's rows, with the number of the last message in each."""
    keys = [key for key in counting.by if key != "day"]
    select = Select(_VIEW)
    select.where("t.time >= :start AND t.time < :end")
    is_counted = f"{_IS_POST} AND ({_IS_SENT} OR {_IS_FAILED})"
    select.where(f"({is_counted} OR {_IS_MESSAGE})" if counting.has_messages else is_counted)
    select.matching(counting.tree)
    if counting.command:
        wanted = command_of(counting.command, counting.learned) or counting.command
        select.where(f"{_COMMAND} = {select.bind(wanted)}")
    # Without keys there is no GROUP BY, so a day on which nothing happened has its row too.
    groups = ", ".join(str(number) for number in range(1, len(keys) + 1))
    sql = select.sql(", ".join([*(_KEYS[key] for key in keys), *_MEASURES]), groups and f"GROUP BY {groups}")

    def command_in(text: bytes | None) -> str:
        return command_of((text or b"").decode(errors="replace"), counting.learned)

    with history.reading() as db:
        db.create_function("command_of", 1, command_in, deterministic=True)
        for day in counting.days:
            found = db.execute(sql, select.values | {"start": day.start, "end": day.end}).fetchall()
            for *values, messages, answered, posts, failed, last_seq in found:
                named = dict(zip(keys, values, strict=True))
                row = CountRow(
                    day=day.label if "day" in counting.by else "",
                    account=named.get("account", ""),
                    chat=named.get("chat", ""),
                    bot=named.get("bot", ""),
                    command=named.get("command", ""),
                    user=named.get("user", ""),
                    name="",
                    messages=messages if counting.has_messages else None,
                    answered=answered,
                    posts=posts,
                    failed=failed,
                )
                yield row, last_seq


def _place(row: CountRow) -> tuple[object, ...]:
    busy = (-(row["messages"] or 0), -row["answered"], -row["posts"])
    return row["day"], busy, row["account"], row["chat"], row["bot"], row["command"], row["user"]


def _add_names(history: History, rows: list[CountRow], last_seqs: dict[str, int]) -> None:
    """Give each row its user's name as of their last counted message, or else its chat's name."""
    names: dict[str, str] = {}
    seqs = sorted({str(last_seqs[row["user"]]) for row in rows if row["user"]})
    for at in range(0, len(seqs), _NAMES_AT_ONCE):
        selection = Selection(Term("seq", tuple(seqs[at : at + _NAMES_AT_ONCE])))
        messages = history.page("timeline", selection, _NAMES_AT_ONCE)["items"]
        names |= {one["user"]: one.get("name", "") for one in messages}
    if any(row["chat"] for row in rows):
        names |= {one["chat"]: one["name"] for one in reversed(history.chats()) if one["name"]}
    for row in rows:
        row["name"] = names.get(row["user"] or row["chat"], "")
