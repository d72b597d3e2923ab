"""The long part of `knowledge add`: goes through documents and passages, and says how far it has got."""

import sqlite3
import sys
from collections import Counter

from agent.abilities.knowledge import adding, library
from agent.abilities.knowledge.documents import SUFFIXES, UnreadableError
from agent.abilities.knowledge.origins import departed, origins_of
from agent.providers.types import Usage
from agent.retrieval.endpoint import EmbeddingError, configured
from hub.terminal import printable
from onebot_hub.config import Config


async def add_all(db: sqlite3.Connection, space: str, given: list[str], encoding: str) -> bool:
    """Whether all could be read."""
    found = list({origin.where: origin for one in given for origin in origins_of(one)}.values())
    origins, failures = [origin for origin in found if not origin.is_passed_over], []
    for number, origin in enumerate(origins, 1):
        print(printable(f"[{number}/{len(origins)}] {origin.name}: "), end="", flush=True)
        try:
            print(printable(await adding.add(db, space, origin, encoding)))
        except UnreadableError as error:
            print("not added")
            failures.append(f"{origin.where}: {error}")
    known = {item["origin"]: item["id"] for item in library.sources(db, space, "")}
    if gone := sorted(departed(known, given, {origin.where for origin in found})):
        library.remove(db, [known[where] for where in gone])
        print(*(printable(f"Removed {where}, which is no longer there") for where in gone), sep="\n")
    if others := Counter(origin.suffix or "without a suffix" for origin in found if origin.is_passed_over):
        kinds = ", ".join(f"{count} {kind}" for kind, count in others.most_common())
        print(printable(f"Passed over files of other kinds: {kinds}"))
    if not origins and not gone:
        failures.append(f"there is no file to add. Those that are read end in {' '.join(SUFFIXES)}")
    for failure in failures:
        print(f"error: {printable(failure)}", file=sys.stderr)
    return not failures


async def embed_all(db: sqlite3.Connection, space: str, config: Config) -> bool:
    """Whether every passage has its vector now, or none is wanted."""
    if not (endpoint := configured(config, config.preset)):
        return True
    total = sum(item["passages"] - item["embedded"] for item in library.sources(db, space, endpoint.model))
    done, usage = 0, Usage()
    try:
        async for count, more in adding.embed(db, endpoint, space):
            done, usage = done + count, usage + more
            if done % 100 == 0 or done >= total:
                cost = f", cost {usage.cost:.4f}" if usage.cost else ""
                print(f"Embedded {done}/{total} passages ({usage.input} tokens{cost})", flush=True)
    except EmbeddingError as error:
        left = f"{total - done} passages are found by their words only, until you run this again."
        print(f"error: {error} {left}", file=sys.stderr)
        return False
    finally:
        await endpoint.close()
    return True
