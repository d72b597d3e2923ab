"""Passes lists of ids between SQLite and numpy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Scores = NDArray[np.floating[Any]]


def parse_ids(joined: str | None) -> Ids:
    """Parse a `group_concat`. Reading row by row is far slower, since each row waits for the GIL."""
    return np.fromstring(joined or "", dtype=np.int64, sep=",")


def sql_list(ids: Any) -> str:
    return ",".join(map(str, ids))


def distinct(ids: Ids) -> Ids:
    """Return the ids sorted, without repeats. On sorted runs this is quicker than `np.unique`."""
    ids = np.sort(ids, kind="stable")
    return np.compress(np.diff(ids, prepend=ids[:1] - 1) != 0, ids)
