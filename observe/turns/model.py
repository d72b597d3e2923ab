"""Defines a turn in memory, and as a line of the ledger."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from hub.onebot.message import looks_like_command
from hub.records import Outcome, TimelineEntry
from observe.turns.labels import Evidence, Silence
from observe.turns.triggers import Trigger
from storage.ledger import FORMAT

LONGEST_TEXT = 500


class Response(msgspec.Struct, gc=False):
    """An action that a bot sent because of a turn's message."""

    seq: int
    bot: str
    action: str
    chat: str
    text: str
    latency_ms: float
    evidence: Evidence
    status: str = "pending"
    reason: str = ""
    message_id: Any = None


class TurnLine(msgspec.Struct, gc=False):
    """A turn as the ledger holds it. `observe.turns.lines` says how a turn's lines add up."""

    v: int
    seq: int
    time: float
    turn: int
    started: float
    account: str
    chat: str
    kind: str
    user: str
    name: str
    message_id: Any
    text: str
    probe: bool
    responses: list[Response]
    silent: dict[str, Silence]
    run: int | None = None


class _Answers(msgspec.Struct):
    """A turn's responses, kept so that one more costs the same however many there are."""

    all: list[Response] = []
    by_bot: dict[str, list[Response]] = {}
    refused: Counter[str] = msgspec.field(default_factory=Counter)


class Turn(msgspec.Struct, eq=False, gc=False):
    """A message and what bots did about it. Every `tick` and `now` is a reading of the monotonic clock."""

    entry: TimelineEntry
    tick: float
    opening: str
    addressed: bool
    triggers: dict[str, Trigger]
    reach: dict[str, Silence]
    """By bot, the reason to give if it does not answer. Turns share this dict: replace it, never edit it."""
    changed_seq: int
    changed_time: float
    answers: _Answers | None = None
    """None until the first one, since most turns never get any."""
    delivered_late: dict[str, float] | None = None
    """By bot, the tick at which it caught up with the message."""
    run: int | None = None
    """The agent's run that read it."""
    shares: dict[str, float] | None = None
    """By bot, how much this message has added to the hunch about its opening."""

    @property
    def responses(self) -> Sequence[Response]:
        """Return all responses, oldest first."""
        return self.answers.all if self.answers else ()

    @property
    def is_command(self) -> bool:
        """Whether its form shows that it is for a bot: it has a command's prefix, or mentions the account."""
        return self.addressed or looks_like_command(self.opening)

    def answers_of(self, bot: str) -> Sequence[Response]:
        """Return one bot's responses, oldest first."""
        return self.answers.by_bot.get(bot, ()) if self.answers else ()

    def age(self, bot: str, now: float) -> float:
        """Return the seconds since that bot got the message."""
        return now - (self.delivered_late.get(bot, self.tick) if self.delivered_late else self.tick)

    def tick_of(self, response: Response) -> float:
        return self.tick + response.latency_ms / 1000

    def add(self, response: Response) -> None:
        answers = self.answers = self.answers or _Answers()
        insort(answers.all, response, key=seq_of)
        insort(answers.by_bot.setdefault(response.bot, []), response, key=seq_of)
        answers.refused[response.bot] += response.status == "refused"

    def remove(self, response: Response) -> None:
        assert self.answers
        for responses in (self.answers.all, self.answers.by_bot[response.bot]):
            del responses[bisect_left(responses, response.seq, key=seq_of)]
        self.answers.refused[response.bot] -= response.status == "refused"

    def finish(self, response: Response, outcome: Outcome) -> None:
        """Record how one of its pending responses ended."""
        assert self.answers
        response.status, response.reason = outcome.status, outcome.reason
        response.message_id = outcome.message_id
        self.answers.refused[response.bot] += response.status == "refused"

    def silent(self) -> dict[str, Silence]:
        """Return why each bot that did not answer was silent."""
        if not self.answers:
            return self.reach
        silent = dict(self.reach)
        for bot, responses in self.answers.by_bot.items():
            if len(responses) > self.answers.refused[bot]:
                silent.pop(bot, None)
            elif responses:
                silent[bot] = "refused"
        return silent

    def line(self, responses: Iterable[Response] | None = None) -> TurnLine:
        """Return the turn as a line of the ledger, with these of its responses or else all."""
        entry = self.entry
        kind, text = ("unprompted", "") if entry.action else (entry.kind, entry.text[:LONGEST_TEXT])
        copies, silent = [], self.reach
        if self.answers:
            # Copies, because the responses go on changing.
            copies = [*map(msgspec.structs.replace, self.responses if responses is None else responses)]
            silent = self.silent()
        return TurnLine(
            FORMAT, self.changed_seq, self.changed_time, entry.seq, entry.time, entry.account, entry.chat,
            kind, entry.user, entry.name, entry.message_id, text, entry.probe, copies, silent, self.run,
        )  # fmt: skip


def seq_of(response: Response) -> int:
    return response.seq
