"""The config file on disk: which version it is, and replacing it whole."""

import contextlib
import hmac
import os
import secrets
import stat
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.loading import ConfigError, load

CONFLICT = 409


@dataclass(frozen=True)
class Snapshot:
    text: str
    document: Json
    version: str


class ConfigFile:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._salt = secrets.token_bytes(16)  # a plain hash would let a short token in the file be guessed

    def read(self) -> Snapshot:
        try:
            content = self.path.read_bytes()
            document = tomllib.loads(content.decode("utf-8-sig"))
        except (OSError, ValueError):
            try:
                load(self.path)
            except ConfigError as error:
                raise OperationError(str(error), "not_saved") from None
            raise self.changed() from None
        return Snapshot(content.decode(), document, hmac.new(self._salt, content, "sha256").hexdigest()[:24])

    def changed(self) -> OperationError:
        return OperationError(
            f"{self.path.name} has changed since it was read. Nothing was saved", "conflict"
        )

    def write_beside(self, text: str) -> Path:
        """A file with the config's owner and mode, for `replace_with`."""
        target, written = self.path.resolve(), None
        try:
            target.open("r+b").close()  # replacing would get round a file that was made read-only
            facts = target.stat()
            descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.")
            written = Path(name)
            with os.fdopen(descriptor, "wb") as file:
                file.write(text.encode())
                file.flush()
                os.fsync(descriptor)
            if sys.platform != "win32":
                with contextlib.suppress(PermissionError):  # only root can give a file away
                    os.chown(written, facts.st_uid, facts.st_gid)
            written.chmod(stat.S_IMODE(facts.st_mode))
        except OSError as error:
            if written:
                written.unlink()
            raise self._unwritable(error) from None
        return written

    def replace_with(self, written: Path, version: str) -> None:
        if self.read().version != version:
            raise self.changed()
        try:
            written.replace(self.path.resolve())
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> OperationError:
        return OperationError(
            f"cannot write {self.path}: {error.strerror}. Nothing was saved. The hub must be able to write "
            "the file and its folder; in a container, mount the folder, not the file",
            "not_saved",
        )
