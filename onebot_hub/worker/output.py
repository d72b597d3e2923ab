"""Sends what the worker logs to the relay, which alone writes the log."""

import asyncio
import logging

from onebot_hub.worker.allowance import Allowance
from onebot_hub.worker.channel import Channel
from onebot_hub.worker.messages import LogLine

LINES_PER_S = 200
LONGEST_TEXT = 20_000


class LogSender(logging.Handler):
    """A handler for the root logger. Any thread may log."""

    def __init__(self, channel: Channel) -> None:
        super().__init__()
        self._channel, self._loop = channel, asyncio.get_running_loop()
        self._allowance = Allowance(LINES_PER_S, "lines of the worker's log")

    def emit(self, record: logging.LogRecord) -> None:
        if not self._allowance.take():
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
            self._loop.call_soon_threadsafe(self._channel.tell, LogLine(fields))
        except Exception:
            self.handleError(record)
