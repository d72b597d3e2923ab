"""The operations that memory answers for other abilities. Each is about the caller's own chat.

They are declared here so that no ability imports another. While memory is off, they find nothing.
"""

from typing import Literal

from typing_extensions import TypedDict

from agent.retrieval.types import Vector
from hub.inputs import Nothing
from hub.operations import ADDONS_ONLY, Operation
from storage.section import Section


class MemorySearch(Section):
    query: str
    limit: int
    vector: Vector | None = None
    """The query's vector under `recall.embedding_model`, to search by meaning too."""


MemoryHit = TypedDict(
    "MemoryHit",
    {
        "kind": Literal["memory"],
        "id": int,
        "message_id": int | str | None,
        "from": str,
        "time": float,
        "text": str,
        "score": float,
    },
)


class MemoryHits(TypedDict):
    items: list[MemoryHit]


class PrivateNotes(TypedDict):
    texts: list[str]


MEMORY_SEARCH = Operation(
    "memory_search", MemorySearch, MemoryHits, "Search what a chat may see, best first.", access=ADDONS_ONLY
)
PRIVATE_NOTES = Operation(
    "memory_private", Nothing, PrivateNotes, "A chat's notes that may never leave it.", access=ADDONS_ONLY
)
