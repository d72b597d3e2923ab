"""One item of memory as lines."""

import time
from collections.abc import Iterable, Iterator

from rich.cells import chop_cells
from rich.text import Text

from agent.abilities.memory.spec import ChatVerdict, MemoryItem
from hub.i18n import tr
from observe.operations.results import TimelineItem
from onebot_hub.terms import term
from onebot_hub.tui import look
from onebot_hub.tui.columns import dotted, fit
from onebot_hub.tui.history.rows import ChatNamer, said, speaker
from onebot_hub.tui.safe import paragraph, plain
from storage.translatable import msg, msg_in

KINDS: dict[str, str] = {
    "event": msg_in("memory kind", "event"),
    "active": msg_in("memory kind", "active"),
    "job": msg_in("memory kind", "job"),
    "person": msg_in("memory kind", "person"),
    "group": msg_in("memory kind", "group"),
    "topic": msg_in("memory kind", "topic"),
    "self": msg_in("memory kind", "self"),
    "style": msg_in("memory kind", "style"),
}
MARKS = {"plain": msg("plain"), "sensitive": msg("sensitive"), "shareable": msg("shareable")}
_NAME_CELLS = 16


def mark_of(item: MemoryItem) -> str:
    return "sensitive" if item["sensitive"] else "shareable" if item["shareable"] else "plain"


def mark(item: MemoryItem) -> Text:
    if item["expires"] and item["expires"] <= time.time():
        return plain(tr("expired"), look.FAINT)
    colour = {"sensitive": look.WARN, "shareable": look.GOOD}.get(mark_of(item))
    return plain(MARKS[mark_of(item)], colour) if colour else Text()


def kind(item: MemoryItem) -> Text:
    return plain(KINDS.get(item["kind"], item["kind"]), look.MUTED)


def people(item: MemoryItem) -> list[str]:
    subjects = [item["subject"]] if item["kind"] in ("person", "style") else []
    return list(dict.fromkeys(subjects + item["people"]))


def subject(item: MemoryItem) -> Text:
    return plain(f"{item['subject']}: ", look.ACCENT) if item["subject"] else Text()


def summary(item: MemoryItem, width: int | None = None) -> Iterator[Text]:
    """Yield the item's text and a line of facts. With `width`, the text is cut to two lines."""
    if width is None:
        yield subject(item) + paragraph(item["text"], look.BRIGHT)
    else:
        text = subject(item) + plain(item["text"][: 2 * width], look.BRIGHT)
        first, *rest = text.divide([len(chop_cells(text.plain or " ", max(width, 2))[0])])
        yield from (fit(line, width) for line in (first, *rest) if line)
    yield dotted(
        _written(item["author"], item["updated"]),
        tr("concerns {people}", people=", ".join(people(item))) if people(item) else "",
        plain(" ".join(f"#{tag}" for tag in item["tags"]), look.VIOLET),
        tr("until {when}", when=look.minute(item["expires"])) if item["expires"] else "",
    )


def _written(author: str, moment: float) -> Text:
    return plain(tr("by the {author}, {when}", author=term(author), when=look.minute(moment)), look.MUTED)


def verdicts(chats: Iterable[ChatVerdict], name_of: ChatNamer) -> Iterator[Text]:
    for one in chats:
        sign = plain("✓ ", look.GOOD) if one["visible"] else plain("✗ ", look.BAD)
        why = plain(f"  {one['why']}", look.MUTED)
        yield sign + fit(plain(name_of(one["chat"])), _NAME_CELLS) + why


def sources(item: MemoryItem, messages: dict[str, TimelineItem]) -> Iterator[Text]:
    for source in item["sources"]:
        if message := messages.get(source["message_id"]):
            when = plain(f"{look.minute(message['time'])}  ", look.FAINT)
            yield when + speaker(message) + "  " + said(message)
        else:
            gone = tr("message {message_id} is no longer kept", message_id=source["message_id"])
            yield plain(f"{source['user']}  ") + plain(gone, look.MUTED)


def versions(item: MemoryItem) -> Iterator[Text]:
    for old in reversed(item["earlier"]):
        yield from (_written(old["author"], old["time"]), paragraph(old["text"]))
