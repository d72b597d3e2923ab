"""Fires the tasks that are due, and tries each again until it has posted."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from datetime import datetime
from functools import partial

from agent.abilities.reminders.clock import DAY_S
from agent.abilities.reminders.firing import Firing
from agent.abilities.reminders.store import TaskStore
from agent.abilities.reminders.task import Task
from agent.core.ability import AgentApi
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.reply.sending import with_mention
from hub.addons.context import Context
from hub.findings import Finding
from hub.onebot.ids import as_id, chat_params
from hub.onebot.message import text_segment
from hub.operations import Code, OperationError
from observe.turns.labels import SILENCE_LABELS
from storage.background import Background
from storage.encoding import well_formed
from storage.secrets import SECRETS
from storage.translatable import msg

LOOK_EVERY_S = 0.5
"""Tasks are polled, since no event tells of a step of the clock, a new day's quota or room on the disk."""
AFTER_FAILURE_S = (60, 300, 1800)
"""The pauses after the first, the second and each later failure."""
MAX_FAILURES = 50
MAX_SILENT_RUNS = 3
PATIENCE_S = 300
"""A reminder that is this late no longer waits for the model."""
STOP_WAIT_S = 2

_OFFLINE, _UNSAVED = msg("QQ is not connected"), msg("the hub cannot save its state")


class TaskRunner:
    def __init__(self, ctx: Context, agent: AgentApi, tasks: TaskStore) -> None:
        self._ctx, self._agent, self._tasks = ctx, agent, tasks
        self._watching: asyncio.Task[None] | None = None
        self._has_recovered = False
        self._tries = Background()
        """Not the context's tasks, which a stop cancels: a try must learn whether its message was sent."""
        self._under_way: set[str] = set()
        self._not_before: dict[str, float] = {}
        """When each task that has failed may be tried again, on the monotonic clock."""

    def start(self) -> None:
        """Start firing the tasks that fall due."""
        if not self._has_recovered:
            self._has_recovered = True
            self._tasks.recover()
        self._watching = self._ctx.supervise("the agent's tasks", self._watch)

    def stop(self) -> None:
        """Fire no more tasks. The tries that are under way go on."""
        if self._watching:
            self._watching.cancel()

    async def wait_for_tries(self) -> None:
        """Give a post that is on its way time to be confirmed. If it is not, the closing gate answers it."""
        if self._tries.tasks:
            await asyncio.wait(self._tries.tasks, timeout=STOP_WAIT_S)

    def run_now(self, task: Task) -> None:
        """Fire a task by hand, leaving its schedule alone. Raises OperationError."""
        if task.id in self._under_way or task.state in ("running", "sending"):
            raise OperationError(msg("it did not run: it is running already"), "conflict")
        chat = self._agent.chats.get(task.account, task.chat)
        obstacle = self._obstacle(task, chat)
        if obstacle or chat is None:
            code: Code = "unavailable" if obstacle in (_OFFLINE, _UNSAVED) else "conflict"
            raise OperationError(msg("it did not run: {reason}", reason=obstacle), code)
        if task.state == "missed":
            self._tasks.revive(task)
        self._fire(task, chat)

    def findings(self) -> Iterator[Finding]:
        """Yield the missed tasks, and a jump of the clock that is not believed yet."""
        missed = [task for task in self._tasks.all() if task.state == "missed"]
        for task in sorted(missed, key=lambda task: task.id):
            text = msg(
                "task {id} in {chat} was missed: {reason}",
                id=task.id,
                chat=task.chat,
                reason=task.last_result,
            )
            cure = msg(
                "Post it now with `onebot-hub task run {id}`, or use `task edit` or `task delete`", id=task.id
            )
            yield Finding("warning", "agent", text, cure, code="task_missed")
        if ahead_s := self._tasks.clock.doubted_s:
            text = msg(
                "the clock jumped by {days:+.1f} days, and tasks still go by the old time",
                days=ahead_s / DAY_S,
            )
            cure = msg("Set the clock right. If it is right, tasks follow it within an hour")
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
        chat = self._agent.chats.get(task.account, task.chat)
        obstacle = self._obstacle(task, chat)
        if task.acted and not task.may_post_plainly:
            self._tasks.give_up(task, msg("its run posted nothing, and another would repeat its tool calls"))
        elif chat and not obstacle:
            self._fire(task, chat)
        elif task.last_result != obstacle:
            task.last_result = obstacle
            self._tasks.save(task)
            self._tasks.note(task, f"is due, and waits: {obstacle}", warn=obstacle != _OFFLINE)

    def _obstacle(self, task: Task, chat: Chat | None) -> str:
        """Return why the task cannot fire just now, or "" if it can."""
        if chat is None or chat.is_retired:
            is_listed = self._agent.chats.awaits_upstream(task.chat)
            return _OFFLINE if is_listed else msg("the chat is not whitelisted")
        if chat.skip_reason and not (chat.skip_reason == "quota" and self._goes_plainly(task, chat)):
            return chat.quota_problem if chat.skip_reason == "quota" else SILENCE_LABELS[chat.skip_reason]
        if not chat.is_online:
            return _OFFLINE
        return _UNSAVED if self._ctx.state.problem else ""

    def _goes_plainly(self, task: Task, chat: Chat) -> bool:
        """True if the hub should post a reminder's words itself, since the model will not or cannot."""
        if not task.may_post_plainly or task.state == "waiting":
            return False
        if task.acted or (task.failures and task.last_result == "silent"):
            return True
        return self._tasks.late_s(task) > PATIENCE_S and (task.failures > 0 or chat.is_spent)

    def _fire(self, task: Task, chat: Chat) -> None:
        firing = Firing(task, self._tasks, self._ctx.state, lambda: chat.is_online)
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
        """Make one try, and return the state in which its run ended. `firing` tells what was posted."""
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
        self._agent.send_on(chat, self._line(firing, chat), firing)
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
        if result in ("failed", "silent"):
            task.failures += 1
        is_mute = result == "silent" and not task.may_post_plainly
        if task.failures >= (MAX_SILENT_RUNS if is_mute else MAX_FAILURES):
            why = msg("{count} tries posted nothing; the last: {result}", count=task.failures, result=result)
            self._tasks.give_up(task, why)
            return
        self._tasks.save(task)
        needs_no_pause = self._obstacle(task, chat) or (not was_plain and self._goes_plainly(task, chat))
        if result in ("failed", "silent") and not needs_no_pause:
            pause_s = AFTER_FAILURE_S[min(task.failures, len(AFTER_FAILURE_S)) - 1]
            self._not_before[task.id] = time.monotonic() + pause_s
            self._tasks.note(task, f"posted nothing ({result}), and is tried again in {pause_s} s", warn=True)

    def _line(self, firing: Firing, chat: Chat) -> ChatLine:
        """Return what the model is shown. The label stands outside the quotes, so it holds nobody's text."""
        task, label = firing.task, [f"task {firing.task.id}"]
        if task.was_asked_in_chat and task.creator:
            label.append(f"set by qq {task.creator}")
        if firing.must_post:
            label.append("a reminder that you must post now")
        if late := self._due_if_late(task):
            label.append(f"late: it was due at {late}")
        return chat.line(task.words, ", ".join(label), address="task")

    def _due_if_late(self, task: Task) -> str:
        """Return when a reminder was due if it is late, else ""."""
        if task.due is None or not task.is_reminder or self._tasks.late_s(task) <= PATIENCE_S:
            return ""
        return f"{datetime.fromtimestamp(task.due, self._agent.zone):%m-%d %H:%M}"

    async def _post_plainly(self, firing: Firing, chat: Chat) -> None:
        """Post a reminder's own words, without the model."""
        words = well_formed(SECRETS.mask(firing.task.words))
        if late := self._due_if_late(firing.task):
            text = self._ctx.tr("Reminder: {words} (due {time})", words=words, time=late)
        else:
            text = self._ctx.tr("Reminder: {words}", words=words)
        params = chat_params(chat.id) | {"message": with_mention([text_segment(text)], firing.mention)}
        name = f"send_{params.pop('message_type')}_msg"
        _, reply = await firing.send(partial(chat.send, name, params))
        if firing.posted:
            message_id = as_id(reply.message_id)
            chat.remember_own(message_id)
            chat.context.append(chat.line(text, "you", message_id))
