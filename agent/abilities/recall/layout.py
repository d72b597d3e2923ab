"""Defines the recall index's tables, and decides which lines of the timeline become documents."""

import contextlib
import re
import sqlite3
from typing import Any

import msgspec

from agent.retrieval import store
from hub.onebot.classes import POSTS
from hub.onebot.ids import as_id
from storage.index import Lines

NEIGHBOURS = (0.5, 0.3)
"""The weights of the words in the messages that are one and two places away."""
PAUSE_S = 3600
"""Messages that are further apart are not neighbours."""
OVERTAKING_S = 600
"""How much later than its recall a message can be recorded. Beyond that, its id has been used again."""

# A message's id is its chat's number followed by its place there, so neighbours are found by counting.
_PLACE_BITS = 32
_SCHEMA = """
CREATE TABLE chats (
    number INTEGER PRIMARY KEY, account TEXT, chat TEXT, place INTEGER, time REAL, UNIQUE (account, chat)
);
CREATE TABLE messages (id INTEGER PRIMARY KEY, seq INTEGER, day TEXT, at INTEGER, message_id TEXT);
CREATE INDEX messages_message ON messages (message_id);
CREATE INDEX messages_day ON messages (day);
CREATE TABLE unanswered (seq INTEGER PRIMARY KEY, day TEXT, at INTEGER, line BLOB);
CREATE TABLE recalled (message_id TEXT, account TEXT, chat TEXT, time REAL, day TEXT);
CREATE INDEX recalled_message ON recalled (message_id);
"""
_RECALLS = ("notice.group_recall", "notice.friend_recall")
_DELETE = "delete_msg"
_DELETED_ID = re.compile(r"(?:^| )message_id=(\S+)")
_WORDLESS = re.compile(r"\[(?:回复|表情)(?:：[^\]]*)?\]|\[(?:图片|语音|视频|空消息)\]")


class _TimelineLine(msgspec.Struct, gc=False):
    seq: int
    time: float
    kind: str = ""
    account: str = ""
    chat: str = ""
    origin: str = ""
    text: str = ""
    name: str = ""
    bot: str = ""
    action: str = ""
    message_id: Any = None
    probe: bool = False
    ref: int = 0
    status: str = ""


_decode = msgspec.json.Decoder(_TimelineLine).decode


class RecallLayout:
    version = 1
    schema = _SCHEMA + store.SCHEMA

    def ingest(self, db: sqlite3.Connection, ledger: str, day: str, lines: Lines) -> None:
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA cache_size = -16000")  # KiB: the words of one batch are spread over many pages
        for at, raw in lines:
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):  # torn by a crash
                _take(db, day, at, raw)

    def forget(self, db: sqlite3.Connection, ledger: str, day: str) -> None:
        db.execute("PRAGMA secure_delete = ON")
        _remove(db, [one for (one,) in db.execute("SELECT id FROM messages WHERE day = ?", (day,))])
        db.execute("DELETE FROM unanswered WHERE day = ?", (day,))
        db.execute("DELETE FROM recalled WHERE day = ?", (day,))
        db.execute(
            "DELETE FROM chats WHERE account || '/' || chat NOT IN (SELECT name FROM retrieval_scopes)"
        )

    def compact(self, db: sqlite3.Connection) -> None:
        """Do nothing: these tables keep nothing of what is deleted."""


def scope_of(account: str, chat: str) -> str:
    return f"{account}/{chat}"


def ids_of(db: sqlite3.Connection, account: str, chat: str, message_id: str) -> list[int]:
    """Return the documents that have this message id. An empty `chat` means any chat of the account."""
    rows = db.execute(
        f"SELECT id FROM messages JOIN chats ON number = id >> {_PLACE_BITS}"
        " WHERE message_id = ?1 AND account = ?2 AND ?3 IN (chat, '')",
        (message_id or None, account, chat),
    )
    return [one for (one,) in rows]


def _take(db: sqlite3.Connection, day: str, at: int, raw: bytes) -> None:
    line = _decode(raw)
    message_id = as_id(line.message_id)
    if line.probe:
        return
    if line.kind == "outcome":
        _settle(db, day, line)
    elif line.action in POSTS or line.action == _DELETE:
        db.execute("REPLACE INTO unanswered VALUES (?, ?, ?, ?)", (line.seq, day, at, raw))
    elif line.kind in _RECALLS:
        _take_back(db, day, line, message_id)
    elif line.kind.startswith("message") and line.origin == "upstream":
        is_echo = line.bot or line.kind.startswith("message_sent")
        if not (is_echo and ids_of(db, line.account, line.chat, message_id)):
            _add(db, day, at, line, message_id)


def _settle(db: sqlite3.Connection, today: str, outcome: _TimelineLine) -> None:
    """Apply the send or deletion that this outcome belongs to, if upstream carried it out."""
    row = db.execute("SELECT day, at, line FROM unanswered WHERE seq = ?", (outcome.ref,)).fetchone()
    if row is None:
        return
    db.execute("DELETE FROM unanswered WHERE seq = ?", (outcome.ref,))
    day, at, action = row[0], row[1], _decode(row[2])
    if outcome.status != "ok":
        return
    if action.action != _DELETE:
        message_id = as_id(outcome.message_id)
        if not ids_of(db, action.account, action.chat, message_id):  # its echo may have come first
            _add(db, day, at, action, message_id)
    elif deleted := _DELETED_ID.search(action.text):
        _take_back(db, today, action, deleted[1])


def _take_back(db: sqlite3.Connection, day: str, line: _TimelineLine, message_id: str) -> None:
    # Implementations differ in whom a private recall names, and an action may name no chat.
    chat = line.chat if line.kind == "notice.group_recall" else ""
    db.execute(
        "INSERT INTO recalled VALUES (?, ?, ?, ?, ?)", (message_id, line.account, chat, line.time, day)
    )
    _remove(db, ids_of(db, line.account, chat, message_id))


def _add(db: sqlite3.Connection, day: str, at: int, line: _TimelineLine, message_id: str) -> None:
    text = _WORDLESS.sub(" ", line.text).strip()
    recalled = db.execute(
        "SELECT 1 FROM recalled WHERE message_id = ? AND account = ? AND chat IN (?, '') AND time > ?",
        (message_id or None, line.account, line.chat, line.time - OVERTAKING_S),
    )
    if recalled.fetchone() or not text or not line.chat:
        return
    db.execute(
        "INSERT INTO chats (account, chat, place, time) VALUES (?1, ?2, ?4, ?3) ON CONFLICT (account, chat)"
        f" DO UPDATE SET place = place + CASE WHEN abs(?3 - time) > {PAUSE_S} THEN ?4 ELSE 1 END, time = ?3",
        (line.account, line.chat, line.time, len(NEIGHBOURS) + 1),
    )
    (number,) = db.execute(
        f"SELECT number << {_PLACE_BITS} | place FROM chats WHERE account = ? AND chat = ?",
        (line.account, line.chat),
    ).fetchone()
    db.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", (number, line.seq, day, at, message_id))
    store.put(db, number, scope_of(line.account, line.chat), text, line.bot or line.name)


def _remove(db: sqlite3.Connection, ids: list[int]) -> None:
    store.remove(db, ids)
    db.executemany("DELETE FROM messages WHERE id = ?", [(one,) for one in ids])
