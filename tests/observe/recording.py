"""Feeds the real recorder, ledgers and index by hand, with a clock that the test moves."""

import itertools
import json
from datetime import datetime

from hub.action import Action, Origin
from hub.filters.language import parse_filter
from hub.onebot.events import Event
from hub.onebot.requests import parse_request, request_frame
from hub.records import ActionRecord, EventRecord, OutcomeRecord
from observe.history.queries import History, Selection
from observe.ledgers.recorder import Recorder
from observe.ledgers.timeline import Timeline
from observe.turns.pairing import Pairing
from observe.turns.triggers import Triggers
from storage.folder import DataFolder
from storage.state import StateStore
from storage.writer import LedgerWriter
from tests.rig import SELF_ID, group_message


class Recording:
    def __init__(self, path):
        self.folder, self.writer = DataFolder(path), LedgerWriter()
        self.pairing = Pairing(Triggers(StateStore(None).map("triggers", 100)), str)
        self.recorder = Recorder(self.folder, self.writer, Timeline(), self.pairing)
        self.history = History(self.folder)
        self.history.index.start()
        self.now, self.tick = datetime(2026, 3, 1, 12).timestamp(), 1000.0
        self.seqs = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.writer.close()
        self.history.index.close()

    def record(self, kind, **fields):
        self.now += 0.03
        self.tick += 0.03
        fields = {"account": str(SELF_ID), "link": "qq"} | fields
        record = kind(seq=next(self.seqs), time=self.now, tick=self.tick, **fields)
        if kind is ActionRecord:
            action = record.action
            action.seq, action.time, action.tick = record.seq, record.time, record.tick
        self.recorder([record])
        return record

    def hear(self, message, probe=False, **fields):
        """Return the event's record. `message` is a whole event, or the content of a group message."""
        body = message if isinstance(message, dict) else group_message(message, **fields)
        event = Event(json.dumps(body).encode())
        account = str(body["self_id"])
        return self.record(EventRecord, account=account, event=event, fates={"a": "sent"}, probe=probe)

    def say(self, message, bot="a", verb="send_group_msg", probe=False):
        frame = request_frame(verb, {"group_id": 20001, "message": message})
        action = Action(parse_request(frame), Origin(bot, bot, is_bot=True), print, 0, "group:20001")
        action.probe = probe
        return self.record(ActionRecord, action=action, frame=frame).action

    def end(self, action, status="ok"):
        fields = {"frame": b"", "retcode": 0, "reason": "", "message_id": 900_000 + action.seq}
        self.record(OutcomeRecord, action=action, status=status, **fields)

    def indexed(self):
        self.writer.written().result(60)
        self.history.index.caught_up().result(60)
        assert not self.history.index.problem
        return self.history

    def items(self, view, source=""):
        return self.indexed().page(view, Selection(parse_filter(source)), 10_000)["items"]
