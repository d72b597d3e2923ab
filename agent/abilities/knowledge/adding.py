"""Brings documents into the knowledge file. For the command line: it blocks its loop."""

import hashlib
import re
import sqlite3
from collections.abc import AsyncIterator
from dataclasses import replace

from agent.abilities.knowledge import library
from agent.abilities.knowledge.documents import Document, read_document
from agent.abilities.knowledge.origins import Origin
from agent.abilities.knowledge.passages import passages_of
from agent.providers.types import Usage
from agent.retrieval import store
from agent.retrieval.endpoint import BATCH, Endpoint
from storage.secrets import SECRETS

DEADLINE_S = 60
LONGEST_TITLE = 120

_SAMPLE = re.compile(r"[^\x00-\x7f].{0,19}")
"""From the first character that a wrong encoding would spoil."""


async def add(db: sqlite3.Connection, space: str, origin: Origin, encoding: str = "") -> str:
    """Store a document, and say what was done. Raises UnreadableError, and then an earlier version stays.

    `encoding` overrules the declared or guessed one, so it has even an unchanged document read again.
    """
    content, suffix, declared = await origin.content()
    digest = hashlib.sha256(content).hexdigest()
    if not encoding and library.has(db, space, origin.where, digest):
        return "unchanged"
    document = read_document(content, suffix, encoding or declared)
    # Before it is cut into passages, which could leave half of a key in each.
    document = replace(document, pages=list(map(SECRETS.mask, document.pages)))
    passages = passages_of(document)
    title = SECRETS.mask(document.title)[:LONGEST_TITLE]
    is_replaced = library.put(db, space, origin.where, origin.name, title, digest, passages)
    done = f"{'updated' if is_replaced else 'added'}, {len(passages)} passage{'s' * (len(passages) != 1)}"
    blank = sum(not page.strip() for page in document.pages)
    if blank:
        done += f"; {blank} of {len(document.pages)} pages have no text"
    return f"{done}; {_how_read(document)}" if document.encoding else done


def _how_read(document: Document) -> str:
    """Name the encoding, with a sample unless it is UTF-8: only a person can tell that it is garbage."""
    told = f"read as {document.encoding}"
    sample = _SAMPLE.search("\n".join([*document.pages, document.title]))
    if document.encoding == "utf-8" or sample is None:
        return told
    guess = ", a guess" if document.is_guess else ""
    return f'{told}{guess}: "{sample[0]}". If that is garbled, add it again with --encoding'


async def embed(db: sqlite3.Connection, endpoint: Endpoint, space: str) -> AsyncIterator[tuple[int, Usage]]:
    """Each batch's size and cost, once it is stored. Raises EmbeddingError."""
    while lacking := store.unembedded(db, endpoint.model, [space], BATCH):
        vectors, usage = await endpoint.embed([one.text for one in lacking], DEADLINE_S)
        with db:
            store.put_vectors(db, lacking, vectors)
        yield len(lacking), usage
