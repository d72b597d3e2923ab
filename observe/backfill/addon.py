"""Starts a search when upstream is back, records what it finds, and hands that to the links."""

import asyncio
import math
import time

from downstream.recovered import RecoveredQueue
from hub.addons.addon import Traces
from hub.addons.in_relay import RelayAddon, RelayContext
from hub.onebot.events import RECALLS
from hub.records import EventRecord, Note, Record
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.routing import route_recovered
from observe.backfill.history import Message
from observe.backfill.marks import Mark, Marks
from observe.backfill.search import LOSSES, Search
from observe.spec import BackfillTables

SETTLE_S = 1.0
"""The wait before a search, for the connection to last, and after it, for events that are on their way."""
SAVE_EVERY_S = 5.0
LATE_EVENT_S = 120.0
"""For so long, an event that repeats a recovered message is dropped."""
SLICE = 50
"""How many messages are recorded between two turns of the relay."""
MAX_NAMED_CHATS = 10

_IS_BACK = ("link.connected", "qq.online")


class Backfill(RelayAddon[BackfillTables]):
    """Recovers the messages that each account's implementation got while it was not connected."""

    stops_last = True

    def __init__(self, ctx: RelayContext, config: BackfillTables) -> None:
        super().__init__(ctx, config)
        self._marks = Marks(ctx.state)
        self._upstreams: set[str] = set()
        self._heard: dict[str, EventRecord] = {}
        """By account, the last live message, until its mark has taken it."""
        self._open: dict[str, tuple[Search, asyncio.Task[None]]] = {}
        """By account, the search of a gap that is not closed. Its mark stays before the gap until then."""
        self._queues: dict[str, RecoveredQueue] = {}

    async def configure(self, config: BackfillTables) -> None:
        # The sandbox and the official platform have no history.
        self._upstreams = {one.name for one in config.upstream if one.type in ("ws-listen", "ws-dial")}

    async def start(self) -> None:
        self.ctx.every(SAVE_EVERY_S, "saving how far messages were heard", self._save_all)

    async def before_stop(self) -> None:
        await self.ctx.sync()

    async def stop(self) -> None:
        await self._save_all()
        self._heard.clear()
        while self._open:
            self._open.popitem()[1][1].cancel()
        while self._queues:
            self._queues.popitem()[1].close()

    async def before_forget(self, traces: Traces) -> None:
        self._marks.forget(traces.user)

    def on_records(self, batch: list[Record]) -> None:
        for record in batch:
            if record.link not in self._upstreams:
                continue
            if type(record) is EventRecord and record.event.is_message and not record.recovered:
                self._heard[record.account] = record
                self._take_from_search(record)
            elif type(record) is EventRecord and record.event.kind in RECALLS:
                self._take_from_search(record)
            elif type(record) is Note and record.kind in _IS_BACK:
                self._begin(record)

    def _take_from_search(self, record: EventRecord) -> None:
        """Keep the message that this event brings or recalls from being recovered."""
        if record.account in self._open:
            self._open[record.account][0].found.pop(record.event.message_key, None)

    async def _save_all(self) -> None:
        for self_id in list(self._heard):
            self._save(self_id)

    def _save(self, self_id: str) -> None:
        """Let the account's mark follow its last live message."""
        record = self._heard.get(self_id)
        if record is None:
            return
        mark = self._marks.get(self_id)
        mark.set_clock(record)
        if self_id not in self._open:
            del self._heard[self_id]
            mark.heard, mark.seq = record.event.sent_time or int(record.time), record.seq
        if mark != self._marks.get(self_id):
            self._marks.put(self_id, mark)

    def _begin(self, note: Note) -> None:
        """Start a search, since this note says that an upstream is back."""
        account = self.ctx.relay.accounts.get(note.link)
        if account is None or not (self_id := account.self_id):
            return
        self._save(self_id)
        if self_id not in self._marks:  # what was said before the hub's first start was not missed
            self._marks.put(self_id, Mark(note.time))
            return
        if self_id in self._open:
            self._open[self_id][1].cancel()
        search = Search(self.ctx, account, self._marks)
        self._open[self_id] = search, self.ctx.spawn("recovering missed messages", self._recover(search))

    async def _recover(self, search: Search) -> None:
        await asyncio.sleep(SETTLE_S)
        self._save(search.self_id)
        if self._may_go_on(search):
            await search.run()
        if search.found:  # a live event also reaches the agent, and a bot that has no catch-up
            await asyncio.sleep(SETTLE_S)
        self._save(search.self_id)
        # A stable sort, since only its place in the history orders the messages of one second.
        messages, seqs = sorted(search.found.values(), key=lambda message: message.time), list[int]()
        for start in range(0, len(messages), SLICE):
            if self._may_go_on(search):
                seqs += self._record(search, messages[start : start + SLICE])
                await asyncio.sleep(0.01)
        if self._may_go_on(search):  # else the next connection searches this gap again
            self._close(search, seqs)

    def _may_go_on(self, search: Search) -> bool:
        """Take in all events so far, and return whether the connection that began the search is still up."""
        account, upstream = search.account, search.account.upstream
        account.fan_out()
        self.ctx.relay.stream.flush()
        is_latest = self._open[search.self_id][0] is search and account.self_id == search.self_id
        return is_latest and upstream is not None and upstream.takes_actions

    def _record(self, search: Search, messages: list[Message]) -> list[int]:
        """Record and route those of the messages that are still missing, and return their numbers."""
        account, mark = search.account, search.mark
        kept: list[tuple[EventRecord, Message]] = []
        for message in messages:
            event = message.event
            if event.message_key not in search.found:
                continue
            if not self._marks.names_forgotten(event, message.time, mark):
                record = EventRecord(account=search.self_id, link=account.name, event=event, recovered=True)
                kept.append((record, message))
            elif message.time > mark.heard:
                search.losses["forgotten"].add("")
        records = [record for record, _ in kept]
        account.stream.publish_all(records)
        account.events += len(records)
        self._guard(account, records)
        account.relay.rules.events_arrived(account, records)
        now = mark.now(search.newest) or math.inf  # what has no known age is too old
        ages_s = {record.seq: max(now - one.time, 0) for record, one in kept if not one.is_answered}
        for link, taken in route_recovered(account, records).items():
            link.drop([record.seq for record in taken if record.seq not in ages_s], "answered")
            self._queue_of(link).add([(one, ages_s[one.seq]) for one in taken if one.seq in ages_s])
        return [record.seq for record in records]

    def _guard(self, account: Account, records: list[EventRecord]) -> None:
        """Have the account drop the events of these messages, should they still come."""
        guarded, keys = account.just_recovered, {record.event.message_key for record in records}
        guarded |= keys
        account.loop.call_later(LATE_EVENT_S, guarded.difference_update, keys)

    def _queue_of(self, link: Link) -> RecoveredQueue:
        queue = self._queues.get(link.name)
        if queue is None or queue.link is not link or queue.is_outdated:
            if queue:
                queue.close()
            queue = self._queues[link.name] = RecoveredQueue(link)
        return queue

    def _close(self, search: Search, seqs: list[int]) -> None:
        """Note what was and was not recovered, and move the mark past the gap."""
        self_id, name, mark = search.self_id, search.account.name, search.mark
        if seqs:
            text = f"missed messages recovered from the implementation's history: {len(seqs)}"
            if mark.now(search.newest) is None:
                text += ". Bots get none of them: the hub's clock is behind QQ's, so their age is not known"
            self.ctx.note("backfill", name, text, account=self_id)
        for reason, chats in search.losses.items():
            text = f"missed messages may not have been recovered: {LOSSES[reason]}"
            self.ctx.log.info(text, link=name)  # without the chats, since `forget` does not rewrite the log
            if named := sorted(chats - {""}):
                text += f". Chats ({len(named)}): {', '.join(named[:MAX_NAMED_CHATS])}"
            self.ctx.publish(
                Note(account=self_id, link=name, kind="backfill_incomplete", text=text, reason=reason)
            )
        mark.heard = max(mark.heard, min(search.newest, int(time.time() + mark.skew_s)))
        mark.seq = max([mark.seq, *seqs])
        self._marks.put(self_id, mark)
        del self._open[self_id]
