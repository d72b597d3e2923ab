"""Replaces a file whole, so that a crash leaves the old content or the new and never a part."""

import contextlib
import os
import secrets
import stat
import sys
import time
from pathlib import Path
from typing import Self

REPLACE_TRIES = 20
BULK_BYTES = 1024 * 1024
"""The buffer for going through a whole file on a thread.

Each read or write lets go of the interpreter's lock for a moment, and starts the loop's wait for it anew.
With the default buffer that comes so often that the wait may not run out for 100 ms.
"""


class DraftFile:
    """A private file that can take another's place. Leaving the `with` block deletes it, unless it did."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.unlink(missing_ok=True)  # left by a crash
        self.file = open(path, "xb", BULK_BYTES, opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115

    @classmethod
    def beside(cls, target: Path) -> Self:
        """Return a draft with a name of its own in the folder of `target`."""
        return cls(target.with_name(f".{target.name}.{secrets.token_hex(6)}.part"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.discard()

    def discard(self) -> None:
        with contextlib.suppress(OSError):  # on a full disk, closing fails as the writing did
            self.file.close()
        self.path.unlink(missing_ok=True)

    def sync(self) -> None:
        """Wait until all that was written is on the disk."""
        self.file.flush()
        os.fsync(self.file.fileno())

    def replace(self, target: Path) -> None:
        """Move the draft to `target`, with the mode and the owner of the file that is there."""
        self.file.close()
        with contextlib.suppress(FileNotFoundError):
            old = target.stat()
            if sys.platform != "win32":
                with contextlib.suppress(OSError):  # only root can give a file away
                    os.chown(self.path, old.st_uid, old.st_gid)
            with contextlib.suppress(OSError):  # FAT and some network shares have no modes
                self.path.chmod(stat.S_IMODE(old.st_mode))
        for _ in range(REPLACE_TRIES):
            with contextlib.suppress(PermissionError):  # Windows refuses while the target is being read
                self.path.replace(target)
                return
            time.sleep(0.1)
        self.path.replace(target)


def write_atomic(path: Path, content: bytes) -> None:
    """Replace the content of `path`, or of the file that it links to. Raises OSError."""
    target = path.resolve()
    with DraftFile.beside(target) as draft:
        draft.file.write(content)
        draft.sync()
        draft.replace(target)
