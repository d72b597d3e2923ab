"""Where events come in, by gateway or webhook: each is recorded, and translated once."""

import hashlib
import time
from collections import Counter

from hub.onebot.codec import Json, MalformedError, as_object, dumps, loads_object
from hub.onebot.events import read_envelope
from hub.relay.account import Account
from hub.upstreams.official.api import RecordFrame
from hub.upstreams.official.events import MESSAGE_EVENTS, Arrival, Translator
from hub.upstreams.official.values import as_handle
from storage.log import get_logger
from storage.state import PersistentDict

log = get_logger(__name__)

MAX_SEEN_EVENTS = 20_000
_COUNTED_NAMES = 50


class Intake:
    def __init__(
        self, account: Account, translator: Translator, seen: PersistentDict, record: RecordFrame
    ) -> None:
        self.unknown: Counter[str] = Counter()
        self.duplicates = self.unreadable = 0
        self._account, self._translator, self._seen, self._record = account, translator, seen, record

    def read(self, frame: bytes) -> Json:
        """Return the frame's JSON object, or record the frame as unreadable and return an empty one."""
        try:
            return loads_object(frame)
        except MalformedError as error:
            self._unreadable("a frame", frame, str(error))
            return {}

    def take(self, payload: Json, frame: bytes) -> None:
        name = as_handle(payload.get("t"))[:64] or "(unnamed)"
        arrival = Arrival(name, as_handle(payload.get("id")), as_object(payload.get("d")), time.time())
        identity = as_handle(arrival.body.get("id")) if name in MESSAGE_EVENTS else arrival.event_id
        key = hashlib.blake2s(identity.encode(), digest_size=12).hexdigest()
        if identity and key in self._seen:
            self.duplicates += 1
            self._record("in", "duplicate", frame)
            return
        if name in self._translator.handlers:
            self._translate(arrival, frame)
        else:
            self._count_unknown(name, frame)
        if identity:
            self._seen.put(key, 1)

    def emit(self, event: Json) -> None:
        frame = dumps(event)
        self._account.receive(frame, read_envelope(frame))

    def _translate(self, arrival: Arrival, frame: bytes) -> None:
        try:
            event = self._translator.handlers[arrival.name](arrival)
        except MalformedError as error:
            self._unreadable(arrival.name, frame, str(error))
        except Exception:
            log.exception("could not translate an event", link=self._account.name, kind=arrival.name)
            self._unreadable(arrival.name, frame, "an error in the hub")
        else:
            self._record("in", "event", frame)
            if event:
                self.emit(event)

    def _count_unknown(self, name: str, frame: bytes) -> None:
        if name not in self.unknown and len(self.unknown) >= _COUNTED_NAMES:
            name = "(others)"
        if name not in self.unknown:
            text = f"the platform sends {name} events, which the hub does not know; see the raw ledger"
            self._account.stream.note("unknown_event", self._account.name, text, warn=True)
        self.unknown[name] += 1
        self._record("in", "unknown", frame)

    def _unreadable(self, what: str, frame: bytes, reason: str) -> None:
        self.unreadable += 1
        self._record("in", "unreadable", frame)
        self._account.stream.warn_rarely("malformed", self._account.name, f"{what} was not relayed: {reason}")
