"""Removes one person from the ledgers. It blocks, and runs on a thread."""

import base64
import contextlib
import re
from collections import Counter
from collections.abc import Callable
from functools import partial

import msgspec

from hub.onebot.codec import Json
from observe.history.person import FORGOTTEN, Person
from storage.blobs import PREFIX
from storage.encoding import encode
from storage.folder import DataFolder
from storage.ledger import Ledger

_HANDLE = re.compile(r'\b(?:message_id|file|file_id|id)(?:":\s*"?|=)([^",}\]]{1,300})')
"""What names a message or a part of it, in JSON or in a CQ code."""
_FETCHING_ACTION = re.compile(r'"(?:get_(?:record|image|file|forward_msg)|fetch_ptt_text|voice_msg_to_text)"')
"""The actions whose replies hold what a person sent, without that person's number."""
_WORDING = ("text", "typed", "reason")
_SPEECH = ("message", "action.send")
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError)
"""What reading a line raises if it is torn, or has a wrong byte in a key."""
SAME_RECORD_S = 3600
"""Under a wrong clock 0.1.0 used numbers twice, so a number counts only near the time of its record."""

_Revise = Callable[[Json], Json | None]


class Forgetting:
    """`scan` finds a person's records, and `run` deletes them. Both raise OSError, and can be repeated."""

    def __init__(self, folder: DataFolder, user: str) -> None:
        self._folder, self.person = folder, Person(user)
        self.is_known = False
        """Some record has the number as a person's."""
        self.is_account = False
        self.counts: Counter[str] = Counter()
        """The lines removed from each ledger, the `media` files removed, and the lines of others `edited`."""
        self.texts: set[str] = set()
        """What they said, so that the examples of learned commands can be removed too."""
        self.names: dict[str, set[str]] = {}
        """What they were called, by the `account/chat` in which they appeared."""
        self.seqs: dict[int, float] = {}
        """Their records, and what bots did about them, each with its time."""
        self._naming: set[int] = set()
        """Other people's records that name them by number, as a mention does."""
        self._their_handles: set[str] = set()
        self._their_media: set[str] = set()
        self._other_media: set[str] = set()
        self._affected: set[tuple[Ledger, str]] = set()
        self._scanned_seq = 0

    def progress(self) -> Json:
        """Return what a second try needs, since a ledger that is done no longer says what is theirs."""
        names = {chat: sorted(names) for chat, names in self.names.items()}
        return {"seqs": list(self.seqs.items()), "naming": sorted(self._naming), "names": names}

    def resume(self, progress: Json) -> None:
        self.seqs |= dict(progress["seqs"])
        self._naming.update(progress["naming"])
        self.names |= {chat: set(names) for chat, names in progress["names"].items()}

    def scan(self) -> None:
        folder = self._folder
        self._scanned_seq = min(ledger.last_record().seq for ledger in folder.ledgers)
        _visit(folder.timeline, self._note_entry)
        _visit(folder.turns, self._note_turn)
        for ledger, revise in self._revisers:
            for day in sorted(ledger.days(), key=ledger.last_record_of):
                with contextlib.suppress(FileNotFoundError):  # retention was quicker
                    if sum(self._revised(ledger, revise, line) is not line for _, line in ledger.lines(day)):
                        self._affected.add((ledger, day))
        self.counts["media"] = sum(folder.media.path(one).exists() for one in self._only_their_media)

    def run(self) -> None:
        self.counts = Counter(media=self.counts["media"])
        for blob_id in self._only_their_media:  # first, while the lines that lead to them are there
            self._folder.media.path(blob_id).unlink(missing_ok=True)
        for ledger, revise in self._revisers:
            for day in ledger.days():
                # Lines may have come since the scan.
                if (ledger, day) in self._affected or ledger.last_record_of(day).seq > self._scanned_seq:
                    with contextlib.suppress(FileNotFoundError):
                        ledger.rewrite(day, partial(self._revised, ledger, revise))

    @property
    def _revisers(self) -> list[tuple[Ledger, _Revise]]:
        """Return each ledger with its reviser. Raw is first, since it finds more of their records."""
        raw, timeline, turns = self._folder.raw, self._folder.timeline, self._folder.turns
        return [(raw, self._revise_raw), (turns, self._revise_turn), (timeline, self._revise_entry)]

    @property
    def _only_their_media(self) -> set[str]:
        return self._their_media - self._other_media

    def _is_theirs(self, record: Json) -> bool:
        return record.get("user") == self.person.user or record.get("chat") == f"private:{self.person.user}"

    def _note_entry(self, entry: Json) -> None:
        user = self.person.user
        self.is_account |= entry.get("account") == user
        self.person.is_also_group |= entry.get("chat") == f"group:{user}"
        if entry.get("user") == user:
            self.names.setdefault(f"{entry['account']}/{entry['chat']}", set()).add(entry.get("name", ""))
            self.texts.add(entry.get("text", ""))
        if self._is_theirs(entry):
            self.is_known = True
            self.seqs[entry["seq"]] = entry["time"]
        elif user in entry.get("people", ()):
            self._note_naming(entry, is_speech=entry["kind"].startswith(_SPEECH))
        elif "action" in entry and not entry["kind"].startswith(_SPEECH) and self.person.is_in(entry["text"]):
            self.seqs[entry["seq"]] = entry["time"]

    def _note_turn(self, turn: Json) -> None:
        if self._is_theirs(turn):
            for response in turn["responses"]:  # the first line with a response is written at its time
                self.seqs.setdefault(response["seq"], turn["time"])

    def _note_naming(self, record: Json, is_speech: bool) -> None:
        """Note a record that names them. Speech stays without the mention; a notice or an action goes."""
        self.is_known = True
        if is_speech:
            self._naming.add(record["seq"])
        else:
            self.seqs.setdefault(record["seq"], record["time"])

    def _revised(self, ledger: Ledger, revise: _Revise, line: bytes) -> bytes:
        try:
            record = msgspec.json.decode(line, type=Json)
            revised = revise(record)
        except _UNREADABLE:
            # A line that a crash cut short may have their words and not yet their number.
            if line.endswith(b"}\n") and not self.person.is_in(line.decode(errors="replace")):
                return line
            record, revised = {}, None
        if revised == record:
            return line
        self.counts[ledger.name if revised is None else "edited"] += 1
        return b"" if revised is None else encode(revised) + b"\n"

    def _is_noted(self, seq: int | None, time: float) -> bool:
        return seq in self.seqs and abs(self.seqs[seq] - time) < SAME_RECORD_S

    def _is_gone(self, record: Json, *keys: str, clock: str = "time") -> bool:
        user = record.get("user")
        if user and record["kind"].startswith("message") and user != record["account"]:
            return self._is_theirs(record)  # a message says itself whose it is
        return self._is_theirs(record) or any(self._is_noted(record.get(key), record[clock]) for key in keys)

    def _revise_entry(self, entry: Json) -> Json | None:
        return None if self._is_gone(entry, "seq", "ref") else self._cleaned(entry, entry["seq"])

    def _revise_turn(self, turn: Json) -> Json | None:
        """Return the turn without them, or None if it is theirs, which its `turn` says and not its `seq`."""
        if "turn" not in turn:  # a gap
            return turn
        if self._is_gone(turn, "turn", clock="started"):
            return None
        responses = [
            self._cleaned(one, one["seq"])
            for one in turn["responses"]
            if not self._is_theirs(one) and not self._is_noted(one["seq"], turn["time"])
        ]
        return self._cleaned(turn, turn["turn"]) | {"responses": responses}

    def _revise_raw(self, line: Json) -> Json | None:
        """Return the line unchanged, or None to delete it. A frame is never edited."""
        media = {body["id"] for body in line.get("media", ())}
        kind = line.get("kind", "")
        media |= {line["text"].removeprefix(PREFIX)} if kind == "note.media" else set()
        content = line.get("frame", "") + line.get("text", "")
        content += base64.b64decode(line.get("frame_base64", "")).decode("latin-1")
        is_fetch = kind == "action" and _FETCHING_ACTION.search(content)
        if is_fetch and not self._their_handles.isdisjoint(_HANDLE.findall(content)):
            self.seqs.setdefault(line["seq"], line["time"])
        if self.person.is_named_in(content):  # timelines of format 1 may lack `people`
            self._note_naming(line, is_speech=not kind.startswith(("notice", "request")))
        is_their_download = kind == "note.media" and self._is_noted(line["seqs"][0], line["time"])
        if is_their_download or self._is_gone(line, "seq", "ref"):
            self._their_handles.update(_HANDLE.findall(content))
            self._their_media |= media
            return None
        self._other_media |= media
        return None if self.person.is_in(content) else line

    def _cleaned(self, record: Json, seq: int) -> Json:
        """Return the record without their number, and without their name where it stands for a mention."""
        cleaned = {key: self.person.without(record[key]) for key in _WORDING if key in record}
        if seq in self._naming and "text" in cleaned:
            names = {name for names in self.names.values() for name in names if name}
            for name in sorted(names, key=len, reverse=True):
                cleaned["text"] = cleaned["text"].replace(f"@{name}", f"@{FORGOTTEN}")
        if self.person.user in record.get("people", ()):
            return record | cleaned | {"people": [one for one in record["people"] if one != self.person.user]}
        return record | cleaned


def _visit(ledger: Ledger, note: Callable[[Json], None]) -> None:
    for day in sorted(ledger.days(), key=ledger.last_record_of):
        with contextlib.suppress(FileNotFoundError):
            for _, line in ledger.lines(day):
                with contextlib.suppress(*_UNREADABLE):
                    note(msgspec.json.decode(line, type=Json))
