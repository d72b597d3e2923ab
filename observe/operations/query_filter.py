"""Reads the filter of a query."""

from typing import get_args

from hub.filters.hints import hints
from hub.filters.language import Filter, parse_filter
from observe.operations.results import ActionStatus
from observe.turns.labels import SILENCE_LABELS

STATUSES = tuple(dict.fromkeys((*get_args(ActionStatus), "answered", "silent", *SILENCE_LABELS)))


def parse_query(source: str) -> Filter:
    """Return the filter's tree. Raises FilterError, also for one that parses but cannot be meant."""
    tree = parse_filter(source)
    if found := hints(tree, "history", STATUSES):
        raise found[0]
    return tree
