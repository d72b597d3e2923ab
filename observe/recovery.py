"""Closes what a crash or a full disk left open in the ledgers: actions, turns and events held for a bot."""

import asyncio
import contextlib
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Set
from typing import NamedTuple

import msgspec

from hub.filters.language import Term
from hub.onebot.codec import Json
from hub.records import Note, Outcome
from hub.stream import Stream
from observe.history.queries import History, Selection
from observe.ledgers.raw import RawLine
from observe.turns.lines import line_of
from observe.turns.model import Response, TurnLine
from observe.turns.pairing import Pairing
from storage.encoding import encode_lines
from storage.folder import DataFolder
from storage.ledger import FORMAT, Ledger
from storage.writer import LedgerWriter

NO_OUTCOME = "onebot-hub: no answer was recorded (a crash, or a disk fault). It may have been carried out"
_PAGE = 500
_RAW_FILES = 3
"""How many of the newest raw files are searched for events that were still held for a bot."""
_ON_DELIVERY = (b'"note.caught_up"', b'"note.dropped"', b'"note.handed_on"', b'"note.inherited"')


class Past(NamedTuple):
    """The records whose endings are due: those up to `last_seq`, but for the actions still `in_flight`."""

    last_seq: int
    in_flight: Set[int] = frozenset()

    def has(self, seq: int) -> bool:
        return seq <= self.last_seq and seq not in self.in_flight


class Recovery:
    """Writes the endings that never reached the ledgers. Each step is safe to repeat."""

    def __init__(
        self, folder: DataFolder, history: History, stream: Stream, writer: LedgerWriter, pairing: Pairing
    ) -> None:
        self._folder, self._history, self._stream, self._writer = folder, history, stream, writer
        self._pairing = pairing

    async def close_held_events(self, last_seq: int) -> None:
        """Record as dropped each event up to `last_seq` that was kept for a bot and has no later note."""
        held = await asyncio.to_thread(_still_held, self._folder.raw, last_seq)
        for (account, link), seqs in held.items():
            text = f"{len(seqs)} held events dropped: the hub ended with no record of their delivery"
            self._stream.publish(
                Note(account=account, link=link, kind="dropped", text=text, seqs=seqs, reason="interrupted")
            )

    async def close_actions(self, past: Past) -> None:
        """Give the outcome `unknown` to each action that has none. The index must have caught up."""
        pending = await asyncio.to_thread(self._pending_actions, past)
        for count, (seq, account, link) in enumerate(pending, 1):
            note = self._note(account, link, seq, "an action was left without an outcome")
            line = Outcome(FORMAT, note.seq, note.time, "outcome", seq, "unknown", 0, reason=NO_OUTCOME)
            self._writer.append(self._folder.timeline, [line], encode_lines)
            if count % _PAGE == 0:
                await asyncio.sleep(0)

    async def close_turns(self, past: Past) -> None:
        """End the turns that still wait for a run or for a response's outcome."""
        before: int | None = past.last_seq + 1
        while before:
            turns, before = await asyncio.to_thread(self._open_turns, before, past)
            for written, ended in turns:
                self._stream.flush()
                line = self._remembered(written.turn) or ended
                if (line.responses, line.silent) != (written.responses, written.silent):
                    note = self._note(line.account, "", line.turn, "a turn was left open")
                    line.seq, line.time = note.seq, note.time
                    self._writer.append(self._folder.turns, [line], encode_lines)

    def _remembered(self, seq: int) -> TurnLine | None:
        """Return the turn as this process knows it, which may rightly be open still."""
        turn = self._pairing.turn(seq)
        return line_of(turn, {response.seq: response for response in turn.responses}) if turn else None

    def _note(self, account: str, link: str, seq: int, text: str) -> Note:
        """Publish a note, whose number the caller's line takes. Flushing keeps each ledger in order."""
        note = Note(account=account, link=link, kind="recovered", text=text, seqs=[seq])
        self._stream.publish(note)
        self._stream.flush()
        return note

    def _pending_actions(self, past: Past) -> list[tuple[int, str, str]]:
        with self._history.reading() as db:
            rows = db.execute(
                "SELECT seq, account, link FROM timeline INDEXED BY timeline_actions"
                " WHERE action IS NOT NULL AND status IS NULL"
            )
            return [row for row in rows if past.has(row[0])]

    def _open_turns(self, before: int, past: Past) -> tuple[list[tuple[TurnLine, TurnLine]], int | None]:
        """Return a page of the open turns, each as written and as ended, and the next page's `before`."""
        # Not parsed from text, or every restart would load the parser.
        still_open = Selection(Term("status", ("pending", "running", "waiting")))
        page = self._history.page("turns", still_open, _PAGE, before)
        turns = [
            msgspec.convert(item | {"turn": item["seq"], "started": item["time"]}, TurnLine)
            for item in page["items"]
        ]
        with self._history.reading() as db:
            return [(turn, _ended(db, turn, past)) for turn in turns], page["next_before"]


def _ended(db: sqlite3.Connection, turn: TurnLine, past: Past) -> TurnLine:
    """Return a copy of the turn with its runs cancelled, and an outcome for each response that is due one."""
    silent = {bot: "cancelled" if why in ("running", "waiting") else why for bot, why in turn.silent.items()}
    responses = [msgspec.structs.replace(response) for response in turn.responses]
    for response in responses:
        if response.status == "pending" and past.has(response.seq):
            _end_response(db, response)
    return msgspec.structs.replace(turn, silent=silent, responses=responses)


def _end_response(db: sqlite3.Connection, response: Response) -> None:
    """Give a response the outcome in the timeline, which is written first, or else `unknown`."""
    row = db.execute("SELECT outcome FROM timeline WHERE seq = ?", (response.seq,)).fetchone()
    ending: Json = msgspec.json.decode(row[0]) if row and row[0] else {"reason": NO_OUTCOME}
    response.status = ending.get("status", "unknown")
    response.reason = ending.get("reason", "")
    response.message_id = ending.get("message_id")


def _still_held(raw: Ledger, last_seq: int) -> dict[tuple[str, str], list[int]]:
    """Return, by account and link, the events up to `last_seq` that were held and never ended."""
    held: dict[tuple[str, int], str] = {}
    unended: Counter[tuple[str, int]] = (
        Counter()
    )  # in a pool, an event can come back to a link that it has left
    for day in sorted(raw.days(), key=raw.last_record_of)[-_RAW_FILES:]:
        with contextlib.suppress(FileNotFoundError):
            for _, text in raw.lines(day):
                if b'"held":' in text or (b'"note.' in text and any(kind in text for kind in _ON_DELIVERY)):
                    with contextlib.suppress(ValueError):  # torn by the crash
                        line = msgspec.json.decode(text, type=RawLine)
                        places = [(line.link, seq) for seq in line.seqs or ()]
                        if line.kind != "note.inherited":
                            unended.subtract(places)
                            # Heartbeats are never kept.
                            to = line.to if line.to and line.kind != "meta.heartbeat" else {}
                            places = [(link, line.seq) for link in to.get("held", ())]
                        unended.update(places)
                        held |= dict.fromkeys(places, line.account)
    found = defaultdict(list)
    for (link, seq), account in sorted(held.items()):
        if seq <= last_seq and unended[link, seq] > 0:
            found[account, link].append(seq)
    return found
