"""Offers each run the stickers that suit what was just said."""

import contextlib
import re
from functools import partial
from typing import Any

from agent.abilities.stickers import adapters
from agent.abilities.stickers.handlers import StickerHandlers
from agent.abilities.stickers.library import MIGRATIONS, Sticker, StickerIndex, StickerLibrary
from agent.abilities.stickers.spec import INDEX_FILE, StickersTables
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine
from agent.core.reply.parts import Part
from agent.core.reply.sending import PartMaker, inline
from agent.core.run import Run
from agent.core.tools.toolbox import CORE, Tool
from agent.media.decoding import to_still_jpeg
from agent.media.describing import Vision
from hub.addons.addon import Handling, Holdings, Traces
from hub.addons.context import Context
from hub.commands.command import Command
from hub.onebot.message import Segment, plain_text, segment
from hub.operations import OperationError
from storage.encoding import encode
from storage.log import get_logger

log = get_logger(__name__)

MAX_OFFERED = 4

_DESCRIBING_TASK = (
    "This is a chat sticker. On one line, say in at most 30 words what it shows and says. On a second line, "
    "list up to 6 single words, with commas between, for the moods and occasions that it suits. "
)


class Stickers(Ability[StickersTables]):
    def __init__(self, ctx: Context, config: StickersTables) -> None:
        super().__init__(ctx, config)
        self._library = StickerLibrary(ctx.db(INDEX_FILE, MIGRATIONS))
        self._handlers = StickerHandlers(ctx, self.agent, self._library)
        self._vision = Vision(ctx, self.agent)
        self._imported_folder = ""
        self._tried: set[str] = set()
        """The stickers given to the vision model, so that one which fails is not paid for again."""

    async def configure(self, config: StickersTables) -> None:
        if self.ctx.is_on and self._imported_folder != config.stickers.folder:
            self._start_import()

    async def start(self) -> None:
        self._start_import()

    def handlers(self) -> list[Handling]:
        return self._handlers.all()

    def commands(self) -> list[Command]:
        return adapters.commands(self.ctx)

    def tools(self, chat: Chat) -> list[Tool[Any, Any]]:
        return [Tool(CORE, adapters.MEMES, partial(adapters.use_tool, self.ctx))]

    def parts(self) -> dict[str, PartMaker]:
        return {"sticker": self._make}

    def instructions(self, chat: Chat) -> str:
        return (
            "Now and then, reply with a sticker part, by an id that you were given. Save a posted sticker "
            "that you would like to use, but never a personal photo."
        )

    async def notes(self, run: Run, lines: list[ChatLine]) -> list[str]:
        """Name the stickers that match the lines and are new to the transcript; at first, the newest."""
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
                StickerIndex.newest, [run.chat.key], MAX_OFFERED, "description != ''"
            )
        new = {one.id: one.words for one in found if f"sticker {one.id}" not in shown}
        shown |= {f"sticker {key}": 1 for key in new}
        return [f"Stickers that you may send, by id: {encode(new).decode()}"] if new else []

    async def holdings(self, traces: Traces) -> Holdings:
        theirs = await self._library.run(StickerIndex.of_person, traces.user) if self._library.exists else []
        return Holdings({"stickers": len(theirs)}, is_known=bool(theirs))

    async def forget(self, traces: Traces) -> None:
        if self._library.exists:
            await self._library.run(StickerIndex.forget, traces.user)

    async def _make(self, run: Run, part: Part) -> Segment:
        most = self.config.stickers.max_send
        if sum(said.startswith("[sticker] ") for said in run.record.said) >= most:
            raise OperationError(f"you may send {most} in one run")
        content = await self._library.run(StickerIndex.use, part.id or part.source, run.chat.key)
        # The file's own bytes, so an animation stays one. NapCat and LLOneBot spell the key differently.
        return segment("image", file=await inline(content), sub_type=1, subType=1, summary="[动画表情]")

    def _start_import(self) -> None:
        self._imported_folder = self.config.stickers.folder
        self.ctx.spawn("importing stickers", self._import())

    async def _import(self) -> None:
        try:
            if added := (await self._handlers.import_configured())["added"]:
                log.info("imported stickers", count=added)
        except OperationError as error:
            log.warning("cannot import stickers.folder", reason=str(error))

    async def _describe_some(self, run: Run) -> None:
        """Start describing a few imported stickers. The run pays, since an import has no chat to charge."""
        chat, most = run.chat, self.config.stickers.describe_per_run
        model = self._vision.model(chat)
        if not model or self._vision.mode(chat) == "off" or chat.is_spent:
            return
        limit = most + len(self._tried)
        for sticker in await self._library.run(StickerIndex.newest, [chat.key], limit, "description = ''"):
            if sticker.id not in self._tried and run.counts["stickers described"] < most:
                run.counts["stickers described"] += 1
                self._tried.add(sticker.id)
                self.agent.spawn_for(run, self._describe(run, model, sticker))

    async def _describe(self, run: Run, model: str, sticker: Sticker) -> None:
        with contextlib.suppress(OperationError):  # the run's record has the reason
            content = await self._library.run(StickerIndex.content, sticker)
            still = await to_still_jpeg(content, self.config.vision)
            answer = await self._vision.describe(run, model, still, _DESCRIBING_TASK)
            description, _, tags = answer.partition("\n")
            await self._library.run(StickerIndex.label, sticker, description, re.split("[,，、]", tags))
            self._tried.discard(sticker.id)
