"""Tells from a traceback of the worker which third-party addon was running."""

import os
import re
from collections.abc import Iterable, Mapping

_HEADING = re.compile(r"Timeout \(|Fatal Python error|Windows fatal exception|Traceback \(most recent")
_FILE = re.compile(r'\s*File "(.+)", line ')


def addon_of(files: Iterable[str], sources: Mapping[str, str]) -> str:
    """Return the addon of the first of these files that is one's, or "". `sources` has their places."""
    for file in files:
        for name, source in sources.items():
            # faulthandler escapes all that is not ASCII.
            for place in (source, source.encode("ascii", "backslashreplace").decode()):
                if source and (file == place or file.startswith(place + os.sep)):
                    return name
    return ""


def culprit(output: list[str], sources: Mapping[str, str]) -> str:
    """Return the addon in whose code the worker crashed or stood still, by its last output, or ""."""
    start = max((number for number, line in enumerate(output) if _HEADING.match(line)), default=len(output))
    # After a crash the thread at fault is marked. After a hang the loop's thread, the first, is listed last.
    threads = [
        number for number in range(start, len(output)) if output[number].startswith(("Thread", "Curr"))
    ]
    crashed = [number for number in threads if output[number].startswith("Current")]
    first = (crashed or threads or [start])[-1]
    last = next((number for number in threads if number > first), len(output))
    return addon_of((found[1] for found in map(_FILE.match, output[first:last]) if found), sources)
