"""Ranks by words: BM25 over a document's text, its label and its surroundings."""

import math
import sqlite3
from collections.abc import Collection, Sequence

import numpy as np

from agent.retrieval.arrays import Ids, Scores, distinct, parse_ids, sql_list
from agent.retrieval.words import CHARACTER, words

SATURATION = 1.2
LENGTH_PENALTY = 0.4
LABEL_WEIGHT = 2.0
CONTEXT_WEIGHT = 0.4
CHARACTER_WEIGHT = 0.5
MAX_WORDS = 64
COMMON_DOCUMENTS = 3000
"""A character in more documents than this is skipped if a word holds it: it is slow, and adds little."""
UNSEEN_DOCUMENTS = 20
"""Added to the number of documents, since among a handful every word would seem common."""

_MAX_COUNT = 7


def packed(own: int, is_in_label: bool, around: int, length: int) -> int:
    """Pack all that scoring needs of one word in one document into an integer."""
    return length << 7 | is_in_label << 6 | min(around, _MAX_COUNT) << 3 | min(own, _MAX_COUNT)


def _query_terms(query: str) -> list[str]:
    """Return the terms to search for: whole words first, and of a long query those near its ends."""
    terms = list(dict.fromkeys(words(query)))
    places = sorted(
        range(len(terms)), key=lambda at: (terms[at].startswith(CHARACTER), min(at + 1, len(terms) - at))
    )
    return [terms[at] for at in places[:MAX_WORDS]]


def _is_common(db: sqlite3.Connection, among: str, word: str) -> bool:
    beyond = f"SELECT 1 FROM retrieval_words WHERE scope {among} AND word = ? LIMIT 1 OFFSET ?"
    return db.execute(beyond, (word, COMMON_DOCUMENTS)).fetchone() is not None


def rank(
    db: sqlite3.Connection,
    query: str,
    scopes: list[int],
    neighbours: Sequence[float],
    without: Collection[int],
) -> tuple[Ids, Scores, Scores]:
    """Return the matching ids in order, their scores, and the share of the query that each matches.

    The ids may include neighbours that do not exist.
    """
    among = f"IN ({sql_list(scopes)})"
    documents, length = db.execute(
        f"SELECT total(documents), total(length) FROM retrieval_scopes WHERE id {among}"
    ).fetchone()
    usual_length = max(length / max(documents, 1), 1)
    terms: list[tuple[float, Ids, Scores, Scores]] = []
    in_found_words: set[str] = set()
    for word in _query_terms(query):
        if word in in_found_words and _is_common(db, among, word):
            continue
        row = db.execute(
            "SELECT group_concat(id), group_concat(counts) FROM retrieval_words"
            f" WHERE scope {among} AND word = ? AND +id NOT IN ({sql_list(without)})",
            (word,),
        ).fetchone()
        found, counts = map(parse_ids, row)
        if len(found) and not word.startswith(CHARACTER):
            in_found_words.update(CHARACTER + one for one in word)
        rarity = math.log((documents + UNSEEN_DOCUMENTS + 1) / (len(found) + 0.5))
        damping = 1 - LENGTH_PENALTY + LENGTH_PENALTY * (counts >> 7) / usual_length
        beside = (counts >> 6 & 1) * LABEL_WEIGHT + (counts >> 3 & 7) * CONTEXT_WEIGHT
        weight = rarity * (CHARACTER_WEIGHT if word.startswith(CHARACTER) else 1)
        terms.append((weight, found, (counts & 7) / damping, beside))
    if not terms:
        return parse_ids(""), np.zeros(0), np.zeros(0)

    reach = len(neighbours)
    matched = distinct(np.concatenate([found for _, found, _, _ in terms]))
    ids = distinct(np.concatenate([matched + step for step in range(-reach, reach + 1)]))
    scores, shares = np.zeros(len(ids)), np.zeros(len(ids))
    for weight, found, own, beside in terms:
        places = np.searchsorted(ids, found)
        count = np.zeros(len(ids))
        count[places] = own + beside
        for step, share in enumerate(neighbours, 1):
            count[places - step] += own * share
            count[places + step] += own * share
        touched = np.flatnonzero(count > 0)
        count = count[touched]
        scores[touched] += weight * count * (SATURATION + 1) / (count + SATURATION)
        shares[touched] += weight
    whole = sum(weight for weight, *_ in terms)
    return ids, scores / whole, shares / whole
