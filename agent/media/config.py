"""The tables of the config file for pictures, voice, stickers and drawing."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, model_validator

from agent.core.config import AgentConfig, check_model, has_price
from agent.providers.config import ProviderConfig
from hub.config import KeyedError, Token
from hub.net.address import Address
from storage.section import FILE_ONLY, Section

VisionMode = Literal["describe", "segment", "off"]


def _check_url(url: str) -> str:
    if url and (Address.parse(url).scheme not in ("http", "https") or "?" in url):
        raise ValueError(
            'not an http:// or https:// URL without a ? part. Write it like "http://127.0.0.1:8188"'
        )
    return url.rstrip("/")


Url = Annotated[str, AfterValidator(_check_url)]


class VisionConfig(Section):
    model: str = ""
    """Describes pictures, as `provider/model`. `/vmodel` chooses another for one chat."""
    mode: VisionMode | None = None
    """`describe`: the default where there is a model. `segment`: the chat model gets the picture. `off`."""
    wait_ms: int = Field(default=4000, ge=0)
    """How long a run waits for its pictures before it goes on without them."""
    deadline_s: float = Field(default=45, gt=0)
    """For one description. `onebot_image_wait` waits this long at most."""
    max_per_run: int = Field(default=6, ge=1)
    """Pictures that a run is shown unasked. The model may ask for as many again."""
    max_megapixels: float = Field(default=30, gt=0)
    """A larger picture is refused."""
    shrink_to_megapixels: float = Field(default=1.5, ge=0.01)
    """A larger picture is shrunk before a service gets it."""


class AnimeConfig(Section):
    backend: Literal["off", "anime-recognize", "animetrace", "both"] = "off"
    """Who names the characters in pictures. `both` asks AnimeTrace when anime-recognize finds nobody."""
    url: Url = "http://127.0.0.1:8000"
    """Your anime-recognize server."""
    token: Token = Field(default="", repr=False)
    """That server's token, if it has one."""
    animetrace_url: Url = "https://api.animetrace.com"
    """AnimeTrace, a third party, which gets the pictures."""
    price: float = Field(default=0, ge=0)
    """What one request to either counts against a cost quota."""


class BundlesConfig(Section):
    depth: int = Field(default=2, ge=0, le=5)
    """How many levels of a forwarded bundle are opened. 0 opens neither bundles nor cards."""
    max_characters: int = Field(default=3000, ge=100)
    """Of one bundle, with those inside it."""


class HearingConfig(Section):
    enabled: bool = True
    """Turn voice messages into text, by the implementation if it can."""
    model: str = ""
    """Asked when it cannot, as `provider/model`, at the provider's `/audio/transcriptions`."""
    price: float = Field(default=0, ge=0)
    """What one transcription by that model counts against a cost quota."""
    deadline_s: float = Field(default=15, gt=0)
    """For the implementation, and again for the model."""


class StickersConfig(Section):
    enabled: bool = False
    """Let the agent collect and send stickers."""
    folder: Annotated[str, FILE_ONLY] = ""
    """Imported for all chats at the start and by `/reload_meme`. Relative to the config file."""
    max_send: int = Field(default=1, ge=0)
    """Stickers sent in one run."""
    max_per_chat: int = Field(default=200, ge=0, le=2000)
    """Collected in one chat. Past it, the one unused for longest goes. 0 collects none."""
    describe_per_run: int = Field(default=2, ge=0, le=20)
    """Imported stickers without a description that each run gives to the vision model."""


class ImagegenConfig(Section):
    service: Literal["openai", "seedream", "comfyui"] = "openai"
    """`seedream` differs from `openai` in how it takes an input picture."""
    model: str = ""
    """As `provider/model`. Setting it switches drawing on. Not for ComfyUI."""
    size: str = ""
    """Such as `1024x1024`. Defaults to the service's. Not for ComfyUI."""
    extra_body: dict[str, JsonValue] = {}
    """Fields added to each request, such as `quality` or `watermark`. Not for ComfyUI."""
    url: Url = ""
    """ComfyUI's address."""
    workflows: Annotated[str, FILE_ONLY] = "workflows"
    """The folder of ComfyUI workflows in API format. Relative to the config file."""
    max_per_turn: int = Field(default=1, ge=1)
    """Pictures that one run may start, and that one chat may have under way."""
    wait_s: float = Field(default=10, ge=0)
    """How long the run waits. A picture that takes longer is posted when it is done."""
    deadline_s: float = Field(default=600, gt=0)
    """A picture that takes longer than this is given up."""
    tokens: int = Field(default=4000, ge=0)
    """What one picture counts against a token quota, unless the service reports its tokens."""
    price: float = Field(default=0, ge=0)
    """What one picture counts against a cost quota."""

    @property
    def is_on(self) -> bool:
        return bool(self.url if self.service == "comfyui" else self.model)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.service == "comfyui" and not self.url:
            raise KeyedError("url", 'missing. Give ComfyUI\'s address, such as "http://127.0.0.1:8188"')
        if self.service != "comfyui" and not self.model and (self.url or self.service != "openai"):
            raise KeyedError("model", 'missing. Name one as provider/model, or set service = "comfyui"')
        return self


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

    @property
    def is_on(self) -> bool:
        return bool(self.url if self.service == "gpt-sovits" else self.model)

    def voice_named(self, name: str) -> Voice:
        name = name or self.voice
        return self.voices.get(name) or Voice(id=name)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.service != "gpt-sovits":
            if not self.model and (self.url or self.service != "openai"):
                raise KeyedError(
                    "model", 'missing. Name one as provider/model, or set service = "gpt-sovits"'
                )
        elif not self.url:
            raise KeyedError("url", 'missing. Give GPT-SoVITS\'s address, such as "http://127.0.0.1:9880"')
        elif not self.voice_named("").reference_audio:
            raise KeyedError("voice", "name a [tts.voices.NAME] table that has a reference_audio")
        else:
            self._check_weights()
        return self

    def _check_weights(self) -> None:
        """GPT-SoVITS keeps the last that it loaded, and has no way back to those that it started with."""
        for key in ("gpt_weights", "sovits_weights"):
            lacking = [name for name, voice in self.voices.items() if not getattr(voice, key)]
            if 0 < len(lacking) < len(self.voices):
                raise KeyedError(
                    f"voices.{lacking[0]}.{key}",
                    "missing, so it would speak with another voice's. Give it for every voice, or for none",
                )


def check_senses(
    agent: AgentConfig,
    providers: Mapping[str, ProviderConfig],
    vision: VisionConfig,
    **others: HearingConfig | ImagegenConfig | TtsConfig,
) -> None:
    """What only the whole file can tell."""
    check_model("vision.model", vision.model, providers)
    for name, table in others.items():
        check_model(f"{name}.model", table.model, providers)
    if vision.mode == "describe" and not vision.model:
        raise KeyedError("vision.model", 'missing. Name one that can see, or set mode = "segment"')
    unpriced = [
        f"{name}.price, even if that is 0"
        for name, table in others.items()
        if table.model and "price" not in table.model_fields_set
    ]
    if vision.model and vision.mode in (None, "describe") and not has_price(vision.model, providers):
        unpriced.append(f"the price of {vision.model} in its provider's `prices`")
    for key, _, row in agent.rows():
        if unpriced and (row.quota.cost_per_day or row.quota.cost_per_month):
            raise KeyedError(f"{key}.quota", f"a cost quota needs {unpriced[0]}")
