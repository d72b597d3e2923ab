"""Looks at the pictures that a run is about to see, and hands over those that come late."""

import asyncio
from collections import Counter
from collections.abc import Callable

from agent.abilities.perception import upstream
from agent.abilities.perception.cache import TextCache
from agent.abilities.perception.looking import PICTURES, PictureJob
from agent.abilities.perception.spec import PerceptionTables
from agent.core.ability import AgentApi
from agent.core.chat_line import ChatLine, Detail
from agent.core.reply import media
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.media.describing import Vision
from hub.addons.context import Context
from hub.onebot.codec import Json
from hub.operations import ANYONE, Operation, OperationError
from storage.log import get_logger
from storage.section import Section

log = get_logger(__name__)

_LATE = "picture"
"""The label of a line that tells what was found after the run had gone on."""

FoundPicture = tuple[ChatLine, PictureJob]
"""A line, and the work on a picture that the line will tell of."""


class WaitInput(Section):
    source: str = ""
    """To look at another picture: its #message id, hub-media: id or URL."""


_WAIT = Operation(
    "image_wait", WaitInput, Json, "Wait for pictures that are still being looked at.", "changes", ANYONE
)


class PictureReader:
    def __init__(self, ctx: Context, agent: AgentApi, tables: Callable[[], PerceptionTables]) -> None:
        self._agent, self._tables = agent, tables
        self.vision = Vision(ctx, agent, lambda: tables().vision)
        self._cache = TextCache(ctx.state, "picture-findings")
        self.tool = Tool(CORE, _WAIT, self._wait)
        self._tasks: dict[PictureJob, asyncio.Task[None]] = {}
        self._late: set[PictureJob] = set()

    async def show(self, run: Run, found: list[FoundPicture]) -> None:
        """Add what each picture shows to its line. What takes over `wait_ms` gets a later line."""
        config = self._tables().vision
        room = max(config.max_per_run - run.counts["pictures shown"], 0)
        by_need = sorted(found, key=lambda pair: (not pair[0].address, -pair[0].seq))
        jobs = by_need[:room]
        run.counts["pictures shown"] += len(jobs)
        await self._finish([self._start(job) for _, job in jobs], config.wait_ms / 1000)
        for line, job in jobs:
            line.details += job.take()
            if job in self._tasks:
                self._late.add(job)
                line.details.append(Detail(f"{job.name} still being looked at"))
        for line, count in Counter(line for line, _ in by_need[room:]).items():
            line.details.append(Detail(f"{count} not looked at"))

    async def forget(self, user: str) -> None:
        """Drop what was seen in a person's pictures. A job that is left to finish would put it back."""
        theirs = [task for job, task in self._tasks.items() if job.user == user]
        for task in theirs:
            task.cancel()
        await asyncio.gather(*theirs, return_exceptions=True)
        self._cache.forget(user)

    async def _wait(self, run: Run, asked: WaitInput) -> Json:
        chat = run.chat
        if asked.source:
            self._late.update(self._start(job) for job in await self._jobs_for(run, asked.source.strip()))
        awaited = [job for job in self._late if job.run.chat is chat]
        await self._finish(awaited, self._tables().vision.deadline_s)
        lines = [line for line in chat.context if line.label == _LATE]
        result: Json = {"still_being_looked_at": sum(job in self._late for job in awaited)}
        if self.vision.mode(chat) == "segment":  # few providers take a picture in a tool's result
            run.awaited += lines
            result["shown_below"] = len(lines)
        else:
            result["items"] = [line.render(chat.zone) for line in lines]
        for line in lines:
            chat.context.remove(line)
        return result

    async def _jobs_for(self, run: Run, source: str) -> list[PictureJob]:
        room = self._tables().vision.max_per_run - run.counts["pictures asked for"]
        if room <= 0:
            raise OperationError("you have looked at enough pictures in this run")
        if source.lstrip("#-").isdecimal():
            line, user = await upstream.earlier_message(run, source.lstrip("#"))
            items = [item for item in line.segments if item["type"] in PICTURES]
            jobs = [PictureJob(run, item, user, line.message_id) for item in items[:room]]
        else:
            content, user = await media.load(run.chat, source)
            jobs = [PictureJob(run, content, user)]
        if not jobs:
            raise OperationError("that message has no picture")
        run.counts["pictures asked for"] += len(jobs)
        return jobs

    def _start(self, job: PictureJob) -> PictureJob:
        self._tasks[job] = self._agent.spawn_for(job.run, self._perform(job), job.user)
        self._tasks[job].add_done_callback(lambda task: self._end(job, task))
        return job

    async def _finish(self, jobs: list[PictureJob], seconds: float) -> None:
        """Wait for the jobs, but for `seconds` at most. They go on after that."""
        if tasks := [self._tasks[job] for job in jobs if job in self._tasks]:
            await asyncio.wait(tasks, timeout=seconds)

    async def _perform(self, job: PictureJob) -> None:
        try:
            await job.perform(self._tables(), self.vision, self._cache)
        except Exception:
            log.exception("looking at a picture failed", run=job.run.record.id)
            job.fail("an error in the hub")

    def _end(self, job: PictureJob, task: asyncio.Task[None]) -> None:
        """Drop a finished job. If its run did not wait for it, add its findings to the chat's context."""
        chat, is_late = job.run.chat, job in self._late
        del self._tasks[job]
        self._late.discard(job)
        if is_late and not task.cancelled():
            line = chat.line(f"from qq {job.user}" if job.user else "", _LATE, job.message_id)
            line.details = job.take() or [Detail(f"nothing more on {job.name}")]
            if job.message_id in chat.recalled:
                line.recall()
            chat.context.append(line)
