"""Follows the whitelisted chats, and decides for each message whether a model is called."""

import time
from datetime import tzinfo
from functools import partial
from typing import cast

from agent.abilities.approval.addon import Approvals
from agent.abilities.reminders.runner import TaskRunner
from agent.abilities.reminders.store import Tasks
from agent.abilities.reminders.tool import Scheduling
from agent.core.abilities import Abilities
from agent.core.chat import Chat, Shared
from agent.core.chat_line import ChatLine
from agent.core.firing import Firing
from agent.core.listening import RECALLS, hear
from agent.core.run import Run
from agent.core.runner import Runner
from agent.core.settings import Settings
from agent.core.tools import bots, looking
from agent.core.tools.protocol import Protocol
from agent.core.tools.toolbox import CORE, Tool, Toolbox
from agent.core.waking import Skipped
from agent.core.whitelist import Whitelist
from agent.reply.parts import ReplyInput
from agent.reply.sending import reply
from hub.onebot.classes import POSTS
from hub.onebot.codec import Json
from hub.onebot.ids import as_id, chat_params
from hub.onebot.message import text_segment
from hub.operations import Operation, Rank
from hub.records import EventRecord, Note, OutcomeRecord, Record
from hub.relay.action import Origin
from observe.ledgers.timeline import Outcome, TimelineEntry, read_action
from observe.turns.model import SILENCE_WORDS
from observe.turns.pairing import Pairing
from storage.background import spawn
from storage.journal import Journal

_REPLY = Operation(
    "reply", ReplyInput, Json, "Say something in this chat. The only way to be heard.", "changes"
)
_QUOTA_LINES = {
    "zh": "这里的额度用完了，晚些再找我吧。",
    "en": "This chat's quota is used up. Try me again later.",
}
_UNKNOWN_USE_LINES = {
    "zh": "这里的用量记录损坏了，修好之前我先不回答。",
    "en": "The record of this chat's quota is damaged. I cannot answer until it is mended.",
}
_AFTER_RUN = {"spoke": "chose_silence", "silent": "chose_silence", "failed": "run_failed"}


class Agent:
    def __init__(self, shared: Shared, pairing: Pairing, journal: Journal) -> None:
        self.shared, self._relay, self._pairing = shared, shared.relay, pairing
        self._hub = Origin("hub", "hub")
        """The quota line is the hub's, so that the turn still says why the agent was silent."""
        self.chats = Whitelist(shared, self._retire)
        self.tasks = Tasks(shared.relay.state, shared.relay.stream, lambda: self.zone)
        self.task_runner = TaskRunner(shared, self.tasks, self.chats, self._advance)
        self.abilities = Abilities(self)
        self.approvals = cast(Approvals, self.abilities.get("approval"))
        scheduling = Scheduling(
            self.tasks, self.task_runner, lambda account, chat: self.chats.get(account, chat) is not None
        )
        own = [Tool(CORE, _REPLY, reply), *looking.TOOLS, *Protocol().tools(), *bots.TOOLS, scheduling.tool()]
        self.toolbox = Toolbox(
            lambda chat: [*own, *(tool for one in self.abilities for tool in one.tools(chat))],
            self.approvals.require,
        )
        self.runner = Runner(self.abilities, self.toolbox, journal)

    @property
    def zone(self) -> tzinfo:
        return self.shared.settings.zone

    def apply(self, settings: Settings) -> None:
        zone, self.shared.settings = self.zone, settings
        if zone != self.zone:
            self.tasks.follow_the_zone()
        if settings.agent.is_on:
            self.shared.personas.create_file()
        self.chats.apply()
        self.task_runner.switch(settings.agent.is_on)
        self.abilities.apply(settings.sections)
        for chat in self.chats.all():
            self._advance(chat)
        self.runner.cancel(lambda run: run.chat.skip_reason in ("shadow", "observer"))

    async def close(self) -> None:
        self.task_runner.switch(False)
        self.chats.close()
        await self.runner.close()
        await self.task_runner.close()
        await self.abilities.close()
        await self.shared.models.close()

    def __call__(self, records: list[Record], lines: list[TimelineEntry | Outcome]) -> None:
        is_wanted = self.chats.may_hold
        entries = {
            line.seq: line
            for line in lines
            if isinstance(line, TimelineEntry) and is_wanted(line.chat) and not line.probe
        }
        touched: dict[Chat, None] = {}
        for record in records:
            if isinstance(record, EventRecord) and record.seq in entries:
                if chat := self.chats.get(record.account, record.event.chat):
                    self._take_event(chat, record, entries[record.seq])
                    touched[chat] = None
            elif isinstance(record, OutcomeRecord) and is_wanted(record.action.chat):
                self._take_post(record)
        for chat in touched:
            self._advance(chat)

    def wake(self, chat: Chat, cause: str, label: str, text: str) -> str:
        """With a line that no person said, and so with nobody's rights. Returns why not, or nothing."""
        if skip_reason := "cancelled" if chat.is_retired else chat.skip_reason:
            return SILENCE_WORDS[skip_reason][1]
        line = ChatLine(self._relay.stream.last_seq, time.time(), text, label=label, address=cause)
        self._skip(chat, chat.waking.hear(line, chat.mode, chat.config))
        self._advance(chat)
        return ""

    def _retire(self, chat: Chat) -> None:
        chat.is_retired = True
        pending, chat.waking.pending = chat.waking.pending, []
        self._skip(chat, [(line, "cancelled") for line in pending])
        while chat.firings:
            chat.firings.popleft()[1].run_ended.set_result("cancelled")
        self.runner.cancel(lambda run: run.chat is chat)

    def _take_event(self, chat: Chat, record: EventRecord, entry: TimelineEntry) -> None:
        if record.event.kind in RECALLS:
            chat.take_back(as_id(entry.message_id))
        for ability in self.abilities:
            ability.observe(chat, record)
        line = hear(chat, record, entry, self._pairing.turn(record.seq))
        if line is None:
            return
        if line.speaker is None:
            chat.context.append(line)
        elif reason := self._reason_to_ignore(chat, record):
            self._skip(chat, [(line, reason)])
        else:
            self._skip(chat, chat.waking.hear(line, chat.mode, chat.config))
            if line in chat.waking.pending:
                self._note(chat, [line], "waiting")

    def _reason_to_ignore(self, chat: Chat, record: EventRecord) -> str:
        user = record.event.user
        if user in self.shared.settings.superusers and self.shared.commands.parse(
            record.event, record.account
        ):
            return "command"
        if user in chat.config.ignore_users or any(
            user == one.self_id for one in self._relay.accounts.values()
        ):
            return "ignored_user"
        return "shadow" if self._relay.config.preset == "shadow" else ""

    def _take_post(self, record: OutcomeRecord) -> None:
        action = record.action
        is_others = action.origin is not self.shared.origin and not action.probe
        is_posted = record.status == "ok" and action.request.verb in POSTS
        if is_others and is_posted and (chat := self.chats.get(record.account, action.chat)):
            text, label = read_action(action.request), f"bot {action.origin.bot}"
            chat.context.append(
                ChatLine(action.seq, action.time, text, as_id(record.message_id), label=label)
            )

    def _advance(self, chat: Chat) -> None:
        """Start a run if one is due, or set the timer for when it will be."""
        if chat.timer:
            chat.timer.cancel()
        while not (chat.is_retired or chat.waking.running):
            due, now = chat.waking.due(chat.config), time.monotonic()
            if chat.firings and (due is None or chat.firings[0][0].tick <= due):
                self._start_task(chat, *chat.firings.popleft())
            elif due is None:
                return
            elif due > now:
                chat.timer = chat.account.loop.call_later(max(due - now, 0.002), self._on_timer, chat)
                return
            elif skipped := chat.waking.sift(chat.mode, self._is_answered):
                self._skip(chat, skipped)
            elif batch := chat.waking.take(now):
                self._start(chat, batch)

    def _on_timer(self, chat: Chat) -> None:
        self._relay.stream.flush()  # a bot's answer of the last few milliseconds counts too
        self._advance(chat)

    def _start(self, chat: Chat, batch: list[ChatLine]) -> None:
        skip_reason = chat.skip_reason
        if not skip_reason:
            run = self.runner.start(chat, batch, partial(self._joining, chat), self._ended)
            self._note(chat, batch, "running", run=run.record.id)
            return
        if skip_reason == "quota":
            self._say_quota_line(chat, batch)
        self._skip(chat, [(line, skip_reason) for line in batch])

    def _start_task(self, chat: Chat, line: ChatLine, firing: Firing) -> None:
        if chat.skip_reason or not firing.is_current:
            firing.run_ended.set_result("cancelled")
            return
        run = self.runner.start(chat, [line], partial(self._joining, chat), self._ended, firing)
        self._note(chat, [line], "running", run=run.record.id)

    def _joining(self, chat: Chat, least: Rank) -> list[ChatLine]:
        self._relay.stream.flush()
        self._skip(chat, chat.waking.sift(chat.mode, self._is_answered))
        return chat.waking.take(time.monotonic(), least)

    def _ended(self, run: Run) -> None:
        chat, record = run.chat, run.record
        chat.waking.finish(bool(record.said), time.monotonic(), chat.config)
        done = [line for line in run.batch if line not in chat.waking.pending]
        self._note(chat, done, _AFTER_RUN.get(record.state, record.state), run=record.id)
        if run.firing:
            run.firing.run_ended.set_result(record.state)
        if record.state == "quota":
            self._say_quota_line(chat, run.batch)
        self._skip(chat, chat.waking.sift(chat.mode, self._is_answered))
        self._advance(chat)

    def _is_answered(self, line: ChatLine) -> bool:
        turn = self._pairing.turn(line.seq) if line.speaker else None
        responses = turn.responses if turn else ()
        return any(
            one.bot != "agent" and one.action in POSTS and one.status not in ("refused", "failed")
            for one in responses
        )

    def _say_quota_line(self, chat: Chat, batch: list[ChatLine]) -> None:
        asking = [line for line in batch if line.address and line.speaker]
        if not asking or time.monotonic() - chat.quota_line_at < chat.config.quota_line_cooldown_s:
            return
        chat.quota_line_at = time.monotonic()
        language = self.shared.settings.language
        spent = chat.config.quota_line or _QUOTA_LINES[language]
        message = [text_segment(_UNKNOWN_USE_LINES[language] if chat.is_use_unknown else spent)]
        params = chat_params(chat.id) | {"message": message}
        spawn("the quota line", chat.account.gate.perform(self._hub, "send_msg", params, asking[-1].seq))

    def _skip(self, chat: Chat, skipped: Skipped) -> None:
        for line, reason in skipped:
            line.address = ""  # it is history by the time that the model sees it
            chat.context.append(line)
            self._note(chat, [line], reason)

    def _note(self, chat: Chat, lines: list[ChatLine], reason: str, run: int | None = None) -> None:
        seqs = [line.seq for line in lines if line.speaker]
        text = f"run {run} {'began' if reason == 'running' else 'ended'}" if run else SILENCE_WORDS[reason][1]
        text = chat.quota_problem if reason == "quota" and not run else text
        self._relay.stream.publish(
            Note(
                account=chat.self_id, link="agent", kind="agent", text=text, seqs=seqs, reason=reason, run=run
            )
        )
