"""Applies a filter to the rows of `status`."""

from functools import partial
from typing import get_args

from hub.filters.hints import hints
from hub.filters.language import KEY_TABLE, Filter, FilterError, Term, parse_filter, regex_finds, terms
from hub.filters.matching import evaluate
from hub.onebot.codec import Json
from hub.relay.peer import State


def parse_status_filter(source: str) -> Filter:
    """Return the filter's tree. Raises FilterError, also for a key that says nothing about a link."""
    tree = parse_filter(source)
    for term in terms(tree):
        if not KEY_TABLE[term.key].in_status:
            allowed = ", ".join(f"{name}:" for name, key in KEY_TABLE.items() if key.in_status)
            raise FilterError(f"{term.source} is about records, not links. status takes {allowed}")
    if found := hints(tree, "status", get_args(State)):
        raise found[0]
    return tree


def filter_rows(rows: list[Json], text: str) -> list[Json]:
    """Return the upstreams or links that the filter `text` admits."""
    tree = parse_status_filter(text)
    return [row for row in rows if evaluate(tree, partial(_describes, row))]


def _describes(row: Json, term: Term) -> bool:
    value = row.get(KEY_TABLE[term.key].in_status, "")
    if term.key == "text":
        return term.values[0] in value.casefold()
    return regex_finds(term.values[0], value) if term.key == "re" else value in term.members
