"""Applies a filter to the rows of `status`."""

from functools import partial

from hub.filters.language import Term, parse_filter
from hub.filters.matching import evaluate
from hub.onebot.codec import Json


def filter_rows(rows: list[Json], text: str) -> list[Json]:
    """Return the upstreams or links that the filter `text` admits."""
    tree = parse_filter(text)
    return [row for row in rows if evaluate(tree, partial(_describes, row)) is not False]


def _describes(row: Json, term: Term) -> bool | None:
    key = {"link": "name", "bot": "bot", "account": "account", "status": "state"}.get(term.key)
    if term.key == "text":
        return term.values[0] in row["name"].casefold()
    return None if key is None else row.get(key) in term.values
