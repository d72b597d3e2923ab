"""The `[knowledge]` table of the config file."""

import re
from typing import Annotated

from pydantic import AfterValidator

from agent.core.config import ALL
from hub.onebot.ids import parse_chat
from storage.section import Section


def check_space(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,40}", name):
        raise ValueError("a space's name is up to 40 letters, digits, dashes and underscores")
    return name


def _chat_or_all(text: str) -> str:
    return ALL if text == ALL else parse_chat(text)


class Grant(Section):
    chats: list[Annotated[str, AfterValidator(_chat_or_all)]] = []
    """Chats that may search it, such as "group:20001", or "all"."""
    personas: list[str] = []
    """Personas that may search it, in whichever chat they are used."""


class KnowledgeConfig(Section):
    spaces: dict[Annotated[str, AfterValidator(check_space)], Grant] = {}
    """By name, who may search each space. One that is not listed is searched by nobody."""

    def granted(self, chat: str, persona: str) -> list[str]:
        return [
            name
            for name, grant in self.spaces.items()
            if ALL in grant.chats or chat in grant.chats or (persona and persona in grant.personas)
        ]
