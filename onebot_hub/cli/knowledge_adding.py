"""The long part of `knowledge add`: goes through documents and passages, and says how far it has got."""

import base64
from collections import Counter

from agent.abilities.knowledge import spec
from agent.abilities.knowledge.documents import SUFFIXES, UnreadableError
from agent.abilities.knowledge.origins import DocumentOrigin, departed, origins_of
from hub.i18n import tr
from hub.operations import OperationError
from hub.terminal import printable
from onebot_hub.cli.tables import aside, line
from probes.replaying import RunOperation
from storage.translatable import join, msg


async def add_all(run: RunOperation, space: str, given: list[str], encoding: str) -> bool:
    """Add files, folders and URLs, and drop what has left those folders. Return whether all could be read."""
    found = list({origin.where: origin for one in given for origin in origins_of(one)}.values())
    origins, failures = [origin for origin in found if not origin.is_passed_over], []
    for number, origin in enumerate(origins, 1):
        print(printable(f"[{number}/{len(origins)}] {origin.name}: "), end="", flush=True)
        try:
            line(_describe(await _add(run, space, origin, encoding)))
        except (UnreadableError, OperationError) as error:
            line(tr("not added"))
            if isinstance(error, OperationError) and error.code not in ("invalid_input", "too_large"):
                raise  # the fault is not this document's
            failures.append(join(": ", [origin.where, error]))
    known = {item["origin"]: item["id"] for item in (await run(spec.LIST, space=space))["items"]}
    if gone := sorted(departed(known, given, {origin.where for origin in found})):
        await run(spec.REMOVE, ids=[known[where] for where in gone])
    for where in gone:
        line(tr("Removed {origin}, which is no longer there", origin=where))
    others = Counter(origin.suffix or tr("without a suffix") for origin in found if origin.is_passed_over)
    if others:
        kinds = ", ".join(f"{count} {kind}" for kind, count in others.most_common())
        line(tr("Passed over files of other kinds: {kinds}", kinds=kinds))
    if not origins and not gone:
        failures.append(
            msg("there is no file to add. Those that are read end in {suffixes}", suffixes=" ".join(SUFFIXES))
        )
    for failure in failures:
        aside(tr("error: {problem}", problem=failure))
    return not failures


async def _add(run: RunOperation, space: str, origin: DocumentOrigin, encoding: str) -> spec.DocumentAdded:
    """Read a document here, since the hub opens no file that a caller names, and pass its bytes on."""
    document = await origin.read(trust_host=True)
    return await run(
        spec.ADD,
        content=base64.b64encode(document.content).decode(),
        name=document.name,
        origin=document.origin,
        suffix=document.suffix,
        charset=document.charset,
        encoding=encoding,
        space=space,
    )


def _describe(added: spec.DocumentAdded) -> str:
    """Return what was done with a document. It quotes a sample, since only a person can tell garbled text."""
    if (read := added["read"]) is None:
        return tr("unchanged")
    status = msg("updated") if added["status"] == "updated" else msg("added")
    count, blank, pages = read["passages"], read["blank_pages"], read["pages"]
    passages = msg("1 passage") if count == 1 else msg("{passages} passages", passages=count)
    parts = [tr("{status}, {passages}", status=status, passages=passages)]
    if blank:
        parts.append(tr("{blank_pages} of {pages} pages have no text", blank_pages=blank, pages=pages))
    if read["encoding"]:
        how = tr("read as {encoding}", encoding=read["encoding"])
        if read["encoding"] != "utf-8" and read["sample"]:
            how += tr(", a guess") if read["is_guess"] else ""
            how += tr(': "{sample}". If that is garbled, add it again with --encoding', sample=read["sample"])
        parts.append(how)
    return tr("; ").join(parts)


async def embed_all(run: RunOperation, space: str) -> bool:
    """Embed the passages of a space. Return whether each has its vector now, or none is wanted."""
    done, tokens, cost = 0, 0, 0.0
    while True:
        batch = await run(spec.EMBED, space=space)
        done, tokens, cost = done + batch["embedded"], tokens + batch["tokens"], cost + batch["cost"]
        left = batch["left"]
        if "problem" in batch:
            advice = tr("{left} passages are found by their words only, until you run this again.", left=left)
            aside(tr("error: {problem}", problem=join(" ", [batch["problem"], advice])))
            return False
        if batch["embedded"]:
            spent = tr("{count} tokens", count=tokens) + (tr(", cost {cost:.4f}", cost=cost) if cost else "")
            line(tr("Embedded {done}/{total} passages ({spent})", done=done, total=done + left, spent=spent))
        if not (left and batch["embedded"]):
            return True
