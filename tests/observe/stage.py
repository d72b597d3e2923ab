"""Feeds the real timeline and pairing by hand, with a clock that the test moves."""

import itertools
import json

from hub.action import Action, Origin
from hub.onebot.events import Event
from hub.onebot.requests import parse_request, request_frame
from hub.records import EventRecord, Note
from observe.ledgers.timeline import Timeline
from observe.turns.pairing import Pairing
from observe.turns.triggers import Triggers
from storage.state import StateStore
from tests.rig import SELF_ID, group_message


class Stage:
    def __init__(self):
        self.kept = StateStore(None).map("triggers", 100)
        self.triggers = Triggers(self.kept)
        self.timeline, self.pairing = Timeline(), Pairing(self.triggers, str)
        self.now, self.tick = 1_800_000_000.0, 1000.0
        self.turns, self._seqs = {}, itertools.count(1)

    def wait(self, seconds):
        self.now += seconds
        self.tick += seconds
        self.pairing.settle(self.tick)

    def hear(self, message, after=0.2, fates=None, probe=False, **fields):
        """Return the record's number, which is its message id too."""
        self.wait(after)
        seq = next(self._seqs)
        body = message if isinstance(message, dict) else group_message(message, message_id=seq, **fields)
        event, fates = Event(json.dumps(body).encode()), fates or {"a": "sent", "b": "sent"}
        record = EventRecord(account=str(SELF_ID), link="qq", event=event, fates=fates, probe=probe)
        record.seq, record.time, record.tick = seq, self.now, self.tick
        self.pairing.event(record, self.timeline.event(record))
        return seq

    def chatter(self, count=6):
        for number in range(count):
            self.hear(f"闲聊{chr(0x4E00 + next(self._seqs) % 9000)}没有什么意思", 0.1, user=30010 + number)

    def act(self, name, bot="a", after=0.2, probe=False, **params):
        self.wait(after)
        request, seq = parse_request(request_frame(name, params)), next(self._seqs)
        chat = next(iter(request.chats), "")
        action = Action(request, Origin(bot, bot, is_bot=True), print, 0, chat, seq, self.now, probe=probe)
        self.pairing.action(action, self.timeline.action(action, str(SELF_ID)), self.tick)
        return seq

    def say(self, message, bot="a", after=0.2, group=20001, **params):
        return self.act("send_group_msg", bot, after, group_id=group, message=message, **params)

    def note(self, kind, link, seqs, reason=""):
        note = Note(account=str(SELF_ID), link=link, kind=kind, text="", seqs=seqs, reason=reason)
        note.seq, note.time, note.tick = next(self._seqs), self.now, self.tick
        self.pairing.note(note)

    def teach(self, command, answer, bot="a", times=3):
        for _ in range(times):
            self.hear(command, after=30)
            self.say(answer, bot, after=1)
        self.wait(30)

    def turn(self, seq):
        self.turns |= {turn.entry.seq: turn.line() for turn in self.pairing.take_changes()}
        return self.turns.get(seq)

    def cause_of(self, action):
        """Return the number of its cause, and the evidence. No action may be in two turns."""
        self.turn(0)
        (found,) = [
            (None if line.kind == "unprompted" else seq, response.evidence)
            for seq, line in self.turns.items()
            for response in line.responses
            if response.seq == action
        ]
        return found
