"""The operator's operations on stickers."""

from typing import Any

from pydantic import Field

from hub.onebot.codec import Json
from hub.operations import Operation
from observe.operations.catalog import Chat, Seq
from storage.section import Section


class StickersQuery(Section):
    query: str = Field(default="", max_length=2000)
    """Words to search for. Without them, the newest are listed."""
    chat: Chat | None = None
    """Only those that this chat may send."""
    limit: int = Field(default=50, ge=1, le=10_000)
    """How many."""
    before: Seq | None = None
    """For the page before: the `next_before` of the last one."""


class ImportInput(Section):
    folder: str = Field(min_length=1)
    """A folder on the hub's machine. Sub-folders give tags, and a file's name or its .txt the description."""
    chat: Chat | None = None
    """Only for this whitelisted chat. By default, for all."""


class StickerId(Section):
    id: str = Field(max_length=40)
    """The sticker's id."""


class ShareInput(StickerId):
    undo: bool = False
    """Keep it to its own chat again."""


STICKERS = Operation("stickers", StickersQuery, Json, "List or search the agent's stickers.")
IMPORT = Operation("sticker_import", ImportInput, Json, "Add a folder's pictures as stickers.", "changes")
SHARE = Operation("sticker_share", ShareInput, Json, "Let every chat send a sticker.", "changes")
DELETE = Operation("sticker_delete", StickerId, Json, "Delete a sticker.", "changes")

OPERATIONS: tuple[Operation[Any, Any], ...] = (STICKERS, IMPORT, SHARE, DELETE)
