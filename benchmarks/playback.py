"""Plays messages and actions to the real turn pairing without I/O, and scores where the actions end up."""

import json
from dataclasses import dataclass
from typing import Any

from hub.action import Action, Origin
from hub.onebot.events import Event
from hub.onebot.requests import parse_request, request_frame
from hub.records import EventRecord, Fate
from observe.ledgers.timeline import Timeline
from observe.turns import triggers
from observe.turns.pairing import Pairing
from storage.state import StateStore


@dataclass(frozen=True)
class Score:
    answers: int = 0
    right: int = 0
    right_by_last_message: int = 0
    """The baseline: the quoted message if there is one, and else the last."""

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(sum, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def share(self) -> float:
        return self.right / self.answers

    @property
    def baseline_share(self) -> float:
        return self.right_by_last_message / self.answers


class Playback:
    """A hub that starts out knowing nothing. Every message reaches all of `bots`."""

    def __init__(self, account: int, bots: list[str]) -> None:
        self._account = str(account)
        self.triggers = triggers.Triggers(StateStore(None).map("triggers", triggers.MAX_TRIGGERS))
        self._timeline, self._pairing = Timeline(), Pairing(self.triggers, bot_of=str)
        self._fates: dict[str, Fate] = dict.fromkeys(bots, "sent")
        self._seq = 0
        self._causes: dict[int, Any] = {}

    def event(self, at: float, body: dict[str, Any]) -> None:
        event = Event(json.dumps(body | {"self_id": self._account}).encode())
        record = EventRecord(account=self._account, link="qq", event=event, fates=self._fates)
        record.seq, record.time, record.tick = self._advance(at), at, at
        self._pairing.event(record, self._timeline.event(record))

    def action(self, at: float, bot: str, verb: str, params: dict[str, Any]) -> None:
        request, origin = parse_request(request_frame(verb, params)), Origin(bot, bot, is_bot=True)
        action = Action(request, origin, print, 0, next(iter(request.chats), ""), self._advance(at), at)
        self._pairing.action(action, self._timeline.action(action, self._account), at)
        for turn, responses in self._pairing.take_changes().items():
            self._causes |= {seq: turn.entry.message_id for seq, response in responses.items() if response}

    def causes(self) -> list[Any]:
        """Return, for each action in order, the id of the message in whose turn it is now, or None."""
        return [cause for _, cause in sorted(self._causes.items())]

    def _advance(self, at: float) -> int:
        self._pairing.settle(at)
        self._seq += 1
        return self._seq
