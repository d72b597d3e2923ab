"""Tells from a traceback of the worker which third-party addon was running."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

Sources = Mapping[str, Sequence[str]]
"""By addon, the folders and files of its source."""

LAST_WORDS = "The worker ends with this error:"
"""Any other traceback in its output, such as that of a program that it ran, is of no blame."""

_HEADING = re.compile(rf"Timeout \(|Fatal Python error|Windows fatal exception|{LAST_WORDS}")
_FILE = re.compile(r'\s*File "(.+)", line ')


def addon_of(files: Iterable[str], sources: Sources) -> str:
    """Return the addon of the first of these files that is one's, or ""."""
    places = [
        (spelling, name)
        for name, own in sources.items()
        for place in own
        for spelling in (place, place.encode("ascii", "backslashreplace").decode())  # as faulthandler has it
    ]
    # One package can have several addons. The nearest place wins, and then the addon that has only that one.
    places.sort(key=lambda one: (-len(one[0]), len(sources[one[1]])))
    for file in files:
        for place, name in places:
            if file == place or file.startswith(place + os.sep):
                return name
    return ""


def culprit(output: list[str], sources: Sources) -> str:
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
