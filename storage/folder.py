"""Names the files in the data folder, and locks the folder for one hub."""

from pathlib import Path

from filelock import FileLock, Timeout

from storage.blobs import Blobs
from storage.ledger import Ledger
from storage.log import get_logger
from storage.translatable import msg

log = get_logger(__name__)


class FolderError(Exception):
    """The folder cannot be this hub's."""


class StorageError(Exception):
    """Something could not be saved or read. The message names the file and the cause."""


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.raw = Ledger(path / "raw")
        self.timeline = Ledger(path / "timeline")
        self.turns = Ledger(path / "turns")
        self.media = Blobs(path / "media")
        self.stickers = path / "stickers"
        self.index_file = path / "index.sqlite"
        self.state_file = path / "state.sqlite"
        self.runs_file = path / "runs.sqlite"
        self.recall_file = path / "recall.sqlite"
        self.personas_file = path / "personas.toml"
        self.log_file = path / "hub.log"
        self.token_file = path / "admin.token"
        self._lock = FileLock(path / "hub.lock", thread_local=False)

    @property
    def ledgers(self) -> tuple[Ledger, ...]:
        return self.raw, self.timeline, self.turns

    def claim(self) -> None:
        """Become the folder's only hub. The system drops the lock with the process, however it ends."""
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire(blocking=False)
            self.path.chmod(0o700)
        except Timeout:
            raise FolderError(
                msg("another hub is using {path}. Stop it, or choose another folder", path=self.path)
            ) from None
        except (FileExistsError, NotADirectoryError):
            raise FolderError(msg("{path} is not a folder. Choose another place", path=self.path)) from None
        except OSError as error:
            # Relaying matters more than recording, so a full or read-only disk does not stop the start.
            log.error(
                "cannot write to the data folder; relaying without recording",
                path=self.path,
                reason=error.strerror,
            )

    def release(self) -> None:
        self._lock.release()
