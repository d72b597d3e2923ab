"""Decides when a chat's waiting lines start a run, and records why each line did or did not."""

import asyncio
import math
import time
from functools import partial

from agent.core.chat import AGENT, Chat
from agent.core.chat_line import ChatLine
from agent.core.errand import Errand
from agent.core.run import Run
from agent.core.runner import Runner
from agent.core.waking import Skipped
from hub.addons.context import Context
from hub.onebot.ids import chat_params
from hub.onebot.message import text_segment
from hub.operations import Rank
from hub.records import Note
from observe.turns.labels import SILENCE_LABELS

_AFTER_RUN = {"spoke": "chose_silence", "silent": "chose_silence", "failed": "run_failed"}


class Dispatcher:
    """Keeps each chat to one run at a time, and notes what becomes of every line."""

    def __init__(self, ctx: Context, runner: Runner) -> None:
        self._ctx, self._runner = ctx, runner
        self._heard_up_to = -math.inf
        """All records from before this time, on the monotonic clock, have arrived."""
        self._due: dict[Chat, None] = {}
        """The chats that wait for the next `sync`."""

    def offer(self, chat: Chat, line: ChatLine) -> None:
        """Let a line wait for a run, or record why it will cause none. Call `advance` after the last one."""
        self.skip(chat, chat.waking.hear(line, chat.mode, chat.config))
        if line.speaker and line in chat.waking.pending:
            self.note(chat, [line], "waiting")

    def wake(self, chat: Chat, line: ChatLine) -> str:
        """Offer a system line at once. Return the reason if the chat cannot wake, else ""."""
        if skip_reason := "cancelled" if chat.is_retired else chat.skip_reason:
            return SILENCE_LABELS[skip_reason]
        self.offer(chat, line)
        self.advance(chat)
        return ""

    def queue_errand(self, chat: Chat, line: ChatLine, errand: Errand) -> None:
        if chat.is_retired:
            _end_errand(errand, "cancelled")
        else:
            chat.errands.append((line, errand))
            self.advance(chat)

    def retire(self, chat: Chat) -> None:
        """Cancel all that waits or runs in a chat that has left the whitelist."""
        chat.is_retired = True
        pending, chat.waking.pending = chat.waking.pending, []
        self.skip(chat, [(line, "cancelled") for line in pending])
        while chat.errands:
            _end_errand(chat.errands.popleft()[1], "cancelled")
        self._runner.cancel(chat.key, lambda run: run.chat is chat)

    def advance(self, chat: Chat) -> None:
        """Start a run if one is due, or set the timer for when it will be."""
        if chat.timer:
            chat.timer.cancel()
        while not (chat.is_retired or chat.waking.running):
            due, now = chat.waking.due(chat.config), time.monotonic()
            if chat.errands and (due is None or chat.errands[0][0].tick <= due):
                self._start_errand(chat, *chat.errands.popleft())
            elif due is None:
                return
            elif due > now:
                wait_s = max(due - now, 0.002)
                chat.timer = asyncio.get_running_loop().call_later(wait_s, self.advance, chat)
                return
            elif due > self._heard_up_to:  # a bot's answer may still be on its way here
                if not self._due:
                    self._ctx.spawn("waking the agent", self._sync_and_advance())
                self._due[chat] = None
                return
            elif skipped := chat.waking.sift(chat.mode):
                self.skip(chat, skipped)
            elif batch := chat.waking.take(self._heard_up_to):
                self._start_batch(chat, batch)

    def skip(self, chat: Chat, skipped: Skipped) -> None:
        """Record why each of these lines causes no run, and keep it as context for the next."""
        for line, reason in skipped:
            line.address = ""  # it is history by the time that the model sees it
            chat.context.append(line)
            self.note(chat, [line], reason)

    async def _sync(self) -> None:
        asked_at = time.monotonic()
        await self._ctx.sync()
        self._heard_up_to = max(self._heard_up_to, asked_at)

    async def _sync_and_advance(self) -> None:
        try:
            await self._sync()
        finally:
            due, self._due = self._due, {}
        for chat in due:
            self.advance(chat)

    def _start_batch(self, chat: Chat, batch: list[ChatLine]) -> None:
        if not (skip_reason := chat.skip_reason):
            self._start(chat, batch)
            return
        if skip_reason == "quota":
            self._say_quota_line(chat, batch)
        self.skip(chat, [(line, skip_reason) for line in batch])

    def _start_errand(self, chat: Chat, line: ChatLine, errand: Errand) -> None:
        if chat.skip_reason or not errand.is_current:
            _end_errand(errand, "cancelled")
        else:
            self._start(chat, [line], errand)

    def _start(self, chat: Chat, batch: list[ChatLine], errand: Errand | None = None) -> None:
        run = self._runner.start(chat, batch, partial(self._take_joining, chat), self._on_run_ended, errand)
        self.note(chat, batch, "running", run=run.record.id)

    async def _take_joining(self, chat: Chat, least: Rank) -> list[ChatLine]:
        await self._sync()
        self.skip(chat, chat.waking.sift(chat.mode))
        return chat.waking.take(self._heard_up_to, least)

    def _on_run_ended(self, run: Run) -> None:
        chat, record = run.chat, run.record
        chat.waking.finish(bool(record.said), time.monotonic(), chat.config)
        done = [line for line in run.batch if line not in chat.waking.pending]
        self.note(chat, done, _AFTER_RUN.get(record.state, record.state), run=record.id)
        if run.errand:
            _end_errand(run.errand, record.state)
        if record.state == "quota":
            self._say_quota_line(chat, run.batch)
        self.skip(chat, chat.waking.sift(chat.mode))
        self.advance(chat)

    def _say_quota_line(self, chat: Chat, batch: list[ChatLine]) -> None:
        asking = [line for line in batch if line.address and line.speaker]
        if not asking or time.monotonic() - chat.quota_line_at < chat.config.quota_line_cooldown_s:
            return
        chat.quota_line_at = time.monotonic()
        if chat.is_use_unknown:
            text = self._ctx.tr(
                "The record of this chat's quota is damaged. I cannot answer until it is mended."
            )
        else:
            text = chat.config.quota_line or self._ctx.tr("This chat's quota is used up. Try me again later.")
        params = chat_params(chat.id) | {"message": [text_segment(text)]}
        # As the hub, so that the turn still says why the agent was silent.
        self._ctx.spawn("the quota line", chat.send("send_msg", params, asking[-1].seq, as_hub=True))

    def note(self, chat: Chat, lines: list[ChatLine], reason: str, run: int | None = None) -> None:
        if run:
            text = f"run {run} {'began' if reason == 'running' else 'ended'}"
        else:
            text = str(chat.quota_problem if reason == "quota" else SILENCE_LABELS[reason])
        seqs = [line.seq for line in lines if line.speaker]
        self._ctx.publish(
            Note(account=chat.self_id, link=AGENT, kind="agent", text=text, seqs=seqs, reason=reason, run=run)
        )


def _end_errand(errand: Errand, state: str) -> None:
    if not errand.run_ended.done():  # it is cancelled with the task that waits for it
        errand.run_ended.set_result(state)
