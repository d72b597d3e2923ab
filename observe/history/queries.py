"""Reads pages of history. Everything here blocks, and runs on a worker thread."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from hub.filters.language import Filter
from hub.onebot.codec import Json
from hub.operations import OperationError
from observe.history.layout import HistoryLayout
from observe.history.sql import SHOWS_MORE_THAN_TYPED, VIEWS, Select, add_functions
from observe.operations.results import ChatItem, MediaItem, Page
from observe.turns.lines import whole_turn
from storage.blobs import PREFIX
from storage.folder import DataFolder
from storage.index import DamagedError, Index
from storage.translatable import msg

QUERY_TIMEOUT_S = 30
FOLLOW_STEP = 2000
PAGE_BYTES = 32 * 1024 * 1024
_RESPONSE_BYTES = 500


class RebuildingError(OperationError):
    """The index was found damaged, and is being built again."""


@dataclass(frozen=True)
class Selection:
    """A filter and a span of time."""

    tree: Filter
    since: float | None = None
    until: float | None = None

    def select(self, view: str, is_few: bool = False) -> Select:
        """Return the query for a view. `is_few` says that the caller narrows it to a few rows by number."""
        select = Select(VIEWS[view])
        select.matching(self.tree)
        select.between(self.since, self.until, by_number_too=not is_few)
        return select


class History:
    """Reads the ledgers through the index."""

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._ledgers = {ledger.name: ledger for ledger in folder.ledgers}
        self.index = Index(folder.index_file, (folder.timeline, folder.turns, folder.raw), HistoryLayout())

    @contextlib.contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        deadline = time.monotonic() + QUERY_TIMEOUT_S
        try:
            with self.index.reading() as db:
                add_functions(db)
                db.set_progress_handler(lambda: time.monotonic() > deadline, 200_000)
                yield db
        except DamagedError:
            raise RebuildingError(
                msg("the index was damaged and is being built again. Ask again soon"), "unavailable"
            ) from None
        except sqlite3.Error as error:
            if time.monotonic() > deadline:
                raise OperationError(
                    msg("the query took over {seconds} s. Narrow it by time or chat", seconds=QUERY_TIMEOUT_S)
                ) from None
            raise OperationError(
                msg("history cannot be read: {problem}", problem=self.index.problem or error), "unavailable"
            ) from None

    def page(self, view: str, selection: Selection, limit: int, before: int | None = None) -> Page[Any]:
        """Return the newest matches, oldest first."""
        select = selection.select(view)
        if before is not None:
            select.where(f"{select.seq} < {select.bind(before)}")
        with self.reading() as db:
            sql = select.sql(_columns(select), f"ORDER BY {select.seq} DESC LIMIT {limit + 1}")
            rows = db.execute(sql, select.values).fetchall()
            cursor = _progress(db, view)
            items: list[Json] = []
            size = taken = 0
            while taken < min(len(rows), limit) and size < PAGE_BYTES:
                found = self._items(db, view, rows[taken])
                size += sum(map(_rough_size, found))
                items += found
                taken += 1
        return {
            "items": items[::-1],
            "next_before": rows[taken - 1][0] if taken < len(rows) else None,
            "cursor": cursor,
        }

    def changes(self, view: str, selection: Selection, cursor: int) -> Page[Any]:
        """Return the matches that came or changed after `cursor`, and the cursor to go on from."""
        with self.reading() as db:
            select = selection.select(view, is_few=True)
            step_end = _next_change(db, select.view.ledger, cursor) - 1 + FOLLOW_STEP
            reached = max(min(_progress(db, view), step_end), cursor)
            table, span = select.view.ledger, f"BETWEEN {cursor + 1} AND {reached}"
            revised = "" if table == "raw" else f"UNION SELECT seq FROM {table} WHERE revised {span}"
            select.where(f"{select.seq} IN (SELECT seq FROM {table} WHERE seq {span} {revised})")
            rows = db.execute(select.sql(_columns(select), "ORDER BY 1"), select.values).fetchall()
            return {"items": [item for row in rows for item in self._items(db, view, row)], "cursor": reached}

    def has_untyped(self, view: str, selection: Selection, first: int | None, before: int | None) -> bool:
        """Return whether a match in this range of numbers shows more than was typed."""
        select = Select(VIEWS[view])
        select.where(SHOWS_MORE_THAN_TYPED)  # first, since it spares most rows the filter's regexes
        select.matching(selection.tree)
        select.between(selection.since, selection.until, by_number_too=first is None)
        for seq, sign in ((first, ">="), (before, "<")):
            if seq is not None:
                select.where(f"{select.seq} {sign} {select.bind(seq)}")
        with self.reading() as db:
            sql = select.sql("1", f"ORDER BY {select.seq} DESC LIMIT 1")
            return db.execute(sql, select.values).fetchone() is not None

    def chats(self) -> list[ChatItem]:
        with self.reading() as db:
            rows = db.execute("SELECT account, chat, coalesce(name, ''), time FROM chats ORDER BY time DESC")
            return [
                {"account": account, "chat": chat, "name": name, "time": at}
                for account, chat, name, at in rows
            ]

    def names(self) -> list[str]:
        with self.reading() as db:
            return [name for (name,) in db.execute("SELECT name FROM names")]

    def _items(self, db: sqlite3.Connection, view: str, row: tuple[Any, ...]) -> list[Any]:
        """Return the items that a row of the index stands for, as read from the ledger."""
        seq, day, at, chat, outcome, turn, media = row
        ledger = VIEWS[view].ledger
        item = self._ledgers[ledger].read(day, at)
        if item is None or item.get("turn", item["seq"]) != seq:  # retention was quicker than the index
            return []
        if item["kind"] == "gap":
            return [_gap_item(item)]
        for internal in ("typed", "people"):
            item.pop(internal, None)
        if view == "media":
            return [self._media_item(item, chat, blob_id) for blob_id in media.split()]
        if view == "turns":
            if item.get("partial"):
                item = self._large_turn(db, item)
            item["seq"], item["time"] = item.pop("turn"), item.pop("started")
        elif view == "raw":
            item["chat"] = chat or ""
        elif item.get("action"):
            ending = msgspec.json.decode(outcome) if outcome else {"status": "pending"}
            item |= {key: ending[key] for key in ending.keys() - {"v", "seq", "time", "kind", "ref"}}
            item["turn"] = turn
        return [item]

    def _large_turn(self, db: sqlite3.Connection, last: Json) -> Json:
        """Return the whole turn whose last line is `last`, in the same shape as any other turn."""
        places = db.execute("SELECT DISTINCT day, at FROM responses WHERE turn = ?", (last["turn"],))
        lines = [self._folder.turns.read(day, at) for day, at in places.fetchall()]
        turn = whole_turn([*(line for line in lines if line and line.get("turn") == last["turn"]), last])
        del turn["partial"], turn["removed"]
        return turn

    def _media_item(self, line: Json, chat: str | None, blob_id: str) -> MediaItem:
        path = self._folder.media.path(blob_id)
        kept = path.is_file()
        return {
            "seq": line["seq"],
            "time": line["time"],
            "account": line["account"],
            "link": line["link"],
            "chat": chat or "",
            "ref": line.get("seqs", [line["seq"]])[0],
            "type": line.get("reason", "base64"),
            "id": PREFIX + blob_id,
            "bytes": path.stat().st_size if kept else None,
            "path": str(path) if kept else None,
        }


def _gap_item(gap: Json) -> Json:
    """Return a gap line with the fields that every other item has, so that no reader needs a special case."""
    count = f"{gap['count']} records are" if gap.get("count") else "records may be"
    text = f"{count} missing: {gap.get('reason', '')}"
    return {"account": "", "chat": "", "origin": "hub", "link": "", "text": text} | gap


def _rough_size(item: Json) -> int:
    return len(item.get("frame", "")) + _RESPONSE_BYTES * len(item.get("responses", ()))


def _columns(select: Select) -> str:
    row, clock = select.view.row, select.view.clock
    media = "x.media" if select.view.ledger == "raw" else "NULL"
    return f"{clock}.seq, {row}.day, {row}.at, {clock}.chat, t.outcome, t.turn, {media}"


def _progress(db: sqlite3.Connection, view: str) -> int:
    row = db.execute("SELECT seq FROM progress WHERE ledger = ?", (VIEWS[view].ledger,)).fetchone()
    return int(row[0]) if row else 0


def _next_change(db: sqlite3.Connection, table: str, cursor: int) -> int:
    """Return the first number in use after `cursor`. A restart after a crash leaves many unused."""
    found = [
        db.execute(f"SELECT min({column}) FROM {table} WHERE {column} > ?", (cursor,)).fetchone()[0]
        for column in (("seq",) if table == "raw" else ("seq", "revised"))
    ]
    return min(filter(None, found), default=2**62)
