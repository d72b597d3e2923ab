"""Reads the filters that queries and `status` take."""

from functools import partial
from typing import TypeVar, get_args

from hub.filters.hints import refuse_mistakes
from hub.filters.language import KEY_TABLE, Filter, FilterError, Term, parse_filter, regex_finds, terms
from hub.filters.matching import evaluate
from hub.records import State
from observe.operations.results import ActionStatus, PeerStatus
from observe.turns.labels import SILENCE_LABELS
from storage.translatable import msg

Row = TypeVar("Row", bound=PeerStatus)

STATUSES = tuple(dict.fromkeys((*get_args(ActionStatus), "answered", "silent", *SILENCE_LABELS)))


def parse_query(source: str) -> Filter:
    """Return the filter's tree. Raises FilterError, also for one that parses but cannot be meant."""
    tree = parse_filter(source)
    refuse_mistakes(tree, "history", STATUSES)
    return tree


def parse_status_filter(source: str) -> Filter:
    """Return the filter's tree. Raises FilterError, also for a key that says nothing about a link."""
    tree = parse_filter(source)
    for term in terms(tree):
        if not KEY_TABLE[term.key].in_status:
            allowed = ", ".join(f"{name}:" for name, key in KEY_TABLE.items() if key.in_status)
            raise FilterError(
                msg("{term} is about records, not links. status takes {keys}", term=term.source, keys=allowed)
            )
    refuse_mistakes(tree, "status", get_args(State))
    return tree


def filter_rows(rows: list[Row], text: str) -> list[Row]:
    """Return the upstreams or links that the filter `text` admits."""
    tree = parse_status_filter(text)
    return [row for row in rows if evaluate(tree, partial(_matches, row))]


def _matches(row: PeerStatus, term: Term) -> bool:
    value = str(row.get(KEY_TABLE[term.key].in_status, ""))
    if term.key == "text":
        return term.values[0] in value.casefold()
    return regex_finds(term.values[0], value) if term.key == "re" else value in term.members
