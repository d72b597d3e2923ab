"""Tells which of a link's folders holds a file. There is no I/O here."""

from dataclasses import dataclass

from hub.config import LinkConfig
from hub.onebot.paths import FilePath


@dataclass(frozen=True)
class Folder:
    """One entry of `map_paths` or `carry_files`."""

    path: FilePath
    """As the bot names it."""
    to: str
    is_carried: bool


@dataclass(frozen=True)
class Place:
    """Where a file lies: in which folder, and under which names below that."""

    path: FilePath
    folder: Folder
    parts: tuple[str, ...]

    @property
    def mapped(self) -> str:
        """The file's address on the implementation's machine, in the form that the bot has used."""
        return FilePath.of(self.folder.to).address(self.parts, self.path.is_uri)


def folders_of(link: LinkConfig) -> list[Folder]:
    """Return the link's folders, those inside another one first."""
    folders = [Folder(FilePath.of(path), to, False) for path, to in link.map_paths.items()]
    folders += [Folder(FilePath.of(path), to, True) for path, to in link.carried_folders.items()]
    return sorted(folders, key=lambda folder: -len(folder.path.parts))


def place_of(address: str, folders: list[Folder]) -> Place | None:
    """Return the file's place in the innermost of the folders, or None if it is in none of them."""
    if path := FilePath.parse(address):
        for folder in folders:
            if (parts := path.below(folder.path)) is not None:
                return Place(path, folder, parts)
    return None
