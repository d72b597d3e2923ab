"""A `[providers.NAME]` table of the config file."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import AfterValidator, Field, JsonValue, field_validator

from hub.config import Token
from storage.secret_names import is_secret_name
from storage.section import Section
from storage.translatable import msg

_OWN_FIELDS = ("model", "messages", "input", "instructions", "tools", "stream", "stream_options", "n")
_HEADER_NAME = re.compile(r"[A-Za-z0-9_-]+")


def _check_body(fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
    for name in _OWN_FIELDS:
        if name in fields:
            raise ValueError(msg("`{name}` is for the hub to decide. Remove it", name=name))
    return fields


Body = Annotated[dict[str, JsonValue], AfterValidator(_check_body)]


class Price(Section):
    input: float = Field(ge=0)
    """For a million input tokens that were not in the provider's cache."""
    cached: float | None = Field(default=None, ge=0)
    """For a million that were. Defaults to `input`."""
    output: float = Field(ge=0)
    """For a million output tokens, reasoning included."""


class ProviderConfig(Section):
    base_url: str
    """All that comes before `/chat/completions`. No `/v1` is added."""
    api_key: Token = Field(default="", repr=False)
    """Leave it out for a local server that needs none."""
    api: Literal["chat", "responses"] = "chat"
    """`chat`: Chat Completions, which every provider has. `responses`: the Responses API."""
    prices: dict[str, Price] = {}
    """By model name, in any one currency. A model without a price costs 0."""
    extra_body: Body = {}
    """Fields added to every request, such as a thinking switch or an output limit."""
    model_extra_body: dict[str, Body] = {}
    """The same by model name. A field here replaces that of `extra_body`."""
    headers: dict[str, Token] = Field(default={}, repr=False)
    """HTTP headers added to every request."""
    proxy: str = Field(default="", repr=False)
    """An HTTP proxy's URL, or `none`. Defaults to the system's, which is never used for the local network."""
    retries: int = Field(default=2, ge=0, le=10)
    """Further attempts after a failure that may pass, within `agent.deadline_s`."""

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    def secrets(self) -> Iterator[str]:
        password = urlsplit(self.proxy).password or ""
        in_headers = [value for name, value in self.headers.items() if is_secret_name(name)]
        without_scheme = [value.rpartition(" ")[2] for value in in_headers]
        in_bodies = _secrets_in([self.extra_body, *self.model_extra_body.values()])
        found = (self.api_key, *in_headers, *without_scheme, *in_bodies, password, unquote(password))
        yield from filter(None, dict.fromkeys(found))

    @field_validator("base_url")
    @classmethod
    def _check_base_url(cls, url: str) -> str:
        url = url.strip().rstrip("/")
        parts = _split(url, "https://api.deepseek.com")
        if parts.username is not None or "?" in url or "#" in url:
            raise ValueError(msg("may not have a user name, a ? or a # part. Put the key in `api_key`"))
        for path in ("/chat/completions", "/responses"):
            if url.endswith(path):
                raise ValueError(msg("remove {path} from its end; the hub adds that", path=path))
        return url

    @field_validator("proxy")
    @classmethod
    def _check_proxy(cls, url: str) -> str:
        if url not in ("", "none"):
            _split(url, "http://127.0.0.1:7890")
        return url

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        if not all(_HEADER_NAME.fullmatch(name) for name in headers):
            raise ValueError(msg("a header's name may hold only letters, digits, dashes and underscores"))
        return headers


def _secrets_in(value: JsonValue, name: str = "") -> Iterator[str]:
    """Yield the strings, at any depth, that are under a field named like a key."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _secrets_in(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, name)
    elif isinstance(value, str) and is_secret_name(name):
        yield value


def _split(url: str, example: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_plain = url.isascii() and url.isprintable() and " " not in url and parts.port != 0
        if is_plain and parts.scheme in ("http", "https") and (parts.hostname or "").encode("idna"):
            return parts
    except ValueError:
        pass
    raise ValueError(msg('not an http:// or https:// URL. Write it like "{example}"', example=example))
