"""One picture, from its download to all that the model is told of it."""

import asyncio
import hashlib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from agent.abilities.perception import upstream
from agent.abilities.perception.cache import TextCache
from agent.abilities.perception.characters import name_characters
from agent.core.chat import Chat
from agent.core.chat_line import Detail
from agent.core.run import Run
from agent.media.decoding import to_still_jpeg
from agent.media.describing import describe, vision_model
from agent.media.tables import VisionMode
from agent.reply import media
from hub.onebot.message import Segment, value_text
from hub.operations import OperationError

PICTURES = ("image", "mface")

_FILE_NAME = re.compile(r"[\w.{}-]{1,200}")


def vision_mode(chat: Chat) -> VisionMode:
    return chat.shared.settings.sections.vision.mode or ("describe" if vision_model(chat) else "off")


@dataclass(eq=False)
class PictureJob:
    run: Run
    load: Callable[[], Awaitable[bytes]]
    name: str = "picture"
    message_id: str = ""
    user: str = ""
    details: list[Detail] = field(default_factory=list)
    """Found so far, and not yet taken."""

    @classmethod
    def at(cls, run: Run, item: Segment, message_id: str, user: str, place: str = "") -> "PictureJob":
        data = item["data"]
        is_sticker = "emoji_id" in data or value_text(data.get("sub_type") or data.get("subType")) == "1"
        name = f"{place} {'sticker' if is_sticker else 'picture'}".strip()
        return cls(run, partial(_download, run, item), name, message_id, user)

    def take(self) -> list[Detail]:
        details, self.details = self.details, []
        return details

    async def perform(self, cache: TextCache) -> None:
        chat = self.run.chat
        sections, mode = chat.shared.settings.sections, vision_mode(chat)
        try:
            content = await self.load()
            still = await to_still_jpeg(content, sections.vision)
            self.name += f" {await media.keep(chat, content, self.user, self.message_id)}"
        except OperationError as error:
            self._unseen(str(error))
            return
        if mode == "off":
            self._unseen("vision is off")
            return
        digest = await asyncio.to_thread(lambda: hashlib.sha256(content).hexdigest())
        await asyncio.gather(
            self._show(still) if mode == "segment" else self._describe(cache, digest, still),
            self._recognise(cache, digest, still),
        )

    async def _show(self, still: bytes) -> None:
        try:
            blob = await media.store(self.run.chat, still, self.user, self.message_id)
        except OperationError as error:
            self._unseen(str(error))
        else:
            self.details.append(Detail(f"{self.name}, shown below", still=blob))

    async def _describe(self, cache: TextCache, digest: str, still: bytes) -> None:
        model = vision_model(self.run.chat)
        try:
            text = await cache.get_or_fetch(
                digest, model, self.user, partial(describe, self.run, model, still)
            )
        except OperationError as error:
            self._unseen(str(error))
        else:
            self.details.append(Detail(self.name, text))

    async def _recognise(self, cache: TextCache, digest: str, still: bytes) -> None:
        config = self.run.chat.shared.settings.sections.anime
        if config.backend == "off":
            return
        fetch = partial(name_characters, self.run, config, still)
        try:
            if names := await cache.get_or_fetch(digest, config.backend, self.user, fetch):
                self.details.append(Detail(f"characters in {self.name}, by a recogniser", names))
        except OperationError as error:
            self.details.append(Detail(f"characters in {self.name} unknown", str(error)))

    def _unseen(self, why: str) -> None:
        self.details.append(Detail(f"{self.name} that you cannot see", why))


async def _download(run: Run, item: Segment) -> bytes:
    try:
        return await upstream.download(run, item["data"])
    except OperationError:
        # Its URL may have expired, or be missing.
        file = value_text(item["data"].get("file"))
        again = await upstream.ask(run, "get_image", {"file": file}) if _FILE_NAME.fullmatch(file) else {}
        if not again.get("base64") and again.get("url") in (None, "", item["data"].get("url")):
            raise
        return await upstream.download(run, again)
