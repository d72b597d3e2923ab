"""One QQ account: its upstream, its links, and the traffic between them."""

import asyncio
import time
from typing import TYPE_CHECKING

from hub import madeup
from hub.onebot.codec import MalformedError
from hub.onebot.events import Envelope, Event, read_envelope
from hub.records import Direction, EventRecord, FrameRecord, Note
from hub.relay.gate import Gate
from hub.relay.link import Link
from hub.relay.routing import route
from hub.relay.vitals import Vitals

if TYPE_CHECKING:
    from hub.config import RelayConfig
    from hub.relay.relay import Relay
    from hub.upstreams.base import Upstream


class Account:
    """Takes one upstream's frames, and passes its events to the links and its replies to the gate."""

    def __init__(self, name: str, relay: "Relay") -> None:
        self.name, self.relay = name, relay
        self.stream, self.state = relay.stream, relay.state
        self.loop = asyncio.get_running_loop()
        self.self_id = ""
        self.identified = asyncio.Event()
        self.identified_tick = 0.0
        self.upstream: Upstream | None = None
        self.links: dict[str, Link] = {}
        self.gate = Gate(self)
        self.events = 0
        self.last_message: float | None = None
        """When upstream last sent a message. A bot's send that is shown to the others does not count."""
        self.last_message_tick = 0.0
        self.vitals = Vitals()
        self.just_recovered: set[tuple[str, str]] = set()
        """The chat and id of each message that was lately recovered, in case its event still comes."""
        self._arrived: list[EventRecord] = []

    @property
    def config(self) -> "RelayConfig":
        return self.relay.config

    @property
    def qq_online(self) -> bool | None:
        return self.vitals.is_online

    @property
    def max_action_mib(self) -> float:
        return self.upstream.config.max_action_mib if self.upstream else 50

    @property
    def made_up(self) -> madeup.MadeUpMessages:
        # By name: after a restart a bot can act before upstream has told the account.
        return madeup.MadeUpMessages(self.state.map(f"made-up/{self.name}", madeup.MAX_MESSAGES))

    def identify(self, self_id: str) -> None:
        """Take the account of a new connection. What the old one said of the login no longer holds."""
        self.vitals = Vitals()
        if self_id == self.self_id:
            return
        if self.self_id:
            self.fan_out()
            text = f"the account changed from {self.self_id} to {self_id}"
            self.stream.note("account", self.name, text, warn=True)
            self.gate.refuse_unsent("upstream is now another account")
            for link in self.links.values():
                link.account_changed()
        self.self_id, self.just_recovered = self_id, set()
        self.identified_tick = time.monotonic()
        self.identified.set()

    def read(self, frame: bytes) -> Envelope | None:
        """Return the frame's envelope, or None if it is no JSON object: NoneBot hangs up on those."""
        try:
            return read_envelope(frame)
        except MalformedError as error:
            self.record_frame(self.name, "in", "invalid", frame)
            self.stream.warn_rarely("malformed", self.name, f"a frame was not relayed: {error}")
            return None

    def receive(self, frame: bytes, envelope: Envelope) -> None:
        """Take a frame from upstream."""
        if envelope.is_reply:
            self.fan_out()
            self.gate.take_reply(frame, envelope.echo)
            return
        event = Event(frame, envelope)
        if event.kind == "meta.lifecycle.connect":  # each link has had its own
            self.record_frame(self.name, "in", event.kind, event.frame)
            return
        if self.just_recovered and event.is_message and event.message_key in self.just_recovered:
            text = "a message was not relayed again: it came after it had been recovered from history"
            self.record_note(self.name, "duplicate", text, [])
            return
        vitals = self.vitals
        was_online = vitals.is_online
        vitals.take(event, time.monotonic())
        if vitals.is_online is not was_online:
            self._note_login(was_online)
        self.accept(EventRecord(account=self.self_id, link=self.name, event=event))

    def accept(self, record: EventRecord) -> None:
        """Queue an event, which goes out with the others of this loop pass."""
        if not self._arrived:
            self.loop.call_soon(self.fan_out)
        self._arrived.append(record)

    def fan_out(self) -> None:
        """Send all that has arrived in this loop pass, with one write per link."""
        records, self._arrived = self._arrived, []
        if not records:
            return
        self.stream.publish_all(records)
        self.events += len(records)
        self.relay.rules.events_arrived(self, records)
        route(self, records)
        if any(record.event.is_message and not record.shown_for for record in records):
            self.last_message, self.last_message_tick = records[0].time, records[0].tick

    def record_frame(
        self,
        link: str,
        direction: Direction,
        kind: str,
        frame: bytes,
        ref: int | None = None,
        secret: bool = False,
    ) -> None:
        """Record a frame that is neither a received event nor an action or its answer."""
        self.stream.publish(
            FrameRecord(
                account=self.self_id,
                link=link,
                direction=direction,
                kind=kind,
                frame=frame,
                ref=ref,
                secret=secret,
            )
        )

    def record_note(self, link: str, kind: str, text: str, seqs: list[int], reason: str = "") -> None:
        """Record what became of the records with these numbers. Nothing is logged."""
        note = Note(account=self.self_id, link=link, kind=kind, text=text, seqs=seqs, reason=reason)
        self.stream.publish(note)

    def _note_login(self, was_online: bool | None) -> None:
        if not self.vitals.is_online:
            self.stream.note("qq.offline", self.name, "QQ is logged out; log in again there", warn=True)
        elif was_online is False:
            self.stream.note("qq.online", self.name, "QQ is logged in again")
