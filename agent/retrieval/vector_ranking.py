"""Ranks by meaning: a vector's signs pick the candidates, and the whole vector orders them."""

import sqlite3

import numpy as np

from agent.retrieval.arrays import Ids, Scores, parse_ids, sql_list
from agent.retrieval.binary_index import BinaryIndex, signs_of
from agent.retrieval.types import Vector

CANDIDATES = 400
FEWEST_FOR_A_MEDIAN = 8
USUAL_COSINE = 0.3


def packed(vector: Vector) -> tuple[bytes, bytes]:
    """Return the two stored forms of a vector: a bit for each number, and a byte for each."""
    values = np.asarray(vector.values, dtype=np.float64)
    if not values.any():
        return b"", b""
    small = np.round(values / np.abs(values).max() * 127).astype(np.int8)
    return signs_of(vector), small.tobytes()


def rank(
    db: sqlite3.Connection, vector: Vector, scopes: list[int], also: Ids, index: BinaryIndex
) -> tuple[Ids, Scores]:
    """Score the nearest documents and those in `also`, from 0 (no nearer than most) to 1 (the same)."""
    _, small = packed(vector)
    if not small:
        return parse_ids(""), np.zeros(0)
    ids, differing = index.distances(db, vector, scopes)
    if len(ids) > CANDIDATES:
        ids = np.concatenate([ids[np.argpartition(differing, CANDIDATES)[:CANDIDATES]], also])
    joined, theirs = db.execute(
        "SELECT group_concat(id), CAST(group_concat(vector, '') AS BLOB) FROM retrieval_documents"
        f" WHERE id IN ({sql_list(ids)}) AND +scope IN ({sql_list(scopes)})"
        " AND +model = ? AND length(vector) = ?",
        (vector.model, len(small)),
    ).fetchone()
    ids = parse_ids(joined)
    if not len(ids):
        return ids, np.zeros(0)
    matrix = np.frombuffer(theirs, np.int8).reshape(len(ids), -1).astype(np.float32)
    own = np.frombuffer(small, np.int8).astype(np.float32)
    cosines = np.einsum("ij,j->i", matrix, own) / np.sqrt(np.einsum("ij,ij->i", matrix, matrix) * (own @ own))
    # Unrelated texts are at 0.1 under one model and at 0.8 under another.
    usual = float(np.median(cosines)) if len(ids) >= FEWEST_FOR_A_MEDIAN else USUAL_COSINE
    return ids, np.clip((cosines - usual) / max(1 - usual, 0.01), 0, 1)
