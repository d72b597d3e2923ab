"""The drawing tool. A job outlives its run, and posts its picture once."""

import asyncio
import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field

from agent.abilities.drawing import comfyui, images_api, workflows
from agent.abilities.drawing.painter import DrawRequest, Paint
from agent.abilities.drawing.spec import ImagegenConfig
from agent.core.ability import Ability
from agent.core.chat import REMEMBERED, Chat
from agent.core.chat_line import ChatLine
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.media.background import Background
from agent.media.calls import ServiceError, service_call
from agent.media.decoding import to_still_jpeg
from agent.media.formats import picture_type
from agent.media.service import Service
from agent.providers.types import Usage
from agent.reply import media
from agent.reply.parts import Outgoing, Part
from agent.reply.sending import deliver
from hub.onebot.codec import Json
from hub.operations import Operation, OperationError
from storage.encoding import well_formed
from storage.log import get_logger
from storage.section import Section

if TYPE_CHECKING:
    from agent.core.agent import Agent

log = get_logger(__name__)

CAUSE = "drawing"


class DrawInput(Section):
    prompt: str = Field(min_length=1, max_length=4000)
    source: str = ""
    """A picture to start from: its hub-media: id or URL."""


class WorkflowInput(DrawInput):
    workflow: str = ""


@dataclass(eq=False)
class DrawingJob:
    run: Run
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    is_awaited: bool = True
    """By the tool call, which then tells the model how it ended."""


class Drawing(Ability):
    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent)
        self._background = Background(agent)
        self._jobs: set[DrawingJob] = set()
        self._unfinished = self.shared.relay.state.map("drawings", REMEMBERED)
        """Each job's chat, until it ends. What is left here after a restart was lost."""
        self._workflows: list[str] = []

    @property
    def _config(self) -> ImagegenConfig:
        return self.shared.settings.sections.imagegen

    @property
    def _folder(self) -> Path:
        return self.shared.settings.config_folder / self._config.workflows

    def apply(self) -> None:
        if self._config.service == "comfyui":
            usable, problems = workflows.read_folder(self._folder)
            self._workflows = [
                name + " (takes a source)" * bool(one.picture_node) for name, one in usable.items()
            ]
            for problem in problems.values() if usable or problems else [f"{self._folder} holds no workflow"]:
                log.warning(f"[agent] {problem}")

    def tools(self, chat: Chat) -> Iterable[Tool[Any]]:
        summary = "Draw a picture. It is posted here when it is done: do not send it yourself."
        if self._config.service != "comfyui":
            return [Tool(CORE, Operation("imagegen", DrawInput, Json, summary, "changes"), self._draw)]
        summary += f" Write the prompt in English. Workflows: {', '.join(self._workflows)[:400]}."
        return [Tool(CORE, Operation("imagegen", WorkflowInput, Json, summary, "changes"), self._draw)]

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        running = {job.key for job in self._jobs}
        lost = [key for key, chat in self._unfinished.items() if chat == run.chat.key and key not in running]
        for key in lost:
            self._unfinished.remove(key)
        return ["(A picture that you were drawing was lost when the hub stopped.)"] * bool(lost)

    async def forget(self, user: str) -> None:
        before = set(self._jobs)
        await self._background.forget(user)
        for job in before - self._jobs:
            self._unfinished.remove(job.key)

    async def close(self) -> None:
        await self._background.close()

    async def _draw(self, run: Run, asked: DrawInput) -> Json:
        config = self._config
        if run.record.cause == CAUSE and not run.asker:  # or each failure would order the next
            raise OperationError("not drawn: say that it failed, and wait until somebody asks again")
        if run.counts["drawings"] >= config.max_per_turn:
            raise OperationError(f"not drawn: you may start {config.max_per_turn} in one run")
        if sum(job.run.chat.key == run.chat.key for job in self._jobs) >= config.max_per_turn:
            raise OperationError("not drawn: an earlier picture for this chat is still being drawn")
        paint = await self._prepare(run, asked, config)
        run.counts["drawings"] += 1
        job = DrawingJob(run)
        self._unfinished.put(job.key, run.chat.key)
        self._jobs.add(job)
        task = self._background.start(run, self._perform(job, paint, config))
        task.add_done_callback(lambda _: self._end(job, task))
        try:
            await asyncio.wait([task], timeout=config.wait_s)
        except asyncio.CancelledError:
            task.cancel()  # a run that was stopped must not post later
            raise
        if task.done():
            return task.result()
        job.is_awaited = False
        return {"status": "drawing", "note": "It will be posted when it is done. Do not ask again or wait"}

    async def _prepare(self, run: Run, asked: DrawInput, config: ImagegenConfig) -> Paint:
        settings, picture = self.shared.settings, b""
        if asked.source:
            picture = await to_still_jpeg(
                (await media.load(run.chat, asked.source))[0], settings.sections.vision
            )
        request = DrawRequest(well_formed(asked.prompt), picture)
        if not isinstance(asked, WorkflowInput):
            service = Service.of(config.model, settings.providers)
            return partial(images_api.paint, service, config, request, settings.media.trusted_hosts)
        workflow = await asyncio.to_thread(workflows.choose, self._folder, asked.workflow, bool(picture))
        return partial(comfyui.paint, Service(config.url), workflow, request)

    async def _perform(self, job: DrawingJob, paint: Paint, config: ImagegenConfig) -> Json:
        run, chat = job.run, job.run.chat
        name = "comfyui" if config.service == "comfyui" else config.model
        try:
            estimated = Usage(output=config.tokens, cost=config.price, estimated=True)
            async with service_call(run, "drawing", name, config.deadline_s, estimated) as bill:
                painting = await paint()
                if not picture_type(painting.content):
                    raise ServiceError("unavailable", "an answer that is no picture")
                if painting.tokens:
                    bill.usage = Usage(painting.tokens[0], 0, painting.tokens[1], config.price)
            source = await media.keep(chat, painting.content)
        except OperationError as error:
            return {"status": "failed", "reason": str(error)}
        if run.record.state == "cancelled":
            return {"status": "cancelled", "source": source}
        if chat.is_retired or chat.skip_reason in ("shadow", "observer"):
            return {"status": "not sent", "reason": "the agent may no longer speak in this chat"}
        self._unfinished.remove(job.key)  # from here on it may have been posted
        return await deliver(run, Outgoing(attachment=Part(type="image", source=source))) | {"source": source}

    def _end(self, job: DrawingJob, task: asyncio.Task[Json]) -> None:
        run, chat = job.run, job.run.chat
        self._jobs.remove(job)
        if task.cancelled():
            outcome = {"status": "cancelled"}
        elif task.exception():  # `spawn` has reported it
            outcome = {"status": "failed", "reason": "an error in the hub"}
        else:
            outcome = task.result()
        if job.is_awaited or not task.cancelled():
            self._unfinished.remove(job.key)
        if job.is_awaited:
            run.replies += outcome["status"] in ("sent", "unknown")
            return
        told = ", ".join(f"{key}: {outcome[key]}" for key in ("status", "reason", "source") if key in outcome)
        is_failure = outcome["status"] in ("failed", "not sent")
        text = f"the drawing of run {run.record.id} ended; {told}"
        chat.account.stream.note("drawing", "agent", text, account=chat.self_id, warn=is_failure)
        text = f"The picture that you were drawing; {told}"
        if not is_failure or self.agent.wake(chat, CAUSE, CAUSE, text):
            message_id = outcome.get("id", "")
            chat.context.append(
                ChatLine(chat.account.stream.last_seq, time.time(), text, message_id, label=CAUSE)
            )
