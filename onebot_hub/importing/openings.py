"""Turns prefixes of which the first that fits wins, into the hub's keys, where the longest does."""

from collections.abc import Iterable

from hub.config import MAX_OPENING
from onebot_hub.importing.plan import Plan, Table
from storage.translatable import msg


def is_opening(text: str) -> bool:
    """Return whether the hub can match the text at the start of a message."""
    return bool(text.strip()) and _fits(text)


def opening_keys(entries: Iterable[tuple[str, str | None]], key: str, plan: Plan) -> Table:
    """Return `aliases` and `ignore_prefix` for pairs of what is typed and what it becomes (None: nothing)."""
    reached: dict[str, str | None] = {}
    for written, real in entries:
        if written == real == "":  # it fits every message, and leaves it alone
            break
        typed = written.lstrip()
        if not is_opening(typed) or not _fits(real or ""):
            reason = msg(
                "{text!r}: an alias needs 1 to {most} characters, and no control character",
                text=written[:40],
                most=MAX_OPENING,
            )
            plan.lose(key, reason)
        elif not any(start in reached for start in (*_starts_of(typed), typed)):
            # The hub leaves the message's own spaces in place.
            reached[typed] = real and real.removeprefix(written.removesuffix(typed))
    effective = {typed for typed, real in reached.items() if real != typed}
    # An entry that changes nothing matters only where it keeps a shorter one off.
    aliases = {
        typed: real
        for typed, real in reached.items()
        if real is not None and (typed in effective or not effective.isdisjoint(_starts_of(typed)))
    }
    return {"aliases": aliases, "ignore_prefix": [typed for typed, real in reached.items() if real is None]}


def _starts_of(text: str) -> list[str]:
    return [text[:size] for size in range(1, len(text))]


def _fits(text: str) -> bool:
    return len(text) <= MAX_OPENING and all(one >= " " or one in "\n\r\t" for one in text)
