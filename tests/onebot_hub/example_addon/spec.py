"""Declares the guestbook: its table, its operations, its tool and its file."""

from collections.abc import Iterable

from pydantic import Field
from typing_extensions import TypedDict

from hub.addons.spec import DataFile, Spec, Tables
from hub.config import Id
from hub.inputs import Nothing
from hub.operations import ANYONE, Operation
from storage.section import Section
from storage.translatable import msg

FILE = "guestbook.sqlite"


class GuestbookConfig(Section):
    enabled: bool = False
    """Let the agent read the guestbook."""
    max_entries: int = Field(default=100, ge=1)
    """How many entries the guestbook holds."""
    api_key: str = ""
    """A key that must never be shown."""


class GuestbookTables(Tables):
    guestbook: GuestbookConfig = GuestbookConfig()

    @property
    def is_on(self) -> bool:
        return self.guestbook.enabled

    def secrets(self) -> Iterable[str]:
        return [self.guestbook.api_key]


class Signature(Section):
    user: Id
    """The guest's QQ number."""
    text: str
    """What they wrote."""


class GuestbookPage(TypedDict):
    items: list[str]
    """What the guests wrote, oldest first."""


READ = Operation("guestbook", Nothing, GuestbookPage, msg("Read the guestbook."), access=ANYONE)
SIGN = Operation(
    "guestbook_sign", Signature, GuestbookPage, msg("Sign the guestbook."), "changes", errors=("conflict",)
)

SPEC = Spec(
    "guestbook",
    "tests.onebot_hub.example_addon.addon:Guestbook",
    summary=msg("Keeps what guests write."),
    config=GuestbookTables,
    needs=["agent"],
    operations=[READ, SIGN],
    tools=["onebot_guestbook"],
    files=[DataFile(FILE, msg("the guestbook"))],
)
