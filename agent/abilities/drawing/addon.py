"""Offers the tool `onebot_imagegen`. A job outlives its run, and posts its picture once."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import Field

from agent.abilities.drawing import comfyui, images_api, workflows
from agent.abilities.drawing.spec import DrawingTables, ImagegenConfig
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.reply import media
from agent.core.reply.parts import Outgoing, Part
from agent.core.reply.sending import deliver
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.media.calls import ServiceError, service_call
from agent.media.decoding import to_still_jpeg
from agent.media.service import Service
from agent.providers.types import Usage
from hub.addons.addon import Traces
from hub.addons.context import Context
from hub.file_types import picture_type
from hub.onebot.codec import Json
from hub.operations import ANYONE, Operation, OperationError
from storage.encoding import well_formed
from storage.log import get_logger
from storage.section import Section

log = get_logger(__name__)

CAUSE = "drawing"
MAX_UNFINISHED = 5000

Paint = Callable[[], Awaitable[tuple[bytes, Usage]]]
"""Draws one picture whose request has been checked. Raises ServiceError."""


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
    """True while the tool call waits for it, and so will tell the model how it ended."""


class Drawing(Ability[DrawingTables]):
    def __init__(self, ctx: Context, config: DrawingTables) -> None:
        super().__init__(ctx, config)
        self._jobs: set[DrawingJob] = set()
        self._unfinished = ctx.state.map("drawings", MAX_UNFINISHED)
        """Each job's chat, until it ends. What is left here after a restart was lost."""
        self._workflows: list[str] = []

    async def configure(self, config: DrawingTables) -> None:
        if config.imagegen.service != "comfyui":
            return
        folder = self.ctx.config_folder / config.imagegen.workflows
        usable, problems = await asyncio.to_thread(workflows.read_folder, folder)
        self._workflows = [
            f"{name} (takes a source)" if one.picture_node else name for name, one in usable.items()
        ]
        for problem in problems.values():
            log.warning("a workflow cannot be used", reason=problem)
        if not (usable or problems):
            log.warning("the folder holds no workflow", folder=folder)

    def tools(self, chat: Chat) -> Iterable[Tool[Any, Any]]:
        takes = DrawInput
        summary = "Draw a picture. It is posted here when it is done: do not send it yourself."
        if self.config.imagegen.service == "comfyui":
            takes = WorkflowInput
            summary += f" Write the prompt in English. Workflows: {', '.join(self._workflows)[:400]}."
        return [Tool(CORE, Operation("imagegen", takes, Json, summary, "changes", ANYONE), self._draw)]

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        running = {job.key for job in self._jobs}
        lost = [key for key, chat in self._unfinished.items() if chat == run.chat.key and key not in running]
        for key in lost:
            self._unfinished.remove(key)
        return ["(A picture that you were drawing was lost when the hub stopped.)"] if lost else []

    async def forget(self, traces: Traces) -> None:
        """Drop the lost jobs of the person's private chat. The agent has cancelled those under way."""
        private_chat = f"/private:{traces.user}"
        for key in [key for key, chat in self._unfinished.items() if chat.endswith(private_chat)]:
            self._unfinished.remove(key)

    async def _draw(self, run: Run, asked: DrawInput) -> Json:
        config = self.config.imagegen
        if run.record.cause == CAUSE and not run.asker:  # or each failure would start a new drawing
            raise OperationError("not drawn: say that it failed, and wait until somebody asks again")
        if run.counts["drawings"] >= config.max_per_turn:
            raise OperationError(f"not drawn: you may start {config.max_per_turn} in one run")
        if sum(job.run.chat.key == run.chat.key for job in self._jobs) >= config.max_per_turn:
            raise OperationError("not drawn: an earlier picture for this chat is still being drawn")
        paint = await self._prepare(run, asked, self.config)
        run.counts["drawings"] += 1
        job = DrawingJob(run)
        self._unfinished.put(job.key, run.chat.key)
        self._jobs.add(job)
        task = self.agent.spawn_for(run, self._perform(job, paint, config))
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

    async def _prepare(self, run: Run, asked: DrawInput, tables: DrawingTables) -> Paint:
        """Load the input picture and choose the service, so that a bad request fails before it is paid."""
        config, prompt, picture = tables.imagegen, well_formed(asked.prompt), b""
        if asked.source:
            picture = await to_still_jpeg((await media.load(run.chat, asked.source))[0], tables.vision)
        if not isinstance(asked, WorkflowInput):
            service = Service.of(config.model, tables.providers)
            return partial(images_api.paint, service, config, prompt, picture, tables.media.trusted_hosts)
        folder = self.ctx.config_folder / config.workflows
        workflow = await asyncio.to_thread(workflows.choose, folder, asked.workflow, bool(picture))
        return partial(comfyui.paint, Service(config.url), workflow, prompt, picture)

    async def _perform(self, job: DrawingJob, paint: Paint, config: ImagegenConfig) -> Json:
        """Draw the picture and post it, and return the outcome as the model is told it."""
        run, chat = job.run, job.run.chat
        name = "comfyui" if config.service == "comfyui" else config.model
        try:
            estimated = Usage(output=config.tokens, cost=config.price, estimated=True)
            async with service_call(run, "drawing", name, config.deadline_s, estimated) as bill:
                content, counted = await paint()
                if not picture_type(content):
                    raise ServiceError("unavailable", "an answer that is no picture")
                if counted.output:
                    bill.usage = Usage(counted.input, 0, counted.output, config.price)
            source = await media.keep(chat, content)
        except OperationError as error:
            return {"status": "failed", "reason": str(error)}
        if run.record.state == "cancelled":
            return {"status": "cancelled", "source": source}
        if chat.is_retired or chat.skip_reason in ("shadow", "observer"):
            return {"status": "not sent", "reason": "the agent may no longer speak in this chat"}
        self._unfinished.remove(job.key)  # from here on it may have been posted
        return await deliver(run, Outgoing(attachment=Part(type="image", source=source))) | {"source": source}

    def _end(self, job: DrawingJob, task: asyncio.Task[Json]) -> None:
        """Tell the ledger and the model how a job ended, unless its tool call does that."""
        run, chat = job.run, job.run.chat
        self._jobs.remove(job)
        if task.cancelled():
            outcome = {"status": "cancelled"}
        elif task.exception():  # `spawn` has reported it
            outcome = {"status": "failed", "reason": "an error in the hub"}
        else:
            outcome = task.result()
        is_cut_off = task.cancelled() and chat.is_retired  # the agent stops; `notes` reports the loss later
        if job.is_awaited or not is_cut_off:
            self._unfinished.remove(job.key)
        if job.is_awaited:
            if outcome["status"] in ("sent", "unknown"):
                run.replies += 1
            return
        told = ", ".join(f"{key}: {outcome[key]}" for key in ("status", "reason", "source") if key in outcome)
        is_failure = outcome["status"] in ("failed", "not sent")
        text = f"the drawing of run {run.record.id} ended; {told}"
        self.ctx.note("drawing", "agent", text, account=chat.self_id, warn=is_failure)
        text = f"The picture that you were drawing; {told}"
        if not is_failure or self.agent.wake(chat, CAUSE, CAUSE, text):
            chat.context.append(chat.line(text, CAUSE, outcome.get("id", "")))
