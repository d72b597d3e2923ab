"""Tries many regexes on many events. A call to RE2 costs far more than its scan, so each event gets one."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

from hub.filters.language import compile_regex, regex_finds, searched_form
from hub.onebot.events import Event

Matches = dict[str, set[Event]]
"""By regex, the events in whose text it finds something."""


def matches_of(patterns: frozenset[str], events: Collection[Event]) -> Matches:
    """Return what `regex_finds` would say of each pattern and event."""
    if not patterns:
        return {}
    ordered, together = _compiled_together(patterns)
    matches: Matches = {pattern: set() for pattern in ordered}
    for event in events:
        found = together and together.Match(searched_form(event.text))
        if not found:  # not even the empty pattern, so RE2 lacks the memory for all at once
            found = [place for place, pattern in enumerate(ordered) if regex_finds(pattern, event.text)]
        for place in found:
            if place < len(ordered):
                matches[ordered[place]].add(event)
    return matches


@lru_cache(maxsize=32)
def _compiled_together(patterns: frozenset[str]) -> tuple[list[str], Any]:
    """Return the patterns, and an RE2 set of them and then the empty one. None if they are too large."""
    import re2

    ordered = sorted(patterns)
    together = re2.Set.SearchSet(compile_regex(ordered[0]).options)
    try:
        for pattern in ordered:
            together.Add(compile_regex(pattern).pattern)
        together.Add("")
        together.Compile()
    except re2.error:
        return ordered, None
    return ordered, together
