"""Writes the timeline and turns ledgers, and adds what it has read to the records."""

from operator import attrgetter

from hub.onebot.classes import POSTS
from hub.records import ActionRecord, EventRecord, Note, Outcome, OutcomeRecord, Record, TimelineEntry
from observe.ledgers.timeline import Timeline
from observe.turns.lines import line_of
from observe.turns.model import Turn
from observe.turns.pairing import Pairing
from storage.encoding import encode_lines
from storage.folder import DataFolder
from storage.log import get_logger
from storage.writer import LedgerWriter

log = get_logger(__name__)


class Recorder:
    """The stream's first subscriber, so that all others find each record's `entry` and turn filled in."""

    def __init__(
        self, folder: DataFolder, writer: LedgerWriter, timeline: Timeline, pairing: Pairing
    ) -> None:
        self._folder, self._writer = folder, writer
        self._timeline, self._pairing = timeline, pairing
        self._forgotten: dict[str, int] = {}
        self.in_flight: set[int] = set()
        """The numbers of the actions whose outcome is still to come."""

    def forget(self, user: str, up_to: int) -> None:
        """Forget a person's name, and never write their turns up to this number again on a late answer."""
        self._forgotten[user] = up_to
        self._timeline.forget(user)

    def __call__(self, records: list[Record]) -> None:
        lines: list[TimelineEntry | Outcome] = []
        self._pairing.settle(records[0].tick)
        for record in records:
            try:
                self._take(record, lines)
            except Exception:
                log.exception("could not read a record; the raw ledger has it", seq=record.seq)
        turns = []
        for turn, responses in self._pairing.take_changes().items():
            turns.append(line_of(turn, responses))
            if responses:
                cause = records[turn.changed_seq - records[0].seq]
                cause.answered = cause.answered or {}
                cause.answered[turn.entry.seq] = _bots_that_posted(turn)
        turns.sort(key=attrgetter("seq"))
        if self._forgotten:
            turns = [turn for turn in turns if turn.turn > self._forgotten.get(turn.user, 0)]
        self._writer.append(self._folder.timeline, lines, encode_lines)
        self._writer.append(self._folder.turns, turns, encode_lines)

    def _take(self, record: Record, lines: list[TimelineEntry | Outcome]) -> None:
        if isinstance(record, EventRecord):
            if not record.event.is_meta:
                record.entry = entry = self._timeline.event(record)
                lines.append(entry)
                if (turn := self._pairing.event(record, entry)) and turn.triggers:
                    record.answer_times_s = _answer_times_s(turn)
        elif isinstance(record, ActionRecord):
            self.in_flight.add(record.seq)
            record.entry = entry = self._timeline.action(record.action, record.account)
            lines.append(entry)
            self._pairing.action(record.action, entry, record.tick)
        elif isinstance(record, OutcomeRecord):
            self.in_flight.discard(record.action.seq)
            lines.append(outcome := self._timeline.outcome(record))
            self._pairing.outcome(outcome)
        elif isinstance(record, Note):
            self._pairing.note(record)


def _answer_times_s(turn: Turn) -> dict[str, float]:
    return {bot: max(one.latencies, default=0) for bot, one in turn.triggers.items() if one.is_live}


def _bots_that_posted(turn: Turn) -> list[str]:
    return [
        bot
        for bot, responses in (turn.answers.by_bot.items() if turn.answers else ())
        if any(one.action in POSTS and one.status not in ("refused", "failed") for one in responses)
    ]
