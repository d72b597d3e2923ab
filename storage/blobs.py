"""Stores files under their SHA-256."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from storage.atomic import DraftFile
from storage.translatable import msg

PREFIX = "hub-media:"
_ID = re.compile(r"[0-9a-f]{64}")


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, blob_id: str) -> Path:
        blob_id = blob_id.removeprefix(PREFIX)
        if not _ID.fullmatch(blob_id):
            raise ValueError(msg("a media id is {prefix} and 64 hex digits", prefix=PREFIX))
        return self.folder / blob_id[:2] / blob_id

    def put(self, chunks: Iterable[bytes]) -> str:
        """Store the content and return its id. Storing it again makes it young again for retention."""
        self.folder.mkdir(mode=0o700, exist_ok=True)
        digest = hashlib.sha256()
        with DraftFile.beside(self.folder / "blob") as draft:
            for chunk in chunks:
                digest.update(chunk)
                draft.file.write(chunk)
            path = self.path(digest.hexdigest())
            if path.exists():
                path.touch()
            else:
                path.parent.mkdir(exist_ok=True)
                draft.replace(path)
        return path.name

    def files(self) -> Iterator[Path]:
        """Yield every blob, and whatever a crash left half written."""
        yield from self.folder.glob("??/*")
        yield from self.folder.glob("*.part")
