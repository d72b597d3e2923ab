"""Declares the addon that maps paths and carries files, and its operations."""

from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from hub.addons.spec import Spec
from hub.inputs import Nothing
from hub.onebot.paths import LONGEST_PATH
from hub.operations import Operation
from storage.section import Section
from storage.translatable import msg


class FolderItem(TypedDict):
    link: str
    folder: str
    """As the bot names it."""
    how: Literal["mapped", "carried"]
    to: str
    """The same folder on the implementation's machine if it is mapped, or on the hub's if it is carried."""
    files: int
    """How many of its files upstream has accepted since the hub started."""
    problem: str
    """Why the hub cannot read the folder, or why the last file from it was not sent."""


class Folders(TypedDict):
    items: list[FolderItem]


class PathTrial(Section):
    link: str
    """The link over which the bot would send it."""
    path: str = Field(max_length=LONGEST_PATH)
    """A whole path or a `file://` URI, as the bot writes it."""


class PathFate(TypedDict):
    how: Literal["unchanged", "mapped", "carried", "refused"]
    to: str
    """The address that upstream would get, or the file that the hub would read."""
    problem: str


PATHS = Operation(
    "paths", Nothing, Folders, msg("The folders whose paths are mapped, or whose files are carried.")
)
PATHS_TRY = Operation(
    "paths_try",
    PathTrial,
    PathFate,
    msg("Show what would become of a file that a bot sends by its path."),
    errors=("not_found",),
)

# It is always on, so that `doctor` can explain a file that fails on a link without any folders.
SPEC = Spec(
    "paths",
    "hub.rules.paths.addon:Paths",
    summary=msg("Maps the paths of a bot's files, or carries the files to upstream."),
    operations=[PATHS, PATHS_TRY],
    order=400,
)
