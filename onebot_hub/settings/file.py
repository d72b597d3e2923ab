"""Reads the config file with its version, and replaces it whole."""

import contextlib
import hmac
import secrets
import tomllib
from dataclasses import dataclass
from pathlib import Path

from hub.library_messages import mark
from hub.onebot.codec import Json
from hub.operations import OperationError
from onebot_hub.loading import ConfigError, load
from storage.atomic import DraftFile
from storage.translatable import msg, text_of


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
                raise OperationError(text_of(error), "not_saved") from None
            raise self.changed() from None
        return Snapshot(content.decode(), document, hmac.new(self._salt, content, "sha256").hexdigest()[:24])

    def changed(self) -> OperationError:
        text = msg("{name} has changed since it was read. Nothing was saved", name=self.path.name)
        return OperationError(text, "conflict")

    def write_beside(self, text: str) -> DraftFile:
        """Write `text` to a draft beside the config file, for `replace_with`."""
        target = self.path.resolve()
        try:
            target.open("r+b").close()  # replacing would get round a file that was made read-only
            with contextlib.ExitStack() as on_failure:
                draft = on_failure.enter_context(DraftFile.beside(target))
                draft.file.write(text.encode())
                draft.sync()
                on_failure.pop_all()
        except OSError as error:
            raise self._unwritable(error) from None
        return draft

    def replace_with(self, draft: DraftFile, version: str) -> None:
        """Put the draft in the file's place, if the file still has this version."""
        if self.read().version != version:
            raise self.changed()
        try:
            draft.replace(self.path.resolve())
        except OSError as error:
            raise self._unwritable(error) from None

    def _unwritable(self, error: OSError) -> OperationError:
        text = msg(
            "cannot write {path}: {reason}. Nothing was saved. The hub must be able to write "
            "the file and its folder; in a container, mount the folder, not the file",
            path=self.path,
            reason=mark(error.strerror),
        )
        return OperationError(text, "not_saved")
