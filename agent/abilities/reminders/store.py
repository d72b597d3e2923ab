"""Keeps the tasks across restarts, and works out which are due."""

import time
from collections.abc import Container
from datetime import tzinfo

import msgspec

from agent.abilities.reminders.clock import DAY_S, DOUBT_S, TaskClock
from agent.abilities.reminders.schedule import FORMS, parse
from agent.abilities.reminders.task import Task
from hub.addons.context import Context
from hub.operations import OperationError
from storage.folder import StorageError
from storage.translatable import msg

MAX_TASKS = 10_000
FURTHEST_S = 3653 * DAY_S
LATEST_REMINDER_S = 7 * DAY_S
"""Later than this a post would be a surprise, such as after an old backup was restored."""
SAVE_CLOCK_EVERY_S = 3600


class TaskStore:
    def __init__(self, ctx: Context, zone: tzinfo) -> None:
        """Load the tasks. Nothing is changed before `recover` or `advance` is called."""
        self._ctx, self._zone = ctx, zone
        self._kept, self._kept_clock = ctx.state.map("tasks", MAX_TASKS), ctx.state.map("task-clock", 1)
        self._tasks: dict[str, Task] = {}
        for task_id, saved in self._kept.items():
            try:
                self._tasks[task_id] = msgspec.convert(saved, Task)
            except msgspec.ValidationError as error:
                ctx.log.error(
                    "a stored task cannot be read, and will not fire", task=task_id, error=str(error)
                )
        self.clock = TaskClock(self._kept_clock.get("seen") if self._tasks else None)
        self._loaded = set(self._tasks)
        """The ids whose schedule an earlier process started."""

    def all(self) -> list[Task]:
        return list(self._tasks.values())

    def get(self, task_id: str) -> Task | None:
        return self._tasks.get(task_id)

    def require_room(self, task: Task, limit: int) -> None:
        """Raise OperationError if the task's chat has `limit` tasks already, or the hub has MAX_TASKS."""
        if sum((one.account, one.chat) == (task.account, task.chat) for one in self.all()) >= limit:
            text = msg("{chat} has its {count} tasks already. Remove one first", chat=task.chat, count=limit)
            raise OperationError(text)
        if len(self._kept) >= MAX_TASKS:
            text = msg("the hub has its {count} tasks already. Remove one first", count=MAX_TASKS)
            raise OperationError(text)

    async def add(self, task: Task) -> None:
        """Start a task's schedule from now, in place of any task with its id. Raises OperationError."""
        self._follow_clock()
        try:
            schedule = parse(task.when)
            # An appointment is meant by the clock that the model was shown, believed or not.
            now = time.time() if schedule.seconds is None else self.clock.now()
            next_run = schedule.next_time(now, self._zone)
        except (ValueError, OverflowError) as error:
            text = msg("when: {problem}. Write {forms}", problem=error, forms=FORMS)
            raise OperationError(text, field="when") from None
        if next_run is None and schedule.repeats:  # such as the hour that summer time skips
            text = msg("when: that time never comes in the time zone {zone}", zone=str(self._zone))
            raise OperationError(text, field="when")
        if next_run is None or next_run > now + FURTHEST_S:
            raise OperationError(msg("when: that time has passed, or is over ten years away"), field="when")
        task.created, task.next_run = now, next_run
        _reset(task)
        self._loaded.discard(task.id)
        old = self.get(task.id)
        self.save(task)
        try:
            await self._ctx.state.saved()
        except StorageError as error:  # a promise that a restart would break is not made
            if self.get(task.id) is task:
                if old:
                    self.save(old)
                else:
                    self.remove(task.id)
            text = msg("the task is not set: {problem}", problem=error)
            raise OperationError(text, "unavailable") from None

    def save(self, task: Task) -> None:
        """Store a task as it is."""
        self._tasks[task.id] = task
        self._kept.put(task.id, task.info())

    def remove(self, task_id: str) -> None:
        self._tasks.pop(task_id, None)
        self._kept.remove(task_id)

    def recover(self) -> None:
        """Mend what an earlier version or an earlier clock left behind."""
        self._follow_clock()
        for task in self.all():
            if task.state == "waiting" and task.next_run is None:  # 0.1.0 kept no more than this
                self.give_up(task, msg("the hub stopped during its run, which may have posted"))
            else:
                self._mend_future(task)

    def advance(self, under_way: Container[str]) -> list[Task]:
        """Move each task on to where the time has taken it, and return those that are due.

        `under_way` has the ids that this process is firing. Any other mark is the last process's.
        """
        self._follow_clock()
        if self._tasks and abs(self.clock.now() - (self._kept_clock.get("seen") or 0)) > SAVE_CLOCK_EVERY_S:
            self._kept_clock.put("seen", self.clock.now())
        steady = self.clock.now()
        for task in self.all():
            if task.state == "sending" and task.id not in under_way:
                self.finish(task, "unknown")
            elif task.state == "running" and task.id not in under_way:
                task.state = "due"
                self.save(task)
            now = self._now_for(task) if self.clock.doubted_s else steady
            if task.state in ("waiting", "due") and task.next_run is not None and task.next_run <= now:
                self._fall_due(task, task.next_run, now)
            if task.state == "due" and self.late_s(task) > (LATEST_REMINDER_S if task.is_reminder else DAY_S):
                reason = msg("it was over a week late") if task.is_reminder else msg("it was over a day late")
                self.give_up(task, reason)
        return [task for task in self.all() if task.state == "due"]

    def late_s(self, task: Task) -> float:
        """Return how many seconds ago the task fell due, or 0 if it has not."""
        return 0 if task.due is None else self._now_for(task) - task.due

    def revive(self, task: Task) -> None:
        """Make a missed task due again, as of now."""
        _reset(task)
        task.state, task.due = "due", self._now_for(task)
        self.save(task)

    def finish(self, task: Task, result: str) -> None:
        """End a firing for good. A reminder is removed."""
        if result == "unknown":
            self.note(task, "may have been posted, but no confirmation came. It is not sent again", warn=True)
        task.last_result = result
        _reset(task)
        if task.next_run is not None:
            self.save(task)
        elif task.is_reminder:
            self.remove(task.id)
        else:
            self.give_up(task, msg("its schedule cannot be read"))

    def give_up(self, task: Task, reason: str) -> None:
        """End a firing that posted nothing. A task with no next time stays, as missed."""
        task.last_result = reason
        if task.next_run is None:
            task.state = "missed"
        else:
            _reset(task)
        self.save(task)
        self.note(task, f"was {'missed' if task.state == 'missed' else 'skipped'}: {reason}", warn=True)

    @property
    def may_post(self) -> bool:
        """Whether the relay is there, and its preset lets addons post."""
        return self._ctx.may_post

    def note(self, task: Task, what: str, warn: bool = False) -> None:
        """Record what happened to a task, in the ledgers and in the log."""
        text = f"task {task.id} in {task.chat} {what}"
        self._ctx.note("task", "agent", text, account=task.account, warn=warn)

    def set_zone(self, zone: tzinfo) -> None:
        """Move the appointments to this time zone, if it is a new one. What is due already stays so."""
        if zone == self._zone:
            return
        self._zone = zone
        for task in self.all():
            now, schedule = self._now_for(task), task.schedule
            if schedule and schedule.seconds is None and task.next_run and task.next_run > now:
                task.next_run = schedule.next_time(now, self._zone) or now
                self.save(task)

    def _now_for(self, task: Task) -> float:
        """Return the time for this task. One that was set by a doubted wall clock goes by that clock."""
        if self.clock.doubted_s and 0 <= time.time() - task.created <= DOUBT_S:
            return time.time()
        return self.clock.now()

    def _fall_due(self, task: Task, due: float, now: float) -> None:
        """Mark a task as due. All the times that it missed during downtime fire as one."""
        schedule, task.next_run = task.schedule, None
        if schedule and schedule.repeats:
            task.next_run = schedule.next_time(now, self._zone, due)
            recent = schedule.next_time(now - DAY_S, self._zone, due)
            due = max(due, recent) if recent and recent <= now else due
        _reset(task)
        task.state, task.due = "due", due
        self.save(task)

    def _follow_clock(self) -> None:
        """Follow a step of the wall clock. Tasks that count seconds move with it, and appointments stay."""
        was_resumed, was_doubted = self.clock.is_resumed, self.clock.doubted_s
        step = self.clock.follow()
        if self.clock.doubted_s and not was_doubted and self._tasks:
            days = self.clock.doubted_s / DAY_S
            text = (
                f"the clock jumped by {days:+.1f} days; tasks keep the old time until it has held for an hour"
            )
            self._ctx.note("task", "agent", text, warn=True)
        for task in self.all() if step else ():
            is_duration = task.schedule is not None and task.schedule.seconds is not None
            # For a task from before such a start, the step is time that really passed.
            if is_duration and task.state != "missed" and not (was_resumed and task.id in self._loaded):
                task.next_run = task.next_run and task.next_run + step
                task.due = task.due and task.due + step
                self.save(task)
            self._mend_future(task)

    def _mend_future(self, task: Task) -> None:
        """Undo what a clock that was far ahead did to a task."""
        now, schedule, before = self._now_for(task), task.schedule, task.next_run
        if task.is_reminder and task.state in ("due", "missed") and task.due and task.due > now:
            task.next_run, task.last_result = task.due, ""
            _reset(task)
        # A day's room, so that a small step back does not repeat a time that has fired.
        if schedule and not schedule.at and task.next_run:
            latest = schedule.next_time(now + DAY_S, self._zone)
            if latest and task.next_run > latest:
                task.next_run = schedule.next_time(now, self._zone)
        if task.next_run != before:
            self.save(task)


def _reset(task: Task) -> None:
    task.state, task.due, task.failures, task.acted = "waiting", None, 0, False
