"""`onebot-hub` with a stopwatch around each part of an event's path. It prints their CPU time as it ends.

The parts are called once for a batch, so the stopwatches cost a burst next to nothing.
"""

import atexit
import functools
import json
import threading
import time
from collections import Counter
from typing import Any

from hub.net.socket import Socket
from hub.relay import routing
from hub.relay.account import Account
from hub.stream import Stream
from observe.ledgers.raw import RawLedger
from observe.ledgers.recorder import Recorder
from onebot_hub.cli import main
from storage.index import Index
from storage.writer import LedgerWriter

LOOP = "The loop and its system calls"
PARTS = {
    "Reading frames": (Socket, "_parse"),
    "Envelopes and records": (Socket, "_hand_over"),
    "Filters and rules": (routing, "share_out"),
    "Routing, framing and writing": (Account, "fan_out"),
    "Timeline and turns": (Recorder, "__call__"),
    "Raw lines": (RawLedger, "__call__"),
    "Other listeners, and freeing the records": (Stream, "flush"),
    "The writer's thread": (LedgerWriter, "_write_all"),
    "The index's thread": (Index, "_ingest"),
}


class Stopwatch(threading.local):
    """Charges a thread's CPU time to the innermost part that runs. Between parts, the loop's is its own."""

    def __init__(self, spent_s: Counter[str]) -> None:
        self._spent_s = spent_s
        self._parts = [LOOP if threading.current_thread() is threading.main_thread() else ""]
        self._since: float | None = None

    def time(self, part: str, owner: object, name: str) -> None:
        function = getattr(owner, name)

        @functools.wraps(function)
        def timed(*arguments: Any, **keywords: Any) -> Any:
            self._charge()
            self._parts.append(part)
            try:
                return function(*arguments, **keywords)
            finally:
                self._charge()
                self._parts.pop()

        setattr(owner, name, timed)

    def _charge(self) -> None:
        now = time.thread_time()
        self._spent_s[self._parts[-1]] += now - (self._since or now)
        self._since = now


if __name__ == "__main__":
    spent_s: Counter[str] = Counter(dict.fromkeys([LOOP, *PARTS], 0))
    stopwatch = Stopwatch(spent_s)
    for part, (owner, name) in PARTS.items():
        stopwatch.time(part, owner, name)
    atexit.register(lambda: print(json.dumps({part: spent_s[part] for part in (LOOP, *PARTS)})))
    main()
