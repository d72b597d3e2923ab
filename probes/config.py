"""The parts of the config file that probing owns."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from hub.addons.spec import Tables
from storage.section import FILE_ONLY, Section

Isolation = Literal["auto", "link", "virtual", "time", "off"]

ANY_BOT = "*"


def without_posting(configured: Isolation) -> Isolation | None:
    """Return the isolation that a caller who must never post asks for. None leaves it to the config."""
    return "virtual" if configured == "off" else None


def _by_bot(scopes: Any) -> Any:
    table = scopes if isinstance(scopes, dict) else {ANY_BOT: scopes}
    return {bot: [folders] if isinstance(folders, str) else folders for bot, folders in table.items()}


class ProbeConfig(Section):
    isolation: Isolation = "auto"
    """How a probe is kept from QQ: see [Probes](../guide/probes.md#isolation)."""
    wait_ms: int = Field(default=3000, ge=1, le=120_000)
    """How long a bot has for its first action. Longer for a command known to be slower."""
    quiet_ms: int = Field(default=1500, ge=1, le=120_000)
    """A bot has finished when it has done nothing for this long."""
    window_ms: int = Field(default=8000, ge=1, le=120_000)
    """`time` isolation: how long the chat's real events are held after the probe's message."""
    max_queued: int = Field(default=50, ge=1, le=10_000)
    """`time` isolation: with this many held, they are released at once."""


class CodeConfig(Section):
    scopes: Annotated[dict[str, list[str]], BeforeValidator(_by_bot), FILE_ONLY] = {}
    """Source folders by bot, as `{ nonebot = ["../bot/src"] }`, or a plain list. Relative to this file."""
    command_start: list[str] = ["/"]
    """NoneBot's `COMMAND_START`, which its source does not show."""


class ProbeTables(Tables):
    probe: ProbeConfig = ProbeConfig()
    code: CodeConfig = CodeConfig()
