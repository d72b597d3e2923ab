"""Reads inside one folder of the host, and never outside it or a file of secrets. Everything here blocks."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from hub.operations import OperationError
from storage.section import MIB

MAX_BYTES = MIB

# A colon names a stream of a file on Windows, which also ignores case, and dots and spaces at the end.
_SECRET = (
    ".*",
    "*.env",
    "*.env.*",
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "id_rsa*",
    "id_e*sa*",
    "id_ed25519*",
    "*:*",
)
_NOT_SOURCE = ("node_modules", "__pycache__", "venv", "site-packages")


@dataclass(frozen=True)
class ConfinedFolder:
    root: Path
    config_folder: Path
    data_folder: Path
    """The config and data folders can lie inside `root`. All three paths have their links resolved."""

    @classmethod
    def at(cls, root: Path, config_folder: Path, data_folder: Path) -> "ConfinedFolder":
        return cls(*map(_real, (root, config_folder, data_folder)))

    def find(self, relative: str) -> Path:
        """Return the real path of `relative`. All that is forbidden gets one error, to hide what exists."""
        # Check its spelling first: on Windows, merely looking at \\host\share logs in to that host.
        path = Path(os.path.normpath(self.root / relative.replace("\\", "/")))
        if "\0" in relative or not self._admits(path) or not self._admits(path := _real(path)):
            raise OperationError("that is outside the folder, or hidden, or may hold secrets", "forbidden")
        if not os.path.exists(path):  # noqa: PTH110 - Path's raises for a name that is too long
            raise OperationError("there is no such file or folder", "not_found")
        return path

    def entries(self, folder: Path) -> list[Path]:
        try:
            return [
                path for path in sorted(folder.iterdir()) if self._admits(path) and self._admits(_real(path))
            ]
        except OSError as error:
            raise OperationError(f"it cannot be listed ({error.strerror})") from None

    def files(self, start: Path) -> Iterator[Path]:
        """Yield the allowed files below `start`. Links to folders are not followed, since they can loop."""
        if start.is_file():
            yield start
        for parent, folders, names in os.walk(start):
            inner = (Path(parent, name) for name in sorted(folders) if name not in _NOT_SOURCE)
            folders[:] = [path.name for path in inner if self._admits(path) and _real(path) == path]
            paths = (Path(parent, name) for name in sorted(names))
            yield from (path for path in paths if self._admits(path) and self._admits(_real(path)))

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def _admits(self, path: Path) -> bool:
        """Return whether the path is inside the root, and is no secret, config or data file."""
        if not path.is_relative_to(self.root):
            return False
        names = [name.lower().rstrip(". ") or "." for name in path.relative_to(self.root).parts]
        # A folder that the operator names inside the data folder, such as one of skills, is meant.
        is_data = path.is_relative_to(self.data_folder) and self.data_folder not in self.root.parents
        is_config = path.parent == self.config_folder and ".toml" in path.name.lower()
        return not (is_data or is_config or any(fnmatchcase(name, one) for name in names for one in _SECRET))


def read_text(path: Path) -> str:
    """Return the text of a UTF-8 file of `MAX_BYTES` at most. Raises OperationError."""
    try:
        if not path.is_file():
            raise OperationError("it is not a regular file")
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise OperationError(f"it cannot be read ({error.strerror})") from None
    if len(content) > MAX_BYTES:
        raise OperationError(f"it is over {MAX_BYTES // MIB} MiB")
    if b"\0" in content:
        raise OperationError("it is binary or UTF-16, and only UTF-8 text is read")
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise OperationError("it is not UTF-8. In Notepad: Save As, encoding UTF-8") from None


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
