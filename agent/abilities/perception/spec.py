"""Declares the tables `[vision]`, `[anime]`, `[bundles]` and `[hearing]`."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from agent.core.config import check_model, has_price
from agent.media.tables import ServiceTables, Url, VisionConfig
from hub.addons.spec import Borrowed, Spec
from hub.config import KeyedError, Token
from observe.config import MediaConfig
from storage.section import Section
from storage.translatable import msg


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


class PerceptionTables(ServiceTables):
    """No table switches it off, since `/vmodel` can give any chat a vision model."""

    vision: VisionConfig = VisionConfig()
    anime: AnimeConfig = AnimeConfig()
    bundles: BundlesConfig = BundlesConfig()
    hearing: HearingConfig = HearingConfig()
    media: Borrowed[MediaConfig]

    def secrets(self) -> list[str]:
        return [self.anime.token]

    def check(self, specs: Sequence[Spec]) -> None:
        model, mode = self.vision.model, self.vision.mode
        check_model("vision.model", model, self.providers)
        if mode == "describe" and not model:
            raise KeyedError("vision.model", msg('missing. Name one that can see, or set mode = "segment"'))
        self.check_service("hearing", self.hearing, self.hearing.model)
        if model and mode in (None, "describe") and not has_price(model, self.providers):
            self.refuse_cost_quotas(
                msg("a cost quota needs the price of {model} in its provider's `prices`", model=model)
            )


SPEC = Spec(
    "perception",
    "agent.abilities.perception.addon:Perception",
    summary=msg("Tells the agent what pictures, voice messages, cards and forwarded bundles hold."),
    config=PerceptionTables,
    spaces=["picture-findings", "voice-findings"],
    needs=["agent"],
    tools=["onebot_image_wait"],
)
