"""Collects the exceptions that were logged, so that health can show them."""

import logging
import time
from collections.abc import Iterator

from hub.addons.faults import in_words, type_and_place
from hub.findings import Finding
from storage.translatable import Translatable, msg, text_of

SHOWN_FOR_S = 24 * 3600
MAX_PARTS = 20


class Crashes(logging.Handler):
    """A handler for the root logger. Tasks, threads, callbacks and subscribers all log their crashes."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self._by_part: dict[str, tuple[int, float, str]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.exc_info and (error := record.exc_info[1]):
            part = getattr(record, "part", "hub")
            count = self._by_part.pop(part, (0,))[0] + 1
            # The log's own line is not used, since it is only in English.
            is_worded = isinstance(text_of(error), Translatable)
            what = in_words(error) if is_worded else type_and_place(error)
            self._by_part[part] = count, time.monotonic(), what
            if len(self._by_part) > MAX_PARTS:
                del self._by_part[next(iter(self._by_part))]

    def findings(self) -> Iterator[Finding]:
        for part, (count, tick, what) in list(self._by_part.items()):
            if (ago_s := time.monotonic() - tick) < SHOWN_FOR_S:
                text = msg(
                    "{what}; {count} such errors, the last {minutes:.0f} minutes ago",
                    what=what,
                    count=count,
                    minutes=ago_s / 60,
                )
                cure = msg(
                    "This is a fault of the hub, or of the addon that is named: "
                    "report it with the traceback in hub.log, and restart the hub"
                )
                yield Finding("warning", part, text, cure, code="work_crashed")
