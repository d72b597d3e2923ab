"""The `[memory]` table of the config file."""

from typing import Literal

from pydantic import Field

from storage.section import Section

Level = Literal["strict", "scoped", "balanced", "open"]


class MemoryConfig(Section):
    enabled: bool = True
    """With false the agent keeps and is shown no notes. What is stored stays."""
    isolation: Level = "balanced"
    """What a chat sees of other chats' memory: see [Memory](memory.md#who-sees-what)."""
    private_facts: Literal["never", "same_actor"] = "never"
    """`same_actor`: what a person said in private may enter a group's prompt while they speak there."""
    share_active_on_official: bool = False
    """Share running topics between the groups of the official platform too."""
    sensitive_words: list[str] = []
    """Besides the built-in ones. An item with one of them never leaves its chat."""
    prompt_chars: int = Field(default=1500, ge=300, le=20_000)
    """The most that memory adds to one request."""
    max_items: int = Field(default=2000, ge=1)
    """Per chat. When it is full, the model is told to remove something first."""
