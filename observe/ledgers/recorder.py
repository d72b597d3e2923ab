"""Reads each record once, for the timeline and for turns."""

from collections.abc import Callable

from hub.records import ActionRecord, EventRecord, Note, OutcomeRecord, Record
from observe.ledgers.timeline import Outcome, Timeline, TimelineEntry
from observe.turns.lines import line_of
from observe.turns.pairing import Pairing
from storage.encoding import encode_lines
from storage.folder import DataFolder
from storage.log import get_logger
from storage.writer import LedgerWriter

log = get_logger(__name__)

_LINE_WEIGHT = 500


class Recorder:
    def __init__(
        self, folder: DataFolder, writer: LedgerWriter, timeline: Timeline, pairing: Pairing
    ) -> None:
        self._folder, self._writer = folder, writer
        self._timeline, self._pairing = timeline, pairing
        self.watchers: list[Callable[[list[Record], list[TimelineEntry | Outcome]], None]] = []
        """Given each batch of records with its timeline lines, once turns are up to date."""
        self._forgotten: dict[str, int] = {}

    def forget(self, user: str, up_to: int) -> None:
        """A late answer must not write one of their turns anew, nor a mention bring their name back."""
        self._forgotten[user] = up_to
        self._timeline.forget(user)

    def __call__(self, records: list[Record]) -> None:
        lines: list[TimelineEntry | Outcome] = []
        self._pairing.settle(records[0].tick)
        for record in records:
            try:
                self._take(record, lines)
            except Exception:
                log.exception(f"could not read record {record.seq}; the raw ledger has it")
        turns = [line_of(*changed) for changed in self._pairing.take_changes().items()]
        turns.sort(key=lambda line: line.seq)
        if self._forgotten:
            turns = [turn for turn in turns if turn.turn > self._forgotten.get(turn.user, 0)]
        self._writer.append(self._folder.timeline, lines, encode_lines, _LINE_WEIGHT * len(lines))
        self._writer.append(self._folder.turns, turns, encode_lines, _LINE_WEIGHT * len(turns))
        for watcher in self.watchers:
            watcher(records, lines)

    def _take(self, record: Record, lines: list[TimelineEntry | Outcome]) -> None:
        if isinstance(record, EventRecord):
            if not record.event.is_meta:
                lines.append(entry := self._timeline.event(record))
                self._pairing.event(record, entry)
        elif isinstance(record, ActionRecord):
            lines.append(entry := self._timeline.action(record.action, record.account))
            self._pairing.action(record.action, entry, record.tick)
        elif isinstance(record, OutcomeRecord):
            lines.append(outcome := self._timeline.outcome(record))
            self._pairing.outcome(outcome)
        elif isinstance(record, Note):
            self._pairing.note(record)
