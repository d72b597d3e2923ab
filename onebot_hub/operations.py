"""Declares the operations that span the whole data folder: `forget` and `sweep`."""

from typing_extensions import TypedDict

from hub.config import Id
from hub.operations import Access, Operation
from storage.section import Section
from storage.translatable import msg


class ForgetInput(Section):
    user: Id
    """The person's QQ number."""
    preview: bool = False
    """Only count what would be removed."""


class Forgotten(TypedDict):
    user: str
    numbers: list[str]
    """`user`, and the other numbers that an official upstream has given the same person."""
    records: int
    """How many lines of the three ledgers are removed."""
    preview: bool
    names: list[str]
    """What they were called."""
    counts: dict[str, int]
    """Lines of `timeline`, `turns` and `raw`, `media` files, others' lines `edited`, and each addon's own."""
    left: list[str]
    """What may still tell of them."""


class SweepInput(Section):
    agree: bool = False
    """Take the clock and the limits as right, and delete now. Without it, nothing is deleted."""


class FileCount(TypedDict):
    files: int
    bytes: int
    history_days: list[str]
    """The days whose timeline is among the files."""


class Swept(TypedDict):
    deleted: FileCount
    due: FileCount
    """What the next sweep deletes."""
    lowered: FileCount
    """What lowered limits will delete, once their notice is over."""
    jumped: FileCount
    """What is held back because the clock jumped ahead."""
    tomorrow: FileCount
    """What the size limit will delete once today's files may go."""
    warnings: list[str]


FORGET = Operation(
    "forget",
    ForgetInput,
    Forgotten,
    msg("Remove a person from memory, transcripts, index and ledgers. It cannot be undone."),
    "changes",
    errors=("not_found",),
)
SWEEP = Operation(
    "sweep",
    SweepInput,
    Swept,
    msg("Show what retention is about to delete, or agree to it."),
    "changes",
    Access(models=False),
)
