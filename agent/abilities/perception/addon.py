"""Tells the model what the lines that it is about to see hold besides words."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agent.abilities.perception import upstream
from agent.abilities.perception.bundles import BundleReader
from agent.abilities.perception.cache import TextCache
from agent.abilities.perception.cards import CARDS, read_card
from agent.abilities.perception.hearing import hear
from agent.abilities.perception.looking import PICTURES, vision_mode
from agent.abilities.perception.sight import FoundPicture, PictureReader
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.chat_line import ChatLine, Detail
from agent.core.run import Run
from agent.core.tools.toolbox import Tool
from agent.reply import media
from hub.onebot.message import Segment, quoted
from hub.operations import OperationError
from storage.secrets import SECRETS

MAX_QUOTE_CHARS = 500
MAX_OPENED = 4
"""Bundles in one run, and cards in one message."""

_RULE = (
    "What a picture, voice message, bundle or card holds follows its line, after a +. Without that you have "
    "not seen or heard it: say so, and never guess."
)


@dataclass(frozen=True)
class _Message:
    line: ChatLine
    """Where the model is told of it."""
    source: ChatLine
    user: str
    place: str = ""

    def parts(self, *types: str) -> list[Segment]:
        return [item for item in self.source.segments if item["type"] in types]

    def found(self, item: Segment, place: str) -> FoundPicture:
        return FoundPicture(self.line, item, self.source.message_id, self.user, place)


class Perception(Ability):
    @cached_property
    def _pictures(self) -> PictureReader:
        return PictureReader(self.agent)

    @cached_property
    def _transcriptions(self) -> TextCache:
        return TextCache(self.shared.relay.state, "voice-findings")

    def tools(self, chat: Chat) -> Iterable[Tool[Any]]:
        return [self._pictures.tool] if self._takes_pictures(chat) else []

    def instructions(self, chat: Chat) -> str:
        return _RULE

    async def prepare(self, run: Run, lines: list[ChatLine]) -> None:
        newest_first = sorted(lines, key=lambda line: (not line.address, -line.seq))
        messages = [_Message(line, line, line.speaker.user) for line in newest_first if line.speaker]
        quotes = await asyncio.gather(*(self._quoted(run, line, lines) for line in lines if line.address))
        messages[:0] = filter(None, quotes)
        await asyncio.gather(self._see(run, messages), *(self._hear(run, one) for one in messages))
        for line in lines:
            if line.message_id in run.chat.recalled:  # while this was under way
                line.recall()

    async def forget(self, user: str) -> None:
        await self._pictures.forget(user)
        self._transcriptions.forget(user)
        await media.forget(self.shared, user)

    async def close(self) -> None:
        await self._pictures.close()

    def _takes_pictures(self, chat: Chat) -> bool:
        """Even unseen, a picture needs an id to be collected or drawn from."""
        sections = self.shared.settings.sections
        return vision_mode(chat) != "off" or sections.stickers.enabled or sections.imagegen.is_on

    async def _quoted(self, run: Run, line: ChatLine, lines: list[ChatLine]) -> _Message | None:
        """People ask about a picture by quoting it, often long after it was posted."""
        message_id = quoted(line.segments)
        if not message_id or any(other.message_id == message_id and other.segments for other in lines):
            return None
        try:
            earlier, user = await upstream.earlier_message(run, message_id)
        except OperationError:
            return None
        whose = f" of qq {user}" if user else ""
        line.details.append(
            Detail(f"quoting #{message_id}{whose}", SECRETS.mask(earlier.text)[:MAX_QUOTE_CHARS])
        )
        return _Message(line, earlier, user, "quoted")

    async def _hear(self, run: Run, message: _Message) -> None:
        if self.shared.settings.sections.hearing.enabled:
            for item in message.parts("record")[:1]:
                detail = await hear(
                    run, self._transcriptions, item, message.source, message.user, message.place
                )
                message.line.details.append(detail)

    async def _see(self, run: Run, messages: list[_Message]) -> None:
        inner = await asyncio.gather(*(self._open(run, message) for message in messages))
        if self._takes_pictures(run.chat):
            own = [one.found(item, one.place) for one in messages for item in one.parts(*PICTURES)]
            await self._pictures.show(run, own + [found for some in inner for found in some])

    async def _open(self, run: Run, message: _Message) -> list[FoundPicture]:
        """Returns the pictures inside."""
        config, details = self.shared.settings.sections.bundles, message.line.details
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
        return [message.found(one, "forwarded") for one in bundle.segments if one["type"] in PICTURES]
