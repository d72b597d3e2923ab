"""The log, on the console and in a rotating file.

Plain `logging`: structlog imports rich, which alone would cost a relay a tenth of its memory.
"""

import contextlib
import logging
import logging.handlers
import queue
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from hub.terminal import printable
from storage.secrets import SECRETS
from storage.section import MIB

QUEUED_LINES = 10_000
FILE_BYTES = 5 * MIB
OLD_FILES = 3


class _Printable(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


class _Handoff(logging.Handler):
    """Writes from a thread: selecting text in a Windows console blocks whoever prints to it."""

    def __init__(self, target: logging.Handler) -> None:
        super().__init__()
        self.setFormatter(_Printable("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
        self._target = target
        self._lines: queue.Queue[str | None] = queue.Queue(QUEUED_LINES)
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(SECRETS.mask(self.format(record)))

    def close(self) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(None)
        self._thread.join(2)
        super().close()

    def _write(self) -> None:
        while (line := self._lines.get()) is not None:
            self._target.handle(logging.makeLogRecord({"msg": line}))
        with contextlib.suppress(OSError):
            self._target.close()


@contextlib.contextmanager
def logging_to(file: Path, console: bool) -> Iterator[None]:
    logging.raiseExceptions = False  # a full disk would print a traceback for every line
    logging.getLogger("onebot-hub").setLevel(logging.INFO)
    # These two would log a traceback for every port scan; what matters of it the hub says itself.
    for noisy in ("websockets", "aiohttp.server"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)
    targets: list[logging.Handler] = [
        logging.handlers.RotatingFileHandler(
            file, maxBytes=FILE_BYTES, backupCount=OLD_FILES, encoding="utf-8", delay=True
        )
    ]
    if console:
        targets.append(logging.StreamHandler(sys.stderr))
    handlers = [_Handoff(target) for target in targets]
    for handler in handlers:
        logging.root.addHandler(handler)
    try:
        yield
    finally:
        for handler in handlers:
            logging.root.removeHandler(handler)
            handler.close()
