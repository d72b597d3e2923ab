"""Defines the index's tables, and turns ledger lines into their rows."""

import contextlib
import re
import sqlite3
from collections.abc import Iterator
from operator import add
from typing import Any

import msgspec

from hub.onebot.ids import as_id
from storage.blobs import PREFIX
from storage.index import Lines

SCHEMA = """
CREATE TABLE timeline (
    seq INTEGER PRIMARY KEY, time REAL, day TEXT, at INTEGER, account TEXT, chat TEXT, user TEXT, bot TEXT,
    link TEXT, kind TEXT, action TEXT, message_id TEXT, probe INTEGER, text TEXT,
    status TEXT, took_ms REAL, outcome BLOB, turn INTEGER, revised INTEGER, typed BLOB
);
CREATE INDEX timeline_time ON timeline (time);
CREATE INDEX timeline_chat ON timeline (chat);
CREATE INDEX timeline_user ON timeline (user);
CREATE INDEX timeline_message ON timeline (message_id);
CREATE INDEX timeline_bot ON timeline (bot) WHERE bot IS NOT NULL;
CREATE INDEX timeline_actions ON timeline (seq) WHERE action IS NOT NULL;
CREATE INDEX timeline_revised ON timeline (revised) WHERE revised IS NOT NULL;
CREATE VIRTUAL TABLE search USING fts5 (grams, content='', detail=none, columnsize=0, tokenize=ascii);
CREATE TABLE turns (
    seq INTEGER PRIMARY KEY, day TEXT, at INTEGER, bots TEXT, actions TEXT, statuses TEXT, revised INTEGER,
    partial INTEGER
);
CREATE INDEX turns_revised ON turns (revised) WHERE revised IS NOT NULL;
-- Only of turns in partial lines: the last line about each response. One that was removed has no status.
CREATE TABLE responses (
    turn INTEGER, seq INTEGER, line INTEGER, day TEXT, at INTEGER, bot TEXT, action TEXT, status TEXT,
    PRIMARY KEY (turn, seq)
) WITHOUT ROWID;
CREATE INDEX responses_sent ON responses (turn, status) WHERE status != 'refused';
CREATE TABLE raw (
    seq INTEGER PRIMARY KEY, time REAL, day TEXT, at INTEGER, account TEXT, chat TEXT, link TEXT, kind TEXT,
    head INTEGER, probe INTEGER, media TEXT
);
CREATE INDEX raw_time ON raw (time);
CREATE INDEX raw_chat ON raw (chat);
CREATE INDEX raw_head ON raw (head);
CREATE INDEX raw_media ON raw (seq) WHERE media IS NOT NULL;
CREATE TABLE chats (account TEXT, chat TEXT, name TEXT, time REAL, day TEXT, PRIMARY KEY (account, chat));
CREATE TABLE names (name TEXT PRIMARY KEY, day TEXT);
CREATE TABLE progress (ledger TEXT PRIMARY KEY, seq INTEGER);
"""

# What SQLite's `ascii` tokenizer keeps together.
_WORD = re.compile(r"[0-9a-z\x80-\U0010ffff]+")


def folded(text: str) -> str:
    """Return `text` as the index keeps it. SQLite would stop reading at a NUL."""
    return text.casefold().replace("\0", " ")


def grams(chat: str, user: str, text: str, typed: bytes | None) -> str:
    """Return a row's search tokens: each character, each pair of characters, and tags for chat and user.

    Chinese has no word boundaries, hence the pairs. The tags let a search for a common word in a small chat
    skip that word's uses elsewhere.
    """
    if typed and (words := folded(typed.decode())) not in text:
        text += f" {words}"
    return " ".join([tag("chat", chat), tag("user", user), *text, *map(add, text, text[1:])])


def tag(key: str, value: str) -> str:
    """Return the search token that stands for a chat or a user."""
    return key + value.encode(errors="replace").hex()


def search_query(text: str) -> str:
    """Return a full-text query that finds at least the rows with `text`, or "" if it is not searchable."""
    words = _WORD.findall(text)
    tokens = [token for word in words for token in (map(add, word, word[1:]) if len(word) > 1 else [word])]
    return " ".join(f'"{token}"' for token in list(dict.fromkeys(tokens))[:12])


class _IndexedLine(msgspec.Struct, gc=False):
    """The fields of any ledger that the index uses."""

    seq: int
    time: float
    kind: str = ""
    account: str = ""
    chat: str = ""
    link: str = ""
    text: str = ""
    typed: str | None = None
    user: str = ""
    name: str = ""
    chat_name: str = ""
    message_id: Any = None
    bot: str | None = None
    action: str | None = None
    probe: bool = False
    ref: int | None = None
    status: str = ""
    took_ms: float = 0
    seqs: list[int] = []
    media: list[dict[str, Any]] = []
    turn: int = 0
    responses: list[dict[str, Any]] = []
    silent: dict[str, str] = {}
    partial: bool = False
    removed: list[int] = []


_decode = msgspec.json.Decoder(_IndexedLine).decode
Parsed = list[tuple[int, bytes, _IndexedLine]]


class HistoryLayout:
    """Tells `storage.index.Index` how to fill the tables, and how to drop a day from them."""

    version = 5
    schema = SCHEMA

    def ingest(self, db: sqlite3.Connection, ledger: str, day: str, lines: Lines) -> None:
        parsed = list(_parse(lines))
        if parsed:
            {"timeline": _index_timeline, "turns": _index_turns, "raw": _index_raw}[ledger](db, day, parsed)
            db.execute("REPLACE INTO progress VALUES (?, ?)", (ledger, parsed[-1][2].seq))

    def forget(self, db: sqlite3.Connection, ledger: str, day: str) -> None:
        if ledger == "timeline":
            db.create_function("grams", 4, grams)
            db.execute(
                "INSERT INTO search (search, rowid, grams)"
                " SELECT 'delete', seq, grams(chat, user, text, typed) FROM timeline WHERE day = ?",
                (day,),
            )
            db.execute("DELETE FROM chats WHERE day = ?", (day,))
            db.execute("DELETE FROM names WHERE day = ?", (day,))
        elif ledger == "turns":
            db.execute("DELETE FROM responses WHERE day = ?", (day,))
        db.execute(f"DELETE FROM {ledger} WHERE day = ?", (day,))

    def compact(self, db: sqlite3.Connection) -> None:
        """Free the search data of forgotten days. Deleting from that table only adds a marker to it."""
        db.execute("INSERT INTO search (search) VALUES ('optimize')")


def _parse(lines: Lines) -> Iterator[tuple[int, bytes, _IndexedLine]]:
    for at, line in lines:
        with contextlib.suppress(ValueError):  # torn by a crash
            yield at, line, _decode(line)


def _index_timeline(db: sqlite3.Connection, day: str, parsed: Parsed) -> None:
    entries = [(at, line, _texts(line)) for at, _, line in parsed if line.kind != "outcome"]
    db.executemany(
        f"INSERT OR IGNORE INTO timeline VALUES (?{', ?' * 13}{', NULL' * 5}, ?)",
        [
            (e.seq, e.time, day, at, e.account, e.chat, e.user, e.bot, e.link, e.kind, e.action,
             as_id(e.message_id), e.probe, *texts)
            for at, e, texts in entries
        ],
    )  # fmt: skip
    db.executemany(
        "INSERT INTO search (rowid, grams) VALUES (?, ?)",
        [(e.seq, grams(e.chat, e.user, *texts)) for _, e, texts in entries],
    )
    db.executemany(
        "UPDATE timeline SET status = ?, took_ms = ?, outcome = ?, message_id = ?, revised = ? WHERE seq = ?",
        [
            (o.status, o.took_ms, raw, as_id(o.message_id), o.seq, o.ref)
            for _, raw, o in parsed
            if o.kind == "outcome"
        ],
    )
    real = [e for _, e, _ in entries if e.chat and not e.probe and not e.action]
    titles = {(e.account, e.chat): title for e in real if (title := _chat_title(e))}
    db.executemany(
        "INSERT INTO chats VALUES (?, ?, ?, ?, ?) ON CONFLICT (account, chat) DO UPDATE"
        " SET name = coalesce(excluded.name, name), time = excluded.time, day = excluded.day",
        [
            (*chat, titles.get(chat), time, day)
            for chat, time in {(e.account, e.chat): e.time for e in real}.items()
        ],
    )
    names = {name for e in real for name in (e.name, e.chat_name)}
    db.executemany("REPLACE INTO names VALUES (?, ?)", [(name, day) for name in names if name])


def _texts(line: _IndexedLine) -> tuple[str, bytes | None]:
    """Return the columns `text` and `typed`. A row without the second is searched by the first."""
    return folded(line.text), None if line.typed is None else line.typed.encode()


def _chat_title(entry: _IndexedLine) -> str:
    return (
        entry.name if entry.chat == f"private:{entry.user}" and entry.name != entry.user else entry.chat_name
    )


def _index_turns(db: sqlite3.Connection, day: str, parsed: Parsed) -> None:
    turns = [(at, line) for at, _, line in parsed if line.turn]
    # The highest number wins, since a clock that steps back over midnight puts it in an earlier file.
    db.executemany(
        "REPLACE INTO responses SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8"
        " WHERE NOT EXISTS (SELECT 1 FROM responses WHERE turn = ?1 AND seq = ?2 AND line > ?3)",
        [row for at, line in turns if line.partial for row in _response_rows(day, at, line)],
    )
    db.executemany(
        "DELETE FROM responses WHERE turn = ? AND line < ?",
        [(line.turn, line.seq) for _, line in turns if not line.partial and line.seq != line.turn],
    )
    db.executemany(
        "REPLACE INTO turns SELECT ?1, ?2, ?3, ?4, ?5, ?6, nullif(?7, ?1), ?8"
        " WHERE NOT EXISTS (SELECT 1 FROM turns WHERE seq = ?1 AND revised > ?7)",
        [(line.turn, day, at, *_facets(line), line.seq, line.partial) for at, line in turns],
    )
    db.executemany(
        "UPDATE turns SET statuses = replace(statuses, ' silent ', ' answered ') WHERE seq = ?1 AND partial"
        " AND EXISTS (SELECT 1 FROM responses WHERE turn = ?1 AND status != 'refused')",
        {(line.turn,) for _, line in turns if line.partial},
    )
    db.executemany(
        "UPDATE timeline SET turn = ? WHERE seq = ?",
        [(line.turn, response["seq"]) for _, line in turns for response in line.responses],
    )


def _response_rows(day: str, at: int, line: _IndexedLine) -> Iterator[tuple[Any, ...]]:
    for one in line.responses:
        yield line.turn, one["seq"], line.seq, day, at, one["bot"], one["action"], one["status"]
    for seq in line.removed:
        yield line.turn, seq, line.seq, day, at, None, None, None


def _facets(turn: _IndexedLine) -> tuple[str, ...]:
    """Return a turn's bots, actions and statuses, each as words with a space on both sides."""
    bots, actions, statuses = (
        [response[key] for response in turn.responses] for key in ("bot", "action", "status")
    )
    statuses += ["answered" if set(statuses) - {"refused"} else "silent", *set(turn.silent.values())]
    return tuple(f" {' '.join(words)} " for words in (bots, actions, statuses))


def _index_raw(db: sqlite3.Connection, day: str, parsed: Parsed) -> None:
    rows = []
    for at, _, line in parsed:
        head, media = line.ref or line.seq, None
        if line.kind == "note.media":
            head, media = line.seqs[0], line.text.removeprefix(PREFIX)
        elif line.media and line.ref is None:
            media = " ".join(body["id"] for body in line.media)
        rows.append(
            (line.seq, line.time, day, at, line.account, line.link, line.kind, head, line.probe, media)
        )
    db.executemany(
        "INSERT OR IGNORE INTO raw VALUES"
        " (?1, ?2, ?3, ?4, ?5, (SELECT chat FROM timeline WHERE seq = ?8), ?6, ?7, ?8, ?9, ?10)",
        rows,
    )
