"""Joins the ranking by words and the ranking by meaning."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from agent.retrieval import bm25, vector_ranking
from agent.retrieval.arrays import Ids, Scores, parse_ids, sql_list
from agent.retrieval.types import Hit, Vector
from agent.retrieval.vector_ranking import BinaryIndex

MEANING_WEIGHT = 0.5
GOOD_SHARE = 0.25
GOOD_CLOSENESS = 0.35
_PAGE = 100


def hits(
    db: sqlite3.Connection,
    query: str,
    scopes: list[int],
    vector: Vector | None,
    neighbours: Sequence[float],
    without: Collection[int],
    index: BinaryIndex | None,
) -> Iterator[Hit]:
    """Yield the hits, best first. `store.search` explains the arguments."""
    ids, scores, shares = bm25.rank(db, query, scopes, neighbours, without)
    are_good = shares >= GOOD_SHARE
    if vector:
        best = ids[next(_pages(scores), parse_ids(""))]
        near, nearness = vector_ranking.rank(db, vector, scopes, best, index or BinaryIndex())
        # Inserted, which for a few hundred among tens of thousands is far quicker than merging.
        new = np.sort(near[np.searchsorted(ids, near) == np.searchsorted(ids, near, "right")])
        places = np.searchsorted(ids, new)
        ids, scores = np.insert(ids, places, new), np.insert(scores, places, 0)
        are_good, by_meaning = np.insert(are_good, places, False), np.searchsorted(ids, near)
        scores[by_meaning] += MEANING_WEIGHT * nearness
        are_good[by_meaning] |= nearness >= GOOD_CLOSENESS
    for page in _pages(scores):
        (joined,) = db.execute(
            "SELECT group_concat(id) FROM retrieval_documents"
            f" WHERE id IN ({sql_list(ids[page])}) AND +scope IN ({sql_list(scopes)})"
            f" AND id NOT IN ({sql_list(without)})"
        ).fetchone()
        for place in page[np.isin(ids[page], parse_ids(joined))]:
            yield Hit(int(ids[place]), float(scores[place]), bool(are_good[place]))


def _pages(scores: Scores) -> Iterator[Ids]:
    """Yield the indexes of the positive scores in pages, best first. Later pages are sorted on demand."""
    least = np.partition(scores, -_PAGE)[-_PAGE] if len(scores) > _PAGE else 0
    for chosen in (scores > least, (scores <= least) & (scores > 0)):
        places = np.flatnonzero(chosen)
        order = places[np.argsort(scores[places], kind="stable")[::-1]]
        yield from (order[start : start + _PAGE] for start in range(0, len(order), _PAGE))
