"""Declares the `[tts]` table."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from agent.media.tables import ServiceTables, Url
from hub.addons.spec import Spec
from hub.config import KeyedError
from storage.section import FILE_ONLY, Section
from storage.translatable import msg


class Voice(Section):
    id: str = ""
    """The service's name for the voice."""
    style: str = ""
    """How to speak, in words. For OpenAI-compatible services and MiMo."""
    speed: float = Field(default=1, ge=0.5, le=2)
    """1 is the voice's own. Not for MiMo."""
    reference_audio: Annotated[str, FILE_ONLY] = ""
    """To clone. GPT-SoVITS: a path on its machine. MiMo: a file, relative to the config file."""
    reference_text: str = ""
    """GPT-SoVITS: what is said in that recording."""
    language: str = "zh"
    """GPT-SoVITS: the language of that recording, and of what it says."""
    gpt_weights: str = ""
    """GPT-SoVITS: a path on its machine, loaded before each use. For every voice, or for none."""
    sovits_weights: str = ""
    """The same for the other model."""


class TtsConfig(Section):
    service: Literal["openai", "mimo", "minimax", "volcengine", "gpt-sovits"] = "openai"
    """Whose protocol it speaks. `volcengine` is Doubao's too."""
    model: str = ""
    """As `provider/model`. Setting it switches speech on. Not for GPT-SoVITS."""
    url: Url = ""
    """GPT-SoVITS's address."""
    voice: str = ""
    """For a persona without a `voice`: the NAME of a `[tts.voices.NAME]` table, or a voice of the service."""
    voices: dict[str, Voice] = {}
    format: Literal["mp3", "wav"] = "mp3"
    """MiMo and GPT-SoVITS always give WAV."""
    extra_body: dict[str, JsonValue] = {}
    """Fields added to each request."""
    max_characters: int = Field(default=300, ge=1, le=4000)
    """In one voice message. Each counts as a token against the quota."""
    price: float = Field(default=0, ge=0)
    """What a million characters count against a cost quota."""
    deadline_s: float = Field(default=60, gt=0)
    """For one voice message."""

    def voice_named(self, name: str) -> Voice:
        name = name or self.voice
        return self.voices.get(name) or Voice(id=name)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.service != "gpt-sovits":
            if not self.model and (self.url or self.service != "openai"):
                raise KeyedError(
                    "model", msg('missing. Name one as provider/model, or set service = "gpt-sovits"')
                )
        elif not self.url:
            raise KeyedError(
                "url", msg('missing. Give GPT-SoVITS\'s address, such as "http://127.0.0.1:9880"')
            )
        elif not self.voice_named("").reference_audio:
            raise KeyedError("voice", msg("name a [tts.voices.NAME] table that has a reference_audio"))
        else:
            self._check_weights()
        return self

    def _check_weights(self) -> None:
        """Require weights for all voices or none: GPT-SoVITS cannot go back to its first ones."""
        for key in ("gpt_weights", "sovits_weights"):
            lacking = [name for name, voice in self.voices.items() if not getattr(voice, key)]
            if 0 < len(lacking) < len(self.voices):
                problem = msg(
                    "missing, so it would speak with another voice's. Give it for every voice, or for none"
                )
                raise KeyedError(f"voices.{lacking[0]}.{key}", problem)


class SpeakingTables(ServiceTables):
    tts: TtsConfig = TtsConfig()

    @property
    def is_on(self) -> bool:
        return bool(self.tts.url if self.tts.service == "gpt-sovits" else self.tts.model)

    def check(self, specs: Sequence[Spec]) -> None:
        self.check_service("tts", self.tts, self.tts.model)


SPEC = Spec(
    "speaking",
    "agent.abilities.speaking.addon:Speaking",
    summary=msg("Lets the agent reply with voice messages."),
    config=SpeakingTables,
    needs=["agent"],
    spaces=["speech"],
)
