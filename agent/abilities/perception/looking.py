"""Takes one picture from its download to all that the model is told of it."""

import asyncio
import hashlib
import re
from functools import partial

from agent.abilities.perception import upstream
from agent.abilities.perception.cache import TextCache
from agent.abilities.perception.characters import name_characters
from agent.abilities.perception.spec import AnimeConfig, PerceptionTables
from agent.core.chat_line import Detail
from agent.core.reply import media
from agent.core.run import Run
from agent.media.decoding import to_still_jpeg
from agent.media.describing import Vision
from hub.onebot.message import Segment, value_text
from hub.operations import OperationError

PICTURES = ("image", "mface")

_FILE_NAME = re.compile(r"[\w.{}-]{1,200}")


class PictureJob:
    """The work on one picture: download it, keep it, and have it described or shown."""

    def __init__(
        self, run: Run, source: Segment | bytes, user: str, message_id: str = "", place: str = ""
    ) -> None:
        self.run, self._source, self.user, self.message_id = run, source, user, message_id
        data = {} if isinstance(source, bytes) else source["data"]
        is_sticker = "emoji_id" in data or value_text(data.get("sub_type") or data.get("subType")) == "1"
        self.name = f"{place} {'sticker' if is_sticker else 'picture'}".strip()
        self._details: list[Detail] = []

    def take(self) -> list[Detail]:
        """Return what has been found since the last call."""
        details, self._details = self._details, []
        return details

    async def perform(self, tables: PerceptionTables, vision: Vision, cache: TextCache) -> None:
        chat, source = self.run.chat, self._source
        mode, hosts = vision.mode(chat), tables.media.trusted_hosts
        try:
            content = source if isinstance(source, bytes) else await _download(self.run, source, hosts)
            still = await to_still_jpeg(content, tables.vision)
            self.name += f" {await media.keep(chat, content, self.user, self.message_id)}"
        except OperationError as error:
            self.fail(str(error))
            return
        if mode == "off":
            self.fail("vision is off")
            return
        digest = await asyncio.to_thread(lambda: hashlib.sha256(content).hexdigest())
        await asyncio.gather(
            self._show(still) if mode == "segment" else self._describe(vision, cache, digest, still),
            self._recognise(tables.anime, cache, digest, still),
        )

    def fail(self, why: str) -> None:
        self._details.append(Detail(f"{self.name} that you cannot see", why))

    async def _show(self, still: bytes) -> None:
        try:
            blob = await media.store(self.run.chat, still, self.user, self.message_id)
        except OperationError as error:
            self.fail(str(error))
        else:
            self._details.append(Detail(f"{self.name}, shown below", still=blob))

    async def _describe(self, vision: Vision, cache: TextCache, digest: str, still: bytes) -> None:
        model = vision.model(self.run.chat)
        fetch = partial(vision.describe, self.run, model, still)
        try:
            text = await cache.get_or_fetch(digest, model, self.user, fetch)
        except OperationError as error:
            self.fail(str(error))
        else:
            self._details.append(Detail(self.name, text))

    async def _recognise(self, config: AnimeConfig, cache: TextCache, digest: str, still: bytes) -> None:
        if config.backend == "off":
            return
        fetch = partial(name_characters, self.run, config, still)
        try:
            if names := await cache.get_or_fetch(digest, config.backend, self.user, fetch):
                self._details.append(Detail(f"characters in {self.name}, by a recogniser", names))
        except OperationError as error:
            self._details.append(Detail(f"characters in {self.name} unknown", str(error)))


async def _download(run: Run, item: Segment, trusted_hosts: list[str]) -> bytes:
    try:
        return await upstream.download(item["data"], trusted_hosts)
    except OperationError:
        # Its URL may have expired, or be missing.
        file = value_text(item["data"].get("file"))
        again = await upstream.ask(run, "get_image", {"file": file}) if _FILE_NAME.fullmatch(file) else {}
        if not again.get("base64") and again.get("url") in (None, "", item["data"].get("url")):
            raise
        return await upstream.download(again, trusted_hosts)
