"""Looks at the pictures that a run is about to see, and hands over those that come late."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent.abilities.perception import upstream
from agent.abilities.perception.findings import Findings
from agent.abilities.perception.looking import PICTURES, Look, vision_mode
from agent.core.chat_line import ChatLine, Detail
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.media.background import Background
from agent.reply import media
from hub.onebot.codec import Json
from hub.onebot.message import Segment
from hub.operations import Operation, OperationError
from storage.log import get_logger
from storage.section import Section

if TYPE_CHECKING:
    from agent.core.agent import Agent

log = get_logger(__name__)

_LATE = "picture"
"""The label of a line that tells what was found after the run had gone on."""


@dataclass(frozen=True)
class Found:
    """A picture, with the line that will tell of it."""

    line: ChatLine
    item: Segment
    message_id: str
    user: str
    place: str = ""


class WaitInput(Section):
    source: str = ""
    """To look at another picture: its #message id, hub-media: id or URL."""


_WAIT = Operation(
    "image_wait", WaitInput, Json, "Wait for pictures that are still being looked at.", "changes"
)


class Sight:
    def __init__(self, agent: "Agent") -> None:
        self._background = Background(agent)
        self._findings = Findings(agent.shared.relay.state, "picture-findings")
        self.tool = Tool(CORE, _WAIT, self._wait)
        self._tasks: dict[Look, asyncio.Task[None]] = {}
        self._late: set[Look] = set()

    async def show(self, run: Run, found: list[Found]) -> None:
        config = run.chat.shared.settings.sections.vision
        room = max(config.max_per_run - run.counts["pictures shown"], 0)
        by_need = sorted(found, key=lambda one: (not one.line.address, -one.line.seq))
        looks = [
            (one.line, Look.at(run, one.item, one.message_id, one.user, one.place)) for one in by_need[:room]
        ]
        run.counts["pictures shown"] += len(looks)
        await self._finish([self._start(look) for _, look in looks], config.wait_ms / 1000)
        for line, look in looks:
            line.details += look.take()
            if look in self._tasks:
                self._late.add(look)
                line.details.append(Detail(f"{look.name} still being looked at"))
        for line, count in Counter(one.line for one in by_need[room:]).items():
            line.details.append(Detail(f"{count} not looked at"))

    async def forget(self, user: str) -> None:
        await self._background.forget(user)
        self._findings.forget(user)

    async def close(self) -> None:
        await self._background.close()

    async def _wait(self, run: Run, asked: WaitInput) -> Json:
        chat = run.chat
        if asked.source:
            self._late.update(self._start(look) for look in await self._looks_at(run, asked.source.strip()))
        awaited = [look for look in self._late if look.run.chat is chat]
        await self._finish(awaited, chat.shared.settings.sections.vision.deadline_s)
        lines = [line for line in chat.context if line.label == _LATE]
        result: Json = {"still_being_looked_at": sum(look in self._late for look in awaited)}
        if vision_mode(chat) == "segment":  # few providers take a picture in a tool's result
            run.awaited += lines
            result["shown_below"] = len(lines)
        else:
            result["items"] = [line.render(chat.shared.settings.zone) for line in lines]
        for line in lines:
            chat.context.remove(line)
        return result

    async def _looks_at(self, run: Run, source: str) -> list[Look]:
        room = run.chat.shared.settings.sections.vision.max_per_run - run.counts["pictures asked for"]
        if room <= 0:
            raise OperationError("you have looked at enough pictures in this run")
        if source.lstrip("#-").isdecimal():
            line, user = await upstream.earlier_message(run, source.lstrip("#"))
            items = [item for item in line.segments if item["type"] in PICTURES]
            looks = [Look.at(run, item, line.message_id, user) for item in items[:room]]
        else:
            content, user = await media.load(run.chat, source)
            looks = [Look(run, lambda: asyncio.sleep(0, content), user=user)]
        if not looks:
            raise OperationError("that message has no picture")
        run.counts["pictures asked for"] += len(looks)
        return looks

    def _start(self, look: Look) -> Look:
        self._tasks[look] = self._background.start(look.run, self._perform(look), look.user)
        self._tasks[look].add_done_callback(lambda task: self._end(look, task))
        return look

    async def _finish(self, looks: list[Look], seconds: float) -> None:
        if tasks := [self._tasks[look] for look in looks if look in self._tasks]:
            await asyncio.wait(tasks, timeout=seconds)

    async def _perform(self, look: Look) -> None:
        try:
            await look.perform(self._findings)
        except Exception:
            log.exception("[agent] looking at a picture failed")
            look.details.append(Detail(f"{look.name} that you cannot see", "an error in the hub"))

    def _end(self, look: Look, task: asyncio.Task[None]) -> None:
        chat, is_late = look.run.chat, look in self._late
        del self._tasks[look]
        self._late.discard(look)
        if is_late and not task.cancelled():
            line = ChatLine(chat.account.stream.last_seq, time.time(), "", look.message_id, label=_LATE)
            line.text = f"from qq {look.user}" if look.user else ""
            line.details = look.take() or [Detail(f"nothing more on {look.name}")]
            if look.message_id in chat.recalled:
                line.recall()
            chat.context.append(line)
