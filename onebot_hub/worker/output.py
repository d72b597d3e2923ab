"""Sends what the worker logs and its addons print to the relay, which alone writes the log."""

import io
import logging
import sys
import traceback
from collections.abc import Iterator

from hub.findings import Finding
from onebot_hub.worker.allowance import Allowance
from onebot_hub.worker.blame import Sources, addon_of
from onebot_hub.worker.channel import Channel
from onebot_hub.worker.messages import LogLine
from storage.log import get_logger
from storage.translatable import msg

log = get_logger(__name__)

LINES_PER_S = 200
LONGEST_TEXT = 20_000


class LogSender(logging.Handler):
    """A handler for the root logger. Any thread may log."""

    def __init__(self, channel: Channel) -> None:
        super().__init__()
        self._channel = channel
        self._allowance = Allowance(LINES_PER_S, "lines of the worker's log")

    def emit(self, record: logging.LogRecord) -> None:
        if not (self._allowance.take() and self._channel.has_room):
            return
        try:
            fields = {name: getattr(record, name) for name in ("name", "levelno", "levelname", "created")}
            fields["msg"] = record.getMessage()[:LONGEST_TEXT]
            fields["event"] = str(getattr(record, "event", ""))[:LONGEST_TEXT]
            fields["context"] = {
                key: value if type(value) in (int, bool) else str(value)[:LONGEST_TEXT]
                for key, value in getattr(record, "context", {}).items()
            }
            if record.exc_info:
                fields["exc_text"] = logging.Formatter().formatException(record.exc_info)[-LONGEST_TEXT:]
            self._channel.tell(LogLine(fields))
        except Exception:
            self.handleError(record)


class Prints:
    """Puts what third-party addons print into the log, and remembers which of them do."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._printers: dict[str, str] = {}
        """By addon, the line that it has begun."""

    def take(self, text: str) -> bool:
        """Log the text and return True, if it is an addon's code that prints it."""
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        if not (name := addon_of(files, dict(self._sources))):
            return False
        lines, _, begun = (self._printers.get(name, "") + text).rpartition("\n")
        self._printers[name] = begun[:LONGEST_TEXT]
        if lines.strip():
            log.info(f"printed: {lines}", link=name)
        return True

    def findings(self) -> Iterator[Finding]:
        for name in list(self._printers):
            text = msg("this addon prints, and should use its log. What it prints is in hub.log")
            yield Finding("warning", name, text, code="addon_prints")


class CaughtStream(io.TextIOWrapper):
    """Stands in for standard output or error. What is no addon's goes on to the relay's pipe."""

    def __init__(self, descriptor: int, prints: Prints) -> None:
        binary = open(descriptor, "wb", closefd=False)  # noqa: SIM115 - it is for the life of the process
        super().__init__(binary, "utf-8", "replace", line_buffering=True)
        self._prints = prints

    def write(self, text: str) -> int:
        return len(text) if self._prints.take(text) else super().write(text)
