"""The texts of an event that filters look at. Links and the search index both get them from here.

`typed` is what a person typed. `plain` is the event as the timeline shows it, with `[图片]` and the wording
of a notice, but without mentions and names: a nickname must not decide which bot gets a message.
"""

from hub.filters.language import compile_regex
from hub.onebot.events import Event
from hub.onebot.reading import read_notice, read_segments
from storage.encoding import well_formed

EMPTY_MESSAGE = "[空消息]"
"""NapCat reports what it cannot convert, red packets among them, as an empty message."""


def plain_reading(event: Event) -> str:
    """Return the event as the timeline shows it, without mentions and names."""
    if not event.is_message:
        return well_formed(read_notice(event.kind, event.body, lambda user: ""))
    segments = event.segments
    if all(item["type"] == "text" for item in segments):
        return event.text or EMPTY_MESSAGE
    return well_formed(read_segments([item for item in segments if item["type"] != "at"], lambda user: ""))


def asks_for_placeholder(pattern: str) -> bool:
    """Tell whether a regex is tried on the plain text too. Any other would match it by accident."""
    return r"\[" in pattern


def regex_finds(pattern: str, text: str) -> bool:
    # The space that QQ puts after a mention would defeat `^/command`.
    return compile_regex(pattern).search(text.strip().encode()) is not None
