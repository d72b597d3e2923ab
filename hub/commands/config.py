"""The `[commands]` table."""

from typing import Self

from pydantic import Field, model_validator

from hub.config import Id, KeyedError
from storage.section import Section
from storage.translatable import msg


class CommandsConfig(Section):
    superusers: list[Id] = []
    """The QQ numbers that may give the hub commands. Empty turns commands off."""
    prefix: str = Field(default="/", min_length=1)
    """What a command starts with."""
    bypass_prefix: str = "!!"
    """The hub ignores a message that starts with this."""
    max_reply_chars: int = Field(default=1500, ge=20)
    """A longer answer is cut."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.bypass_prefix and self.prefix.startswith(self.bypass_prefix):
            cure = msg("it would hide every command, which starts with {prefix}", prefix=self.prefix)
            raise KeyedError("bypass_prefix", cure)
        return self
