"""Reads the filter of a query."""

from typing import get_args

from hub.filters.hints import hints
from hub.filters.language import Filter, parse_filter
from hub.records import Status
from observe.turns.model import SILENCE_WORDS

STATUSES = tuple(dict.fromkeys((*get_args(Status), "pending", "answered", "silent", *SILENCE_WORDS)))


def parse_query(source: str) -> Filter:
    """Return the filter's tree. Raises FilterError, also for one that parses but cannot be meant."""
    tree = parse_filter(source)
    if found := hints(tree, "history", STATUSES):
        raise found[0]
    return tree
