"""Finds the messages of one gap: those that the implementation's history has and the timeline has not."""

import asyncio
import time
from collections import defaultdict

from hub.addons.in_relay import RelayContext
from hub.onebot.events import RECALLS
from hub.onebot.ids import as_id
from hub.operations import OPERATOR, OperationError
from hub.relay.account import Account
from observe.backfill.history import COUNTS, History, Message, NoAnswerError, NoHistoryError, UnsupportedError
from observe.backfill.marks import Mark, Marks
from observe.operations.catalog import CHATS, TIMELINE
from observe.operations.results import TimelineItem
from storage.retention import DAY_S
from storage.section import MIB
from storage.writer import LedgerWriter

MAX_CHATS = 100
MAX_MESSAGES = 2000
MAX_BYTES = 16 * MIB
MAX_AGE_S = DAY_S
"""The shortest time that retention can be set to keep."""
INDEX_TRIES = 20

LOSSES = {
    "unsupported": "the implementation has no action for chat history",
    "no_answer": "the implementation stopped answering",
    "failed": "the implementation gave no history, or some that cannot be read",
    "unlisted": "the implementation lists no recent chats, so only chats in the timeline were asked",
    "too_many": f"the limits are {MAX_CHATS} chats, {COUNTS[-1]} messages of each, and {MAX_MESSAGES} in all",
    "too_old": "they are over a day old",
    "forgotten": "they name a person who has been forgotten since",
    "no_ledger": "the timeline cannot be written or read, so missed messages cannot be told from others",
}
"""Why messages may not have been recovered, by the `reason` of the note that says so."""


class Search:
    """One search of an account's history, from its mark until now."""

    def __init__(self, ctx: RelayContext, account: Account, marks: Marks) -> None:
        self._ctx, self._marks, self._history = ctx, marks, History(account)
        self.account, self.self_id = account, account.self_id
        self.found: dict[tuple[str, str], Message] = {}
        """By chat and id. Whoever sees the event of one of them removes it."""
        self.losses: defaultdict[str, set[str]] = defaultdict(set)
        """By a key of LOSSES, the chats that it applies to. "" stands for chats that cannot be named."""
        self.newest = 0
        """The time of the newest message that was seen."""

    @property
    def mark(self) -> Mark:
        return self._marks.get(self.self_id)

    async def run(self) -> None:
        """Fill in `found` and `losses`."""
        try:
            since = await self._since()
            for chat in await self._chats(since):
                size = sum(len(message.event.frame) for message in self.found.values())
                if len(self.found) >= MAX_MESSAGES or size >= MAX_BYTES:
                    self.losses["too_many"].add(chat)
                else:
                    await self._search(chat, since)
        except NoAnswerError:
            self.losses["no_answer"].add("")
        except UnsupportedError:
            self.losses.pop("unlisted", None)
            self.losses["unsupported"].add("")
        except OperationError:
            self.found.clear()
            self.losses["no_ledger"].add("")

    async def _since(self) -> int:
        """Return the time from which a message that the timeline lacks was missed."""
        mark = self.mark
        since = mark.since(is_in_ledger=bool(await self._recorded(f"seq:{mark.seq}")))
        # Bots got what could not be written. A crash's gap has no count, and lasts until the next start.
        gaps = [one["time"] for one in await self._timeline("kind:gap") if one.get("count")]
        gaps = [end for end in gaps if end <= time.time()]  # else the clock was wrong
        if not gaps or (after_gaps := int(max(gaps) + mark.skew_s) + 1) <= since:
            return since
        self.losses["no_ledger"].add("")
        return max(after_gaps, mark.since(is_in_ledger=False))

    async def _chats(self, since: int) -> list[str]:
        """Return the chats that may have missed messages, the most recently active first."""
        try:
            recent = await self._history.recent_chats(MAX_CHATS + 1)
        except NoHistoryError:
            self.losses["unlisted"].add("")
            known = (await self._ctx.call(CHATS, OPERATOR))["items"]
            chats = [one["chat"] for one in known if one["account"] == self.self_id]
        else:
            active = {chat: last for chat, last in recent if last >= since}
            if sum(last >= since for _, last in recent) > MAX_CHATS:
                self.losses["too_many"].add("")
            chats = sorted(active, key=active.__getitem__, reverse=True)
            # Even asking would put their number in the timeline again.
            chats = [chat for chat in chats if not self._is_forgotten(chat, active[chat])]
        chats = [chat for chat in chats if chat.startswith(("group:", "private:")) and _has_number(chat)]
        if len(chats) > MAX_CHATS:
            self.losses["too_many"].add("")
        return chats[:MAX_CHATS]

    def _is_forgotten(self, chat: str, last_time: int) -> bool:
        kind, _, number = chat.partition(":")
        is_forgotten = kind == "private" and self._marks.is_forgotten(number, last_time, self.mark)
        if is_forgotten and last_time > self.mark.heard:
            self.losses["forgotten"].add("")
        return is_forgotten

    async def _search(self, chat: str, since: int) -> None:
        oldest = time.time() + self.mark.skew_s - MAX_AGE_S
        try:
            history = await self._history.since(chat, max(since, oldest))
        except UnsupportedError:
            if chat.startswith("group:"):  # go-cqhttp has the history of groups only
                raise
            self.losses["unsupported"].add(chat)
            return
        except NoHistoryError:
            self.losses["failed"].add(chat)
            return
        if history.has_unreadable:
            self.losses["failed"].add(chat)
        if history.is_cut:
            self.losses["too_many"].add(chat)
        self.newest = max([self.newest, *(message.time for message in history.messages)])
        # An empty message is how NapCat lists a recalled one, a join or a poke.
        messages = [one for one in history.messages if one.time >= since and one.event.envelope.message]
        await self._keep_missed(chat, messages, oldest)

    async def _keep_missed(self, chat: str, messages: list[Message], oldest: float) -> None:
        """Add to `found` those of a chat's messages that the timeline lacks."""
        by_id = {as_id(message.event.envelope.message_id): message for message in messages}
        if not by_id:
            return
        # Before the timeline is asked, so that an event which comes after that finds its message here.
        self.found |= {(chat, message_id): message for message_id, message in by_id.items()}
        recorded = await self._recorded(f"chat:{chat} id:{','.join(by_id)}")
        # A reaction also has the id of its message.
        telling = [one for one in recorded if one["kind"] in RECALLS or not one["kind"].startswith("notice")]
        known = {as_id(item.get("message_id")) for item in telling}
        has_posted, room = False, MAX_MESSAGES - len(self.found) + len(by_id)
        for message_id, message in reversed(by_id.items()):
            if message_id in known:
                pass
            elif message.event.is_own:
                has_posted = True
            elif message.time < oldest:
                self.losses["too_old"].add(chat)
            elif room <= 0:
                self.losses["too_many"].add(chat)
            else:
                message.is_answered, room = has_posted, room - 1
                continue
            self.found.pop((chat, message_id), None)

    async def _recorded(self, filter_text: str) -> list[TimelineItem]:
        return await self._timeline(f"account:{self.self_id} {filter_text}")

    async def _timeline(self, query: str) -> list[TimelineItem]:
        """Return the matches in the timeline. Raises OperationError if it may lack some."""
        for _ in range(INDEX_TRIES):
            page = await self._ctx.call(TIMELINE, OPERATOR, filter=query, limit=10 * COUNTS[-1])
            if self._ctx.part(LedgerWriter).problem:
                break
            if page.get("complete"):
                return page["items"]
            await asyncio.sleep(1)
        raise OperationError(LOSSES["no_ledger"], "unavailable")


def _has_number(chat: str) -> bool:
    return chat.partition(":")[2].isdecimal()
