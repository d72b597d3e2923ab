"""Declares the tables `[vision]`, `[anime]`, `[bundles]` and `[hearing]`."""

from typing import Literal

from pydantic import Field

from agent.media.tables import Url
from hub.config import Token
from storage.section import Section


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
