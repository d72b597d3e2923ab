"""Offers each run the stickers that suit what was just said."""

import asyncio
import contextlib
import re
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from agent.abilities.perception.looking import vision_mode
from agent.abilities.stickers import tool
from agent.abilities.stickers.library import Sticker, StickerIndex, StickerLibrary
from agent.abilities.stickers.managing import Managing
from agent.abilities.stickers.spec import StickersConfig
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.media.background import Background
from agent.media.decoding import to_still_jpeg
from agent.media.describing import STICKER_TASK, describe, vision_model
from hub.commands.registry import Command
from hub.onebot.message import plain_text
from hub.operations import Handler, OperationError
from storage import background
from storage.encoding import encode
from storage.log import get_logger

if TYPE_CHECKING:
    from agent.core.agent import Agent

log = get_logger(__name__)

MAX_OFFERED = 4


class Stickers(Ability):
    def __init__(self, agent: "Agent") -> None:
        super().__init__(agent)
        self._library = StickerLibrary(self.shared.folder.stickers)
        self._managing = Managing(agent, self._library)
        self._background = Background(agent)
        self._imports = background.Background()
        self._imported: str | None = None
        """The folder that was last imported; None until it has been switched on."""
        self._tried: set[str] = set()
        """Given to the vision model since the start, so that one which fails is not paid for again."""

    @property
    def _config(self) -> StickersConfig:
        return self.shared.settings.sections.stickers

    def apply(self) -> None:
        self.shared.part_makers.pop("sticker", None)
        if not (self._config.enabled and self.shared.settings.agent.is_on):
            return
        self.shared.part_makers["sticker"] = partial(tool.send, self._library)
        if self._imported != self._config.folder:
            self._imported = self._config.folder
            self._imports.spawn("importing stickers", self._import())

    def commands(self) -> Iterable[Command]:
        return self._managing.commands()

    def handlers(self) -> dict[str, Handler[Any, Any]]:
        return self._managing.handlers()

    def tools(self, chat: Chat) -> Iterable[Tool[Any]]:
        return [Tool(CORE, tool.MEMES, partial(tool.use, self._library))]

    def instructions(self, chat: Chat) -> str:
        return (
            "Now and then, reply with a sticker part, by an id that you were given. Save a posted sticker "
            "that you would like to use, but never a personal photo."
        )

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        if not self._library.exists:
            return []
        await self._describe_some(run)
        words = (
            " ".join([plain_text(line.segments), *(detail.text[:200] for detail in line.details)])
            for line in reversed(lines)
        )
        found = await self._library.run(StickerIndex.search, " ".join(words), [run.chat.key], MAX_OFFERED)
        shown = run.transcript.shown
        if not found and not any(key.startswith("sticker ") for key in shown):
            found = await self._library.run(
                StickerIndex.visible, run.chat.key, MAX_OFFERED, "description != ''"
            )
        new = {one.id: one.words for one in found if f"sticker {one.id}" not in shown}
        shown |= {f"sticker {key}": 1 for key in new}
        return [f"Stickers that you may send, by id: {encode(new).decode()}"] if new else []

    async def forget(self, user: str) -> None:
        await self._background.forget(user)
        if self._library.exists:
            await self._library.run(StickerIndex.forget, user)

    async def close(self) -> None:
        await asyncio.gather(self._imports.close(), self._background.close())
        await self._library.close()

    async def _import(self) -> None:
        try:
            if added := (await self._managing.import_configured())["added"]:
                log.info(f"[agent] imported {added} stickers")
        except OperationError as error:
            log.warning(f"[agent] stickers.folder: {error}")

    async def _describe_some(self, run: Run) -> None:
        """Behind the run and at its expense: an import has no chat to charge."""
        model = vision_model(run.chat)
        if not model or vision_mode(run.chat) == "off" or run.chat.is_spent:
            return
        limit = self._config.describe_per_run + len(self._tried)
        for sticker in await self._library.run(StickerIndex.visible, run.chat.key, limit, "description = ''"):
            if (
                sticker.id not in self._tried
                and run.counts["stickers described"] < self._config.describe_per_run
            ):
                run.counts["stickers described"] += 1
                self._tried.add(sticker.id)
                self._background.start(run, self._describe(run, model, sticker))

    async def _describe(self, run: Run, model: str, sticker: Sticker) -> None:
        with contextlib.suppress(OperationError):  # the run's record has the reason
            content = await self._library.run(StickerIndex.content, sticker)
            still = await to_still_jpeg(content, self.shared.settings.sections.vision)
            description, _, tags = (await describe(run, model, still, STICKER_TASK)).partition("\n")
            await self._library.run(StickerIndex.label, sticker, description, re.split("[,，、]", tags))
            self._tried.discard(sticker.id)
