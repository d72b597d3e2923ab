"""Reads a bot's file from inside a named folder. Everything here blocks.

The bot can write in that folder, so it can plant a link, a pipe or a device there, also in mid-read.
"""

import base64
import contextlib
import errno
import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, Literal

from storage.section import MIB
from storage.translatable import msg

Cause = Literal[
    "no_folder", "missing", "denied", "outside", "private", "special", "empty", "too_large", "broken"
]

CAUSES: dict[Cause, str] = {
    "no_folder": msg("the hub has no such folder"),
    "missing": msg("the hub's folder has no such file"),
    "denied": msg("the hub's user may not read it"),
    "outside": msg("it leads out of the folder"),
    "private": msg("it is among the hub's own config and data"),
    "special": msg("it is not a regular file"),
    "empty": msg("it is empty"),
    "too_large": msg("it does not fit into one action"),
    "broken": msg("the disk gave an error"),
}

_CHUNK = 3 * MIB // 4  # whole groups of three bytes, and too few to keep the interpreter's lock for long
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0)
_FILE_FLAGS = os.O_RDONLY | _NO_FOLLOW | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_FOLDER_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | getattr(os, "O_DIRECTORY", 0) | _NO_FOLLOW


class UnreadableError(Exception):
    def __init__(self, cause: Cause) -> None:
        super().__init__(CAUSES[cause])
        self.cause = cause


class FileReader:
    """Opens files below a folder, but none of the hub's config files and nothing of its data folder."""

    def __init__(self, config_folder: Path, data_folder: Path) -> None:
        self._config_folder, self._data_folder = config_folder, data_folder

    def inline(self, folder: str, parts: Sequence[str], most_bytes: int) -> str:
        """Return the file as a `base64://` address. Raises UnreadableError."""
        pieces, size = ["base64://"], 0
        with self.opened(folder, parts, most_bytes) as file:
            while chunk := file.read(_CHUNK):
                if (size := size + len(chunk)) > most_bytes:  # it is still being written
                    raise UnreadableError("too_large")
                pieces.append(base64.b64encode(chunk).decode())
        return "".join(pieces)

    @contextlib.contextmanager
    def opened(self, folder: str, parts: Sequence[str], most_bytes: int) -> Iterator[BinaryIO]:
        """Yield the file if it may be carried. Raises UnreadableError."""
        with _causes():
            root = real_folder(folder)
            # On Windows a colon names a drive or a hidden stream.
            if any("\0" in part or (os.name == "nt" and ":" in part) for part in parts):
                raise UnreadableError("special")
            path = Path(os.path.realpath(root.joinpath(*parts)))
            if not path.is_relative_to(root):
                raise UnreadableError("outside")
            if self._is_private(path, root):
                raise UnreadableError("private")
            if not stat.S_ISREG(path.lstat().st_mode):  # merely opening a device can act
                raise UnreadableError("special")
            with open(_open_without_links(root, path), "rb") as file:
                found = os.fstat(file.fileno())
                if not stat.S_ISREG(found.st_mode) or Path(os.path.realpath(path)) != path:
                    raise UnreadableError("outside")
                if not 0 < found.st_size <= most_bytes:
                    raise UnreadableError("too_large" if found.st_size else "empty")
                yield file

    def _is_private(self, path: Path, root: Path) -> bool:
        config, data = (Path(os.path.realpath(one)) for one in (self._config_folder, self._data_folder))
        is_config = path.parent == config and (".toml" in path.name.lower() or path.name.startswith(".env"))
        return is_config or (path.is_relative_to(data) and data not in root.parents)


def real_folder(folder: str) -> Path:
    """Return the folder with its links resolved. Raises UnreadableError unless the hub can enter it."""
    with _causes():
        root = Path(os.path.realpath(folder))
        if not root.is_dir():
            raise UnreadableError("no_folder")
        if not os.access(root, os.X_OK):
            raise UnreadableError("denied")
    return root


def _open_without_links(root: Path, path: Path) -> int:
    """Open a resolved path, and fail if a part of it has become a link since. Windows cannot tell that."""
    if os.open not in os.supports_dir_fd:
        return os.open(path, _FILE_FLAGS)
    with contextlib.ExitStack() as stack:
        parent = None
        for name in (str(root), *path.relative_to(root).parts[:-1]):
            parent = os.open(name, _FOLDER_FLAGS, dir_fd=parent)
            stack.callback(os.close, parent)
        return os.open(path.name, _FILE_FLAGS, dir_fd=parent)


@contextlib.contextmanager
def _causes() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise UnreadableError("missing") from None
    except PermissionError:
        raise UnreadableError("denied") from None
    except OSError as error:
        by_number: dict[int | None, Cause] = {errno.ELOOP: "outside", errno.ENAMETOOLONG: "missing"}
        raise UnreadableError(by_number.get(error.errno, "broken")) from None
