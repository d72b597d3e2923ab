"""Declares the inputs of the memory tools."""

import re
import time
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from agent.abilities.memory.items import LONGEST_LINE, LONGEST_TOPIC
from hub.config import Id
from storage.encoding import well_formed
from storage.section import Section
from storage.translatable import msg

Wish = Literal[
    "briefer", "more detailed", "more formal", "more casual", "less joking", "more joking", "as usual"
]
"""A closed list, because a wish is carried between groups, and free text could carry anything."""

OPPOSITES = ({"briefer", "more detailed"}, {"more formal", "more casual"}, {"less joking", "more joking"})
_UNITS = {"m": 60, "h": 3600, "d": 86400}


def _expiry(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if ahead := re.fullmatch(r"(\d{1,5}) ?([mhd])", value.strip()):
        return time.time() + int(ahead[1]) * _UNITS[ahead[2]]
    try:
        return datetime.fromisoformat(value.strip()).timestamp() if value.strip() else None
    except (ValueError, OSError, OverflowError):
        raise ValueError(msg("write it as 12h or 30d from now, or as 2026-01-31")) from None


def _one_line(text: str) -> str:
    return " ".join(well_formed(text).split())


Line = Annotated[str, Field(max_length=LONGEST_LINE), AfterValidator(_one_line)]
Label = Annotated[str, Field(max_length=60), AfterValidator(_one_line)]
Passage = Annotated[str, Field(max_length=LONGEST_TOPIC), AfterValidator(well_formed)]
Expiry = Annotated[float | None, Field(gt=0, lt=2**35), BeforeValidator(_expiry, json_schema_input_type=str)]
ItemId = Annotated[int, Field(ge=0, lt=2**53)]


class Marks(Section):
    people: list[Id] = Field(default=[], max_length=20)
    """The QQ numbers of those whom it concerns."""
    tags: list[Label] = Field(default=[], max_length=10)
    expires: Expiry = None
    """Such as 12h or 30d."""
    sensitive: bool = False
    """Keeps it in this chat."""


class MemoryInput(Marks):
    op: Literal["add", "update", "remove", "settle", "list"]
    text: Line = ""
    """One line. For settle: the outcome to keep as an event, if any."""
    kind: Literal["event", "active", "job", "group", "self"] | None = None
    """event (default), active (a running topic), job (yours), group (its customs), self."""
    id: ItemId = 0
    shareable: bool = False
    """For other groups too. Only when a superuser asks."""


class PersonToolInput(Section):
    op: Literal["get", "add", "style", "list"]
    qq: Id | None = None
    """By default who is asking."""
    text: Line = ""
    """For add: one lasting fact."""
    sensitive: bool = False
    style: list[Wish] = []
    """For style: how the asker wants to be answered from now on."""


class TopicInput(Marks):
    op: Literal["get", "save", "list"]
    id: ItemId = 0
    """For get; for save, the topic to rewrite."""
    title: Label = ""
    text: Passage = ""
    """What happened, and the conclusion."""


class AuditInput(Section):
    id: ItemId = 0
    """An item, to see its versions and sources. Without one: the rules in force."""
