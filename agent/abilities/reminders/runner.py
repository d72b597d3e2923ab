"""Fires the tasks that are due, and tries each again until it has posted."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial

from agent.abilities.reminders.clock import DAY_S
from agent.abilities.reminders.store import Tasks
from agent.abilities.reminders.task import Task
from agent.core.chat import Chat, Shared
from agent.core.chat_line import ChatLine
from agent.core.firing import Firing
from agent.core.whitelist import Whitelist
from agent.reply.sending import with_mention
from hub.onebot.ids import as_id, chat_params
from hub.onebot.message import text_segment
from hub.operations import OperationError
from observe.findings import Finding
from observe.turns.model import SILENCE_WORDS
from storage.background import Background, supervise
from storage.encoding import well_formed
from storage.secrets import SECRETS

LOOK_EVERY_S = 0.5
"""Nothing tells of a step of the clock, a new day's quota or room on the disk."""
AFTER_FAILURE_S = (60, 300, 1800)
"""The last is repeated."""
MAX_FAILURES = 50
MAX_SILENT_RUNS = 3
PATIENCE_S = 300
"""A reminder that is this late no longer waits for the model."""
STOP_WAIT_S = 2

_OFFLINE, _UNSAVED = "QQ is not connected", "the hub cannot save its state"
_PLAIN = {"zh": "提醒：{words}", "en": "Reminder: {words}"}
_LATE = {"zh": "（原定 {time}）", "en": " (due {time})"}


class TaskRunner:
    def __init__(self, shared: Shared, tasks: Tasks, chats: Whitelist, wake: Callable[[Chat], None]) -> None:
        """`wake` starts a run for the first of a chat's `firings`, now or when its turn comes."""
        self._shared, self._tasks, self._chats, self._wake = shared, tasks, chats, wake
        self._watching: asyncio.Task[None] | None = None
        self._has_recovered = False
        self._tries = Background()
        self._under_way: set[str] = set()
        self._not_before: dict[str, float] = {}
        """By task, on the monotonic clock."""

    def switch(self, is_on: bool) -> None:
        """Start or stop watching the time."""
        if is_on and not self._has_recovered:
            self._has_recovered = True
            self._tasks.recover()
        if is_on and not self._watching:
            self._watching = supervise("the agent's tasks", self._watch)
        elif self._watching and not is_on:
            self._watching.cancel()
            self._watching = None

    async def close(self) -> None:
        """Give a post that is on its way time to be confirmed. If it is not, the closing gate answers it."""
        self.switch(False)
        if self._tries.tasks:
            await asyncio.wait(self._tries.tasks, timeout=STOP_WAIT_S)

    def run_now(self, task: Task) -> None:
        """Fire a task by hand, leaving its schedule alone. Raises OperationError."""
        if task.id in self._under_way or task.state in ("running", "sending"):
            raise OperationError("it did not run: it is running already", "conflict")
        chat = self._chats.get(task.account, task.chat)
        obstacle = self._obstacle(task, chat)
        if obstacle or chat is None:
            raise OperationError(
                f"it did not run: {obstacle}",
                "unavailable" if obstacle in (_OFFLINE, _UNSAVED) else "conflict",
            )
        if task.state == "missed":
            self._tasks.revive(task)
        self._fire(task, chat)

    def findings(self) -> Iterator[Finding]:
        for task in filter(None, map(self._tasks.get, sorted(self._tasks.missed))):
            text = f"task {task.id} in {task.chat} was missed: {task.last_result}"
            cure = f"Post it now with `onebot-hub task_run {task.id}`, or use task_edit or task_delete"
            yield Finding("warning", "agent", text, cure, code="task_missed")
        if ahead_s := self._tasks.clock.doubted_s:
            text = f"the clock jumped by {ahead_s / DAY_S:+.1f} days, and tasks still go by the old time"
            cure = "Set the clock right. If it is right, tasks follow it within an hour"
            yield Finding("warning", "agent", text, cure, code="task_clock_doubted")

    async def _watch(self) -> None:
        while True:
            due, now = self._tasks.advance(self._under_way), time.monotonic()
            # A task that has fallen due anew, or was given a new schedule, has no failures and does not wait.
            self._not_before = {one.id: self._not_before.get(one.id, 0) for one in due if one.failures}
            for task in sorted(due, key=lambda task: task.due or 0):
                if task.id not in self._under_way and self._not_before.get(task.id, 0) <= now:
                    self._try_to_fire(task)
            await asyncio.sleep(LOOK_EVERY_S)

    def _try_to_fire(self, task: Task) -> None:
        chat = self._chats.get(task.account, task.chat)
        obstacle = self._obstacle(task, chat)
        if task.acted and not task.may_post_plainly:
            self._tasks.give_up(task, "its run posted nothing, and another would repeat its tool calls")
        elif chat and not obstacle:
            self._fire(task, chat)
        elif task.last_result != obstacle:
            task.last_result = obstacle
            self._tasks.save(task)
            self._tasks.note(task, f"is due, and waits: {obstacle}", warn=obstacle != _OFFLINE)

    def _obstacle(self, task: Task, chat: Chat | None) -> str:
        """Return why the task cannot fire just now, or "" if it can."""
        if chat is None or chat.is_retired:
            return _OFFLINE if self._chats.awaits_upstream(task.chat) else "the chat is not whitelisted"
        if chat.skip_reason and not (chat.skip_reason == "quota" and self._goes_plainly(task, chat)):
            return chat.quota_problem if chat.skip_reason == "quota" else SILENCE_WORDS[chat.skip_reason][1]
        if not self._is_online(task.account):
            return _OFFLINE
        return _UNSAVED if self._shared.relay.state.problem else ""

    def _is_online(self, account: str) -> bool:
        accounts = (one for one in self._shared.relay.accounts.values() if one.self_id == account)
        return any(
            one.upstream and one.upstream.takes_actions and one.qq_online is not False for one in accounts
        )

    def _goes_plainly(self, task: Task, chat: Chat) -> bool:
        """True if the hub should post a reminder's words itself, since the model will not or cannot."""
        if not task.may_post_plainly or task.state == "waiting":
            return False
        if task.acted or (task.failures and task.last_result == "silent"):
            return True
        return self._tasks.late_s(task) > PATIENCE_S and (task.failures > 0 or chat.is_spent)

    def _fire(self, task: Task, chat: Chat) -> None:
        firing = Firing(task, self._tasks, self._shared.relay.state, partial(self._is_online, task.account))
        self._under_way.add(task.id)
        self._tries.spawn("a task of the agent", self._try(firing, chat, self._goes_plainly(task, chat)))

    async def _try(self, firing: Firing, chat: Chat, is_plain: bool) -> None:
        result = "failed"
        try:
            result = await self._perform(firing, chat, is_plain)
        finally:
            await firing.end()
            self._under_way.discard(firing.task.id)
            if firing.is_current and not firing.posted:
                self._conclude(firing, chat, result, is_plain)

    async def _perform(self, firing: Firing, chat: Chat, is_plain: bool) -> str:
        """Return a run's state. What was posted is in `firing`."""
        task = firing.task
        try:
            await firing.begin()
        except OperationError:
            return "cancelled"
        if self._obstacle(task, chat):  # it has come up while the mark was being saved
            return "cancelled"
        self._tasks.note(task, "fired without the model" if is_plain else "fired")
        if is_plain:
            with contextlib.suppress(OperationError):
                await self._post_plainly(firing, chat)
            return "failed"
        chat.firings.append((self._line(firing), firing))
        self._wake(chat)
        return await firing.run_ended

    def _conclude(self, firing: Firing, chat: Chat, result: str, was_plain: bool) -> None:
        """Decide what becomes of a task whose try posted nothing."""
        task = firing.task
        task.last_result = result = "failed" if firing.has_failed_to_send and result == "silent" else result
        if firing.is_extra:
            self._tasks.save(task)
            return
        if firing.is_withdrawn or (result == "silent" and not task.is_reminder):
            self._tasks.finish(task, result)
            return
        task.state = "due"
        task.failures += result in ("failed", "silent")
        is_mute = result == "silent" and not task.may_post_plainly
        if task.failures >= (MAX_SILENT_RUNS if is_mute else MAX_FAILURES):
            self._tasks.give_up(task, f"{task.failures} tries posted nothing; the last: {result}")
            return
        self._tasks.save(task)
        is_ready = self._obstacle(task, chat) or (not was_plain and self._goes_plainly(task, chat))
        if result in ("failed", "silent") and not is_ready:
            pause_s = AFTER_FAILURE_S[min(task.failures, len(AFTER_FAILURE_S)) - 1]
            self._not_before[task.id] = time.monotonic() + pause_s
            self._tasks.note(task, f"posted nothing ({result}), and is tried again in {pause_s} s", warn=True)

    def _line(self, firing: Firing) -> ChatLine:
        """Return what the model is shown. The label stands outside the quotes, so it holds nobody's text."""
        task, label = firing.task, [f"task {firing.task.id}"]
        if task.was_asked_in_chat and task.creator:
            label.append(f"set by qq {task.creator}")
        if firing.must_post:
            label.append("a reminder that you must post now")
        if late := self._due_if_late(task):
            label.append(f"late: it was due at {late}")
        seq = self._shared.relay.stream.last_seq
        return ChatLine(seq, time.time(), task.words, label=", ".join(label), address="task")

    def _due_if_late(self, task: Task) -> str:
        if task.due is None or not task.is_reminder or self._tasks.late_s(task) <= PATIENCE_S:
            return ""
        return f"{datetime.fromtimestamp(task.due, self._shared.settings.zone):%m-%d %H:%M}"

    async def _post_plainly(self, firing: Firing, chat: Chat) -> None:
        shared, language = self._shared, self._shared.settings.language
        text = _PLAIN[language].format(words=well_formed(SECRETS.mask(firing.task.words)))
        if late := self._due_if_late(firing.task):
            text += _LATE[language].format(time=late)
        params = chat_params(chat.id) | {"message": with_mention([text_segment(text)], firing.mention)}
        name = f"send_{params.pop('message_type')}_msg"
        _, reply = await firing.send(partial(chat.account.gate.perform, shared.origin, name, params))
        if firing.posted:
            message_id = as_id(reply.message_id)
            chat.remember_own(message_id)
            chat.context.append(
                ChatLine(shared.relay.stream.last_seq, time.time(), text, message_id, label="you")
            )
