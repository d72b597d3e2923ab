"""Makes the `tts` parts of replies."""

import asyncio
import contextlib
import hashlib

from agent.abilities.speaking.spec import SpeakingTables
from agent.abilities.speaking.synthesisers import SYNTHESISERS, SpeechRequest
from agent.core.ability import Ability
from agent.core.chat import Chat
from agent.core.reply.parts import Part
from agent.core.reply.sending import PartMaker, inline
from agent.core.run import Run
from agent.media.calls import ServiceError, service_call
from agent.media.service import Service
from agent.providers.strip_markup import speakable
from agent.providers.types import Usage
from hub.addons.context import Context
from hub.file_types import sound_type
from hub.onebot.message import Segment, segment
from hub.operations import OperationError
from storage.encoding import encode, well_formed

MAX_CACHED = 2000


class Speaking(Ability[SpeakingTables]):
    def __init__(self, ctx: Context, config: SpeakingTables) -> None:
        super().__init__(ctx, config)
        self._cache = self.ctx.state.map("speech", MAX_CACHED)
        self._one_at_a_time = asyncio.Lock()
        """Held for GPT-SoVITS, where loading a voice changes it for every request."""

    def parts(self) -> dict[str, PartMaker]:
        return {"tts": self._make}

    def instructions(self, chat: Chat) -> str:
        limit = self.config.tts.max_characters
        return f"To say something aloud, reply with a tts part of {limit} characters at most."

    async def _make(self, run: Run, part: Part) -> Segment:
        config = self.config.tts
        text = well_formed(speakable(part.text))
        if not 0 < len(text) <= config.max_characters:
            raise OperationError(f"a tts part needs `text` of {config.max_characters} characters at most")
        is_local = config.service == "gpt-sovits"
        service = Service(config.url) if is_local else Service.of(config.model, self.config.providers)
        voice = config.voice_named(run.chat.persona[1].voice)
        same = service.url, config.model, config.format, config.extra_body, voice.model_dump(), text
        key = hashlib.sha256(encode(same)).hexdigest()
        sound = await self._cached(key)
        if not sound:
            request = SpeechRequest(service, config, voice, text, self.ctx.config_folder)
            usage = Usage(input=len(text), cost=len(text) * config.price / 1e6)
            name = config.service if is_local else config.model
            async with (
                service_call(run, "speech", name, config.deadline_s, usage),
                self._one_at_a_time if is_local else contextlib.nullcontext(),
            ):
                _require_audible(sound := await SYNTHESISERS[config.service](request))
            with contextlib.suppress(OSError):  # it can be sent without being kept
                self._cache.put(key, await asyncio.to_thread(self.ctx.folder.media.put, [sound]))
        return segment("record", file=await inline(sound))

    async def _cached(self, key: str) -> bytes:
        with contextlib.suppress(OSError):
            if blob := self._cache.get(key):
                return await asyncio.to_thread(self.ctx.folder.media.path(blob).read_bytes)
        return b""


def _require_audible(sound: bytes) -> None:
    if not sound_type(sound):
        raise ServiceError("unavailable", "an answer that is no sound")
    # GPT-SoVITS reports a failure as a second of silence.
    if sound_type(sound) == "wav" and not sound.partition(b"data")[2][4:].strip(b"\0"):
        raise ServiceError("unavailable", "only silence. The service's own log says why")
