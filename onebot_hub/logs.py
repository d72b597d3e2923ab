"""Writes the log to the console and to a rotating file, as text or as JSON lines."""

import contextlib
import logging
import queue
import sys
import threading
from collections.abc import Iterator
from datetime import datetime
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler
from pathlib import Path

from hub.terminal import printable
from storage.log import ROOT, render_json
from storage.secrets import SECRETS
from storage.section import MIB

QUEUED_LINES = 10_000
FILE_BYTES = 5 * MIB
OLD_FILES = 3
CLOSE_TIMEOUT_S = 2


class _TextFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S")

    def format(self, record: logging.LogRecord) -> str:
        return SECRETS.mask(super().format(record))

    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = getattr(record, "context", {}) | {
            "time": datetime.fromtimestamp(record.created).astimezone().isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": getattr(record, "event", None) or record.getMessage(),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        elif record.exc_text:  # from the worker
            fields["exception"] = record.exc_text
        masked = {
            key: value if type(value) in (int, bool) else SECRETS.mask(str(value))
            for key, value in fields.items()
        }
        return str(render_json(None, "", masked))


def set_levels() -> None:
    """Choose which loggers are heard in this process."""
    logging.raiseExceptions = False  # a full disk or a full queue would print a traceback for every line
    logging.getLogger(ROOT).setLevel(logging.INFO)
    # These two would log a traceback for every port scan; what matters of it the hub says itself.
    for noisy in ("websockets", "aiohttp.server"):
        logging.getLogger(noisy).setLevel(logging.CRITICAL)


@contextlib.contextmanager
def logging_to(file: Path, console: bool, as_json: bool = False) -> Iterator[None]:
    """Send all log lines to `file` during the block, and to standard error too if `console` is true."""
    set_levels()
    formatter = _JsonFormatter() if as_json else _TextFormatter()
    to_file = RotatingFileHandler(file, "a", FILE_BYTES, OLD_FILES, encoding="utf-8", delay=True)
    with contextlib.ExitStack() as stack:
        stack.enter_context(_on_a_thread(to_file, formatter))
        if console:
            stack.enter_context(_on_a_thread(logging.StreamHandler(sys.stderr), formatter))
        yield


@contextlib.contextmanager
def _on_a_thread(target: logging.Handler, formatter: logging.Formatter) -> Iterator[None]:
    """Feed `target` from a thread: selecting text in a Windows console blocks whoever prints to it."""
    lines: queue.Queue[logging.LogRecord] = queue.Queue(QUEUED_LINES)
    handler, listener = QueueHandler(lines), QueueListener(lines, target)
    handler.setFormatter(formatter)

    def finish() -> None:
        with contextlib.suppress(queue.Full, OSError):
            listener.stop()
            target.close()

    listener.start()
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        finishing = threading.Thread(target=finish, daemon=True)  # a blocked console must not keep the hub
        finishing.start()
        finishing.join(CLOSE_TIMEOUT_S)
