"""Defines the config tables `[admin]`, `[backfill]` and `[media]`."""

from dataclasses import replace
from typing import Annotated, Self

from pydantic import Field, model_validator

from hub.config import KeyedError, Token, check_url
from hub.net.address import Address
from storage.section import FILE_ONLY, Section
from storage.translatable import msg

TOKEN_VARIABLE = "ONEBOT_HUB_TOKEN"


def reachable_url(listening: Address) -> str:
    """Return a URL that reaches a listener from this machine. Windows cannot connect to 0.0.0.0 or ::."""
    return str(
        replace(listening, host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(listening.host, listening.host))
    )


class AdminConfig(Section):
    url: str = "http://127.0.0.1:8766"
    """Where the admin API listens, and where the command line and the inspector look for it."""
    token: Token = ""
    """Always required by the API. When absent, one is generated into `admin.token` in the data folder."""

    @property
    def address(self) -> Address:
        return Address.parse(self.url)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if check_url(self.url, msg("the admin API"), ("http",), listens=True).path:
            raise KeyedError("url", msg("give only the host and port, such as http://127.0.0.1:8766"))
        return self


class BackfillConfig(Section):
    enabled: bool = True
    """When upstream is back, fetch the messages that were missed from the implementation's history."""


class MediaConfig(Section):
    fetch: bool = False
    """Download incoming pictures, voice, video and files before their URLs expire."""
    max_file_mib: float = Field(default=20, gt=0)
    """A larger file is skipped."""
    max_day_mib: float = Field(default=500, gt=0)
    """No more is downloaded in one day."""
    trusted_hosts: Annotated[list[str], FILE_ONLY] = []
    """Hosts that may be fetched from although their address is not public, such as the implementation's."""
