"""Ranks by meaning: a vector's signs pick the candidates, and the whole vector orders them."""

import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.retrieval.arrays import Ids, Scores, parse_ids, sql_list
from agent.retrieval.types import Unembedded, Vector

CANDIDATES = 400
FEWEST_FOR_A_MEDIAN = 8
USUAL_COSINE = 0.3
_ROWS_AT_ONCE = 2048
"""Few enough to stay in the processor's cache."""


def signs_of(vector: Vector) -> bytes:
    """Return the sign of each number as a bit, padded to whole words of 64 bits."""
    signs = np.packbits(np.asarray(vector.values, dtype=np.float64) > 0).tobytes()
    return signs + bytes(-len(signs) % 8)


def packed(vector: Vector) -> tuple[bytes, bytes]:
    """Return the two stored forms of a vector: a bit for each number, and a byte for each."""
    values = np.asarray(vector.values, dtype=np.float64)
    if not values.any():
        return b"", b""
    small = np.round(values / np.abs(values).max() * 127).astype(np.int8)
    return signs_of(vector), small.tobytes()


class _Scope(NamedTuple):
    kind: tuple[str, int]
    """The model, and the bytes of a row."""
    ids: Ids
    rows: NDArray[np.uint64]


class BinaryIndex:
    """A cache of the stored vectors' signs, since reading them would take most of a search's time.

    Call `add` for each vector that is stored. Removals need no call: candidates are looked up in the file.
    """

    def __init__(self) -> None:
        self._scopes: dict[str, _Scope] = {}

    def add(self, documents: Sequence[Unembedded], vectors: Sequence[Vector]) -> None:
        stored = [
            (one, vector.model, signs_of(vector)) for one, vector in zip(documents, vectors, strict=False)
        ]
        for name, kept in self._scopes.items():
            new = {
                one.id: signs
                for one, model, signs in stored
                if one.scope == name and (model, len(signs)) == kept.kind
            }
            if new:
                rows = _rows(b"".join(new.values()), kept.kind[1])
                self._scopes[name] = _Scope(kept.kind, np.r_[kept.ids, list(new)], np.r_[kept.rows, rows])

    def distances(self, db: sqlite3.Connection, vector: Vector, scopes: list[int]) -> tuple[Ids, Ids]:
        """Return the ids of the vectors that compare with this one, and how many signs differ in each."""
        signs = signs_of(vector)
        own, kind = np.frombuffer(signs, np.uint64), (vector.model, len(signs))
        ids, counts = [parse_ids("")], [parse_ids("")]
        asked = f"SELECT id, name, documents FROM retrieval_scopes WHERE id IN ({sql_list(scopes)})"
        for number, name, documents in db.execute(asked).fetchall():
            kept = self._scopes.get(name)
            if kept is None or kept.kind != kind or len(kept.ids) > documents:
                kept = self._scopes[name] = _read(db, number, kind)
            ids.append(kept.ids)
            for start in range(0, len(kept.ids), _ROWS_AT_ONCE):
                different = np.bitwise_count(kept.rows[start : start + _ROWS_AT_ONCE] ^ own)
                counts.append(np.einsum("ij->i", different, dtype=np.int64))
        return np.concatenate(ids), np.concatenate(counts)


def _read(db: sqlite3.Connection, scope: int, kind: tuple[str, int]) -> _Scope:
    ids, signs = db.execute(
        "SELECT group_concat(id), CAST(group_concat(signs, '') AS BLOB) FROM retrieval_documents"
        " WHERE scope = ? AND model = ? AND length(signs) = ?",
        (scope, *kind),
    ).fetchone()
    return _Scope(kind, parse_ids(ids), _rows(signs or b"", kind[1]))


def _rows(signs: bytes, width: int) -> NDArray[np.uint64]:
    return np.frombuffer(signs, np.uint64).reshape(-1, width // 8)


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
