"""One WebSocket to a bot: its outbox, and what the bot has not confirmed yet."""

from collections import deque

from downstream.catchup import CatchUpLink
from downstream.outbox import Outbox
from downstream.pacing import Pacer
from hub.net.socket import MAX_FRAME_BYTES, Socket
from hub.records import Fate
from hub.relay.batch import Batch

GREETING_PATIENCE_S = 1.0
MAX_UNCONFIRMED = 100_000
MAX_UNSENT_BYTES = 2 * MAX_FRAME_BYTES


class BotSession:
    """Writes events and replies to one socket, and queues the events that it cannot take yet."""

    def __init__(self, link: CatchUpLink, socket: Socket) -> None:
        self.link, self.socket = link, socket
        self.outbox = Outbox()
        self.pacer = Pacer(link, self._drain)
        self._trusted = True
        self._unconfirmed: deque[tuple[int, list[int]]] = deque()
        self._unconfirmed_count = 0
        socket.on_writable = self._drain
        socket.on_receipt = self._confirmed

    def greet(self, lifecycle: bytes, backlog: Outbox) -> None:
        """Send the lifecycle frame, and take over the backlog."""
        self.outbox = backlog
        self.socket.write_text(lifecycle)
        if backlog:
            self.pacer.begin(backlog)
            # Koishi accepts a socket and then closes it. The backlog waits for a sign that it stays.
            self._trusted = False
            self.socket.ask_receipt()
            self.socket.loop.call_later(GREETING_PATIENCE_S, self._trust)

    def offer(self, batch: Batch) -> Fate:
        if self.outbox or not self._is_writable:
            self._queue(batch, is_live=True)
            return "held"
        self._write(batch)
        return "sent"

    def offer_held(self, batch: Batch) -> None:
        self.pacer.begin(self.outbox)
        self._queue(batch, is_live=False)

    def stop_pacing(self) -> None:
        """Write all that only waits for the pace."""
        self.pacer.end()
        self._drain()

    def respond(self, frame: bytes, is_last: bool) -> None:
        if not self.socket.is_open:
            text = "a reply was not delivered: the socket that asked for it has closed"
            self.link.account.stream.warn_rarely("undelivered", self.link.name, text)
        elif self.socket.unsent_bytes > MAX_UNSENT_BYTES:
            self.socket.abandon("it keeps sending actions but does not read their replies")
        else:
            self.socket.write_text(frame)

    def unconfirmed(self) -> list[int]:
        """Return the events that were written, but that the bot may not have read."""
        return [seq for _, seqs in self._unconfirmed for seq in seqs]

    @property
    def _is_writable(self) -> bool:
        return self._trusted and not self.socket.paused and self.socket.is_open

    def _queue(self, batch: Batch, is_live: bool) -> None:
        self.pacer.queued(batch, is_live)
        self.outbox.put(batch)
        self._drain()
        self.link.trim_outbox(self.outbox)

    def _write(self, batch: Batch) -> None:
        socket = self.socket
        socket.write_frames(batch.framed(socket.masks))
        socket.ask_receipt_soon()
        if not batch.is_probe:
            self.link.sent += len(batch.seqs)
        seqs = batch.without_heartbeats().seqs
        self._unconfirmed.append((socket.next_receipt, seqs))
        self._unconfirmed_count += len(seqs) + 1
        # More than socket buffers can hold has been read, even by a bot that answers no ping.
        while self._unconfirmed_count > MAX_UNCONFIRMED:
            self._forget_oldest()

    def _confirmed(self, receipt: int) -> None:
        while self._unconfirmed and self._unconfirmed[0][0] <= receipt:
            self._forget_oldest()
        self._trust()

    def _forget_oldest(self) -> None:
        self._unconfirmed_count -= len(self._unconfirmed.popleft()[1]) + 1

    def _trust(self) -> None:
        self._trusted = True
        self._drain()

    def _drain(self) -> None:
        sent: list[int] = []
        while self.outbox and self._is_writable and (batch := self.pacer.take(self.outbox)):
            if batch.seqs:
                self._write(batch)
                sent += batch.seqs
        if not self.outbox:
            self.pacer.end()
        if sent:
            self.link.caught_up(sent)
