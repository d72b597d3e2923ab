"""Writes the raw ledger, which has one line for every record of the stream."""

import base64
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from hub.onebot.classes import SECRET_REQUESTS
from hub.onebot.codec import MalformedError, dumps, split
from hub.records import ActionRecord, EventRecord, Fate, FrameRecord, Note, OutcomeRecord, Record, Redecision
from observe.ledgers import bodies
from observe.ledgers.causes import CauseLine, cause_lines
from observe.operations.results import BodyReference
from storage.blobs import PREFIX, Blobs
from storage.encoding import encode_lines
from storage.folder import DataFolder
from storage.ledger import FORMAT
from storage.secrets import MASK, SECRETS
from storage.writer import LedgerWriter

_RECORD_WEIGHT = 1500
_NEVER_SECRET = ("action", "status", "retcode", "echo")
_CREDENTIAL_KEY = re.compile(rb'"(cookies|csrf_token|token|bkn|clientkey|rkey|p?skey)"')


class RawLine(msgspec.Struct, omit_defaults=True, gc=False):
    """One line of the raw ledger. Fields that have their default are left out."""

    v: int
    seq: int
    time: float
    account: str
    link: str
    kind: str
    dir: str = ""
    ref: int | None = None
    to: dict[Fate, list[str]] | None = None
    why: list[CauseLine] | None = None
    probe: bool = False
    recovered: bool = False
    text: str = ""
    reason: str = ""
    seqs: list[int] | None = None
    run: int | None = None
    withheld: bool = False
    media: list[BodyReference] | None = None
    frame: str | None = None
    frame_base64: str | None = None


class RawLedger:
    """Subscribes to the stream, and hands each batch to the writer."""

    def __init__(self, folder: DataFolder, writer: LedgerWriter) -> None:
        self._folder, self._writer = folder, writer

    def __call__(self, records: list[Record]) -> None:
        frames = [r.event.frame if type(r) is EventRecord else getattr(r, "frame", b"") for r in records]
        if max(map(len, frames)) < bodies.SHORTEST_BODY:
            self._writer.append(self._folder.raw, records, self._encode)
        else:  # a large frame's bodies go to the disk as it is encoded
            weight = sum(map(len, frames)) + _RECORD_WEIGHT * len(records)
            self._writer.append_slow(self._folder.raw, records, self._encode, weight)

    def _encode(self, records: Sequence[Record]) -> bytes:
        lines = []
        # Events that fared alike share their fates and causes, so those are read once, by `id`.
        fates: dict[int, dict[Fate, list[str]]] = {}
        causes: dict[int, list[CauseLine]] = {}
        for record in records:
            line = RawLine(FORMAT, record.seq, record.time, record.account, record.link, "")
            lines.append(line)
            if isinstance(record, EventRecord):
                if (key := id(record.fates)) not in fates:
                    fates[key] = _by_fate(record.fates)
                line.kind, line.dir, line.to = record.event.kind, "in", fates[key]
                line.probe, line.recovered = record.probe, record.recovered
                if record.causes:
                    if (key := id(record.causes)) not in causes:
                        causes[key] = cause_lines(record.causes)
                    line.why = causes[key]
                self._set_frame(line, record.event.frame)
            elif isinstance(record, ActionRecord):
                line.kind, line.dir, line.probe = "action", "in", record.action.probe
                self._set_frame(line, record.frame, record.action.request.verb in SECRET_REQUESTS)
            elif isinstance(record, OutcomeRecord):
                action = record.action
                line.kind, line.dir, line.ref, line.probe = "reply", "out", action.seq, action.probe
                self._set_frame(line, record.frame, action.has_secret_reply)
            elif isinstance(record, FrameRecord):
                line.kind, line.dir, line.ref = record.kind, record.direction, record.ref
                # Such a frame is too broken to tell what it is.
                is_suspect = record.kind == "invalid" and bool(_CREDENTIAL_KEY.search(record.frame))
                self._set_frame(line, record.frame, record.secret or is_suspect)
            elif isinstance(record, Note):
                line.kind, line.text = f"note.{record.kind}", record.text
                line.reason, line.seqs, line.run = record.reason, record.seqs or None, record.run
                if isinstance(record, Redecision):
                    line.ref, line.why = record.ref, cause_lines(record.causes) or None
        return encode_lines(lines)

    def _set_frame(self, line: RawLine, frame: bytes, is_secret: bool = False) -> None:
        if is_secret:
            line.withheld, frame = True, _without_content(frame)
        try:
            if len(frame) < bodies.SHORTEST_BODY:
                line.frame = frame.decode()
            else:
                self._set_large_frame(line, frame)
        except UnicodeDecodeError:
            # The writer cannot look into base64.
            masked = SECRETS.mask(frame.decode("latin-1")).encode("latin-1", "replace")
            line.frame_base64 = base64.b64encode(masked).decode()

    def _set_large_frame(self, line: RawLine, frame: bytes) -> None:
        parts: list[str] = []
        media: list[BodyReference] = []
        length = 0
        for piece in bodies.move_out(frame, self._folder.media):
            if isinstance(piece, str):
                media.append({"id": piece, "at": length})
            # Masked here, since the offsets count the masked text.
            parts.append(PREFIX + piece if isinstance(piece, str) else SECRETS.mask(piece.decode()))
            length += len(parts[-1])
        line.frame, line.media = "".join(parts), media or None


def frame_of(line: dict[str, Any], blobs: Blobs) -> bytes:
    """Return the exact bytes that a raw line stands for."""
    if "frame_base64" in line:
        return base64.b64decode(line["frame_base64"])
    return bodies.put_back(line.get("frame", ""), line.get("media", []), blobs)


def _by_fate(fates: dict[str, Fate]) -> dict[Fate, list[str]]:
    grouped: dict[Fate, list[str]] = {}
    for link, fate in fates.items():
        grouped.setdefault(fate, []).append(link)
    return grouped


def _without_content(frame: bytes) -> bytes:
    try:
        fields = split(frame)
    except MalformedError:
        return MASK.encode()
    # A failure's text is all that an orphan has to say, and a failure carries no credentials.
    is_failure = bytes(fields.get("status", b"")) == b'"failed"'
    kept = (*_NEVER_SECRET, "message", "msg", "wording") if is_failure else _NEVER_SECRET
    return dumps({key: value if key in kept else MASK for key, value in fields.items()})
