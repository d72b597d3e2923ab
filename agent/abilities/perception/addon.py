"""Tells the model what the lines that it is about to see hold besides words."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from agent.abilities.perception import upstream
from agent.abilities.perception.bundles import BundleReader
from agent.abilities.perception.cache import TextCache
from agent.abilities.perception.cards import CARDS, read_card
from agent.abilities.perception.hearing import hear
from agent.abilities.perception.looking import PICTURES, PictureJob
from agent.abilities.perception.sight import FoundPicture, PictureReader
from agent.abilities.perception.spec import PerceptionTables
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine, Detail
from agent.core.commands import model_command
from agent.core.run import Run
from agent.core.tools.toolbox import Tool
from hub.addons.addon import Traces
from hub.addons.context import Context
from hub.commands.command import Command
from hub.onebot.message import Segment, quoted
from hub.operations import OperationError
from storage.secrets import SECRETS
from storage.translatable import msg

MAX_QUOTE_CHARS = 500
MAX_OPENED = 4
"""The limit on bundles in one run, and on cards in one message."""

_RULE = (
    "What a picture, voice message, bundle or card holds follows its line, after a +. Without that you have "
    "not seen or heard it: say so, and never guess."
)


@dataclass(frozen=True)
class _Message:
    """A message whose pictures, voice, cards and bundle are to be read."""

    line: ChatLine
    """The line that tells the model of it: its own, or one that quotes it."""
    source: ChatLine
    user: str
    place: str = ""
    """How the model is told where it stands: "quoted", or "" for the line's own message."""

    def parts(self, *types: str) -> list[Segment]:
        return [item for item in self.source.segments if item["type"] in types]

    def found(self, run: Run, item: Segment, place: str) -> FoundPicture:
        return self.line, PictureJob(run, item, self.user, self.source.message_id, place)


class Perception(Ability[PerceptionTables]):
    def __init__(self, ctx: Context, config: PerceptionTables) -> None:
        super().__init__(ctx, config)
        self._pictures = PictureReader(ctx, self.agent, lambda: self.config)
        self._transcriptions = TextCache(ctx.state, "voice-findings")

    def commands(self) -> list[Command]:
        command = model_command(
            self.agent,
            "vmodel",
            ("视觉模型", "识图模型"),
            msg("show or change the vision model"),
            choice="vision_model",
            configured=lambda: self.config.vision.model,
        )
        return [command]

    def tools(self, chat: Chat) -> Iterable[Tool[Any, Any]]:
        return [self._pictures.tool] if self._takes_pictures(chat) else []

    def instructions(self, chat: Chat) -> str:
        return _RULE if self._has_work else ""

    async def prepare(self, run: Run, lines: list[ChatLine]) -> None:
        if not self._has_work:
            return
        newest_first = sorted(lines, key=lambda line: (not line.address, -line.seq))
        messages = [_Message(line, line, line.speaker.user) for line in newest_first if line.speaker]
        quotes = await asyncio.gather(*(self._quoted(run, line, lines) for line in lines if line.address))
        messages[:0] = filter(None, quotes)
        await asyncio.gather(self._see(run, messages), *(self._hear(run, one) for one in messages))
        for line in lines:
            if line.message_id in run.chat.recalled:  # while this was under way
                line.recall()

    async def forget(self, traces: Traces) -> None:
        await self._pictures.forget(traces.user)
        self._transcriptions.forget(traces.user)

    @property
    def _has_work(self) -> bool:
        """False if the config leaves it nothing to read in any chat."""
        config = self.config
        reads = config.vision.mode != "off" or config.hearing.enabled or config.bundles.depth
        return bool(reads or self.ctx.dependents(Ability))

    def _takes_pictures(self, chat: Chat) -> bool:
        """Return whether pictures are fetched: to be seen, or for another ability that uses their ids."""
        return self._pictures.vision.mode(chat) != "off" or bool(self.ctx.dependents(Ability))

    async def _quoted(self, run: Run, line: ChatLine, lines: list[ChatLine]) -> _Message | None:
        """Look up the message that a line quotes. People often ask about a picture long after it came."""
        message_id = quoted(line.segments)
        if not message_id or any(other.message_id == message_id and other.segments for other in lines):
            return None
        try:
            earlier, user = await upstream.earlier_message(run, message_id)
        except OperationError:
            return None
        whose = f" of qq {user}" if user else ""
        text = SECRETS.mask(earlier.text)[:MAX_QUOTE_CHARS]
        line.details.append(Detail(f"quoting #{message_id}{whose}", text))
        return _Message(line, earlier, user, "quoted")

    async def _hear(self, run: Run, message: _Message) -> None:
        if self.config.hearing.enabled:
            for item in message.parts("record")[:1]:
                detail = await hear(
                    run, self.config, self._transcriptions, item, message.source, message.user, message.place
                )
                message.line.details.append(detail)

    async def _see(self, run: Run, messages: list[_Message]) -> None:
        inner = await asyncio.gather(*(self._open(run, message) for message in messages))
        if self._takes_pictures(run.chat):
            own = [one.found(run, item, one.place) for one in messages for item in one.parts(*PICTURES)]
            await self._pictures.show(run, own + [found for some in inner for found in some])

    async def _open(self, run: Run, message: _Message) -> list[FoundPicture]:
        """Add the text of the message's cards and bundle to its line, and return the pictures inside."""
        config, details = self.config.bundles, message.line.details
        if not config.depth:
            return []
        cards = filter(None, map(read_card, message.parts(*CARDS)[:MAX_OPENED]))
        details += [Detail(f"{message.place} card".strip(), text) for text in cards]
        if not message.parts("forward") or run.counts["bundles"] == MAX_OPENED:
            return []
        run.counts["bundles"] += 1
        bundle = BundleReader(run, config.depth, config.max_characters)
        await bundle.read(message.parts("forward")[0])
        name = f"{message.place} bundle, whose names can be forged".strip()
        details.append(Detail(name, "\n".join(bundle.lines)))
        return [message.found(run, one, "forwarded") for one in bundle.segments if one["type"] in PICTURES]
