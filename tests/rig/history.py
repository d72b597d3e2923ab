"""Writes earlier days into a data folder."""

import random
import time

from storage.encoding import encode_lines
from storage.folder import DataFolder
from storage.ledger import day_of
from storage.retention import DAY_S
from tests.rig.events import SELF_ID


def write_history(data, days, messages_a_day):
    """Write a timeline for each of the last `days` days, and a raw line that says the hub just stopped."""
    data.mkdir(exist_ok=True)
    folder, noise, seq = DataFolder(data), random.Random(0), 0
    shared = {"v": 1, "account": str(SELF_ID), "link": "upstream"}
    message = shared | {"kind": "message.group", "chat": "group:20001", "origin": "upstream", "user": "30001"}
    for ago in range(days, 0, -1):
        when, lines = time.time() - ago * DAY_S, []
        for _ in range(messages_a_day):
            words = "".join(chr(0x4E00 + noise.randrange(500)) for _ in range(20))
            lines.append(message | {"seq": (seq := seq + 1), "time": when, "text": f"旧话 {words}"})
        folder.timeline.append(day_of(when), encode_lines(lines))
    stopped = shared | {"seq": seq + 1, "time": time.time(), "kind": "note.stopped", "text": "stopping"}
    folder.raw.append(day_of(time.time()), encode_lines([stopped]))
