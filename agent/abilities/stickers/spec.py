"""Declares the `[stickers]` table and the operations on stickers."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from agent.media.tables import VisionConfig
from hub.addons.spec import Borrowed, DataFile, Spec, Tables
from hub.inputs import Chat, Nothing, Seq
from hub.operations import ADDONS_ONLY, ANYONE, Access, Operation, Rank
from storage.section import FILE_ONLY, Section
from storage.translatable import msg

INDEX_FILE = "stickers/index.sqlite"
MAX_QUERY_CHARS = 2000


class StickersConfig(Section):
    enabled: bool = False
    """Let the agent collect and send stickers."""
    folder: Annotated[str, FILE_ONLY] = ""
    """Imported for all chats at the start and by `/reload_meme`. Relative to the config file."""
    max_send: int = Field(default=1, ge=0)
    """Stickers sent in one run."""
    max_per_chat: int = Field(default=200, ge=0, le=2000)
    """Collected in one chat. Past it, the one unused for longest goes. 0 collects none."""
    describe_per_run: int = Field(default=2, ge=0, le=20)
    """Imported stickers without a description that each run gives to the vision model."""


class StickersTables(Tables):
    stickers: StickersConfig = StickersConfig()
    vision: Borrowed[VisionConfig]

    @property
    def is_on(self) -> bool:
        return self.stickers.enabled


class StickersQuery(Section):
    query: str = Field(default="", max_length=MAX_QUERY_CHARS)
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


class SaveInput(Section):
    source: str
    """The picture's hub-media: id."""
    text: str
    """What it shows and when it fits."""
    tags: list[str]
    """Single words to find it by."""


class StickerItem(TypedDict):
    id: str
    account: str
    chat: str
    """The chat that it came from or was imported for. Empty, like `account`, if it was imported for all."""
    shared: bool
    """True if every chat may send it."""
    description: str
    tags: list[str]
    user: str
    """Who posted it."""
    imported: bool
    time: float
    """When it was added."""
    uses: int
    path: str
    """Its file on the hub's machine."""


class StickerPage(TypedDict):
    items: list[StickerItem]
    next_before: int | None


class StickersImported(TypedDict):
    added: int
    known: int
    """How many were there already."""
    skipped: list[str]
    """Each file that was left out, with the reason."""


class StickersReloaded(StickersImported):
    removed: int
    """How many had lost their file."""


class StickerSaved(TypedDict):
    saved: str


class StickerDeleted(TypedDict):
    deleted: str


STICKERS = Operation(
    "stickers", StickersQuery, StickerPage, msg("List or search the agent's stickers."), access=ANYONE
)
IMPORT = Operation(
    "sticker_import",
    ImportInput,
    StickersImported,
    msg("Add a folder's pictures as stickers."),
    "changes",
    errors=("not_found",),
)
SHARE = Operation(
    "sticker_share",
    ShareInput,
    StickerItem,
    msg("Let every chat send a sticker."),
    "changes",
    errors=("not_found", "conflict"),
)
DELETE = Operation(
    "sticker_delete",
    StickerId,
    StickerDeleted,
    msg("Delete a sticker."),
    "changes",
    Access(Rank.SUPERUSER),
    errors=("not_found",),
)
SAVE = Operation(
    "sticker_save",
    SaveInput,
    StickerSaved,
    msg("Keep a picture of the caller's chat as a sticker."),
    "changes",
    ADDONS_ONLY,
)
RELOAD = Operation(
    "sticker_reload",
    Nothing,
    StickersReloaded,
    msg("Import `stickers.folder` again, and drop the stickers whose file is gone."),
    "changes",
    Access(Rank.SUPERUSER, internal=True),
    errors=("not_found",),
)

SPEC = Spec(
    "stickers",
    "agent.abilities.stickers.addon:Stickers",
    summary=msg("Lets the agent collect and send stickers."),
    config=StickersTables,
    needs=["agent", "perception"],
    operations=[STICKERS, IMPORT, SHARE, DELETE, SAVE, RELOAD],
    tools=["onebot_memes"],
    files=[DataFile(INDEX_FILE, msg("the list of stickers"))],
)
