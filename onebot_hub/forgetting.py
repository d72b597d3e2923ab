"""`forget`: takes one person out of everything that the hub keeps."""

import asyncio
import contextlib
import hashlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from hub.addons.addon import Holdings, Traces
from hub.operations import Caller, OperationError
from observe.history.forgetting import Forgetting
from observe.history.person import Person
from onebot_hub import scaffolding
from onebot_hub.checks import check_files, file_findings
from onebot_hub.operations import ForgetInput, Forgotten
from storage.encoding import encode
from storage.integrity import DAMAGED

if TYPE_CHECKING:
    from onebot_hub.hub import Hub

MAX_FORGOTTEN = 10_000
COUNTED = ("timeline", "turns", "raw", "media", "edited", "notes", "stickers", "tasks", "transcripts", "runs")


async def forget(hub: "Hub", caller: Caller, asked: ForgetInput) -> Forgotten:
    # Shielded: stopping halfway because the caller hung up would leave the indexes holding the person.
    return await asyncio.shield(_forget(hub, asked.user, asked.preview))


async def _forget(hub: "Hub", user: str, is_preview: bool) -> Forgotten:
    own = {account.self_id for account in hub.relay.accounts.values()}
    numbers = [user, *sorted(_aliases(hub, user) - own - {user})]
    async with hub.sweeper.deleting:
        await _require_sound_files(hub)
        found = [await _find(hub, number) for number in numbers]
        if user in own or found[0][0].is_account:
            raise OperationError(f"{user} is the hub's own account. To remove that, delete the data folder")
        _require_person(hub, user, found)
        if not is_preview:
            for ledgers, _ in found:
                await _erase(hub, ledgers)
    counts = Counter(dict.fromkeys(COUNTED, 0))
    for ledgers, held in found:
        for part in (ledgers.counts, *(one.counts for one in held)):
            counts.update(part)
    records = counts["timeline"] + counts["turns"] + counts["raw"]
    if not is_preview:
        hub.stream.note("forgot", "", f"a person was forgotten: {records} records are removed")
    left = [thing for _, held in found for one in held for thing in one.left]
    left += [str(path) for path in sorted(hub.folder.path.glob(f"**/*.sqlite{DAMAGED}*"))]
    return {
        "user": user,
        "numbers": numbers,
        "records": records,
        "preview": is_preview,
        "names": sorted({name for ledgers, _ in found for names in ledgers.names.values() for name in names}),
        "counts": dict(counts),
        "left": left,
    }


def _aliases(hub: "Hub", user: str) -> set[str]:
    """A pin changes a person's number on the official platform, and moves nothing that was recorded."""
    officials = [upstream for upstream in hub.config.upstream if upstream.type == "official"]
    if not officials:
        return set()
    from hub.upstreams.official.directory import Directory

    directories = [Directory(hub.state, one.app_id, one.app_id, one.pins.copy) for one in officials]
    numbers = {alias for one in directories for alias in one.aliases(user)}
    # One bot's stand-in leads to a pin, and that to the other bots' stand-ins.
    pins = numbers & {pin for one in officials for pin in one.pins.values()}
    return numbers | {alias for one in directories for pin in pins for alias in one.aliases(pin)}


async def _require_sound_files(hub: "Hub") -> None:
    """Refuse to begin what a damaged file would stop halfway."""
    await asyncio.to_thread(check_files, hub.folder)
    for finding in file_findings(hub.folder):
        if finding.code == "file_damaged":
            raise OperationError(f"nothing was removed: {finding.text}. {finding.cure}", "unavailable")


def _require_person(hub: "Hub", user: str, found: list[tuple[Forgetting, list[Holdings]]]) -> None:
    is_known = any(ledgers.is_known or any(one.is_known for one in held) for ledgers, held in found)
    if not is_known and _mark(user) not in hub.state.map("forgotten", MAX_FORGOTTEN):
        what = (
            "a group's number" if found[0][0].person.is_also_group else "nobody that this hub has a record of"
        )
        raise OperationError(
            f"{user} is {what}, so nothing was removed. Give a person's QQ number", "not_found"
        )


async def _find(hub: "Hub", number: str) -> tuple[Forgetting, list[Holdings]]:
    await hub.written()
    ledgers = Forgetting(hub.folder, number)
    if unfinished := hub.state.map("forgetting", MAX_FORGOTTEN).get(number):
        ledgers.resume(unfinished)
    with _file_errors():
        await asyncio.to_thread(ledgers.scan)
    held = [await addon.holdings(_traces(ledgers)) for addon in await hub.addons.load_all()]
    if old := scaffolding.old_holdings(hub, ledgers):
        await old.scan()
        held.append(Holdings(old.counts, old.is_known, old.left))
    return ledgers, held


def _traces(ledgers: Forgetting) -> Traces:
    return Traces(
        ledgers.person.user, ledgers.person.is_also_group, ledgers.texts, ledgers.names, ledgers.seqs
    )


async def _erase(hub: "Hub", ledgers: Forgetting) -> None:
    addons, old = await hub.addons.load_all(), scaffolding.old_holdings(hub, ledgers)
    person, unfinished = ledgers.person, hub.state.map("forgetting", MAX_FORGOTTEN)
    unfinished.put(person.user, ledgers.progress())
    hub.state.map("forgotten", MAX_FORGOTTEN).put(_mark(person.user), True)
    await hub.state.saved()
    hub.stream.flush()
    hub.recorder.forget(person.user, hub.stream.last_seq)
    for turn in hub.pairing.newest_first():
        if turn.entry.user == person.user:  # or a late answer would make a command's example of their words
            turn.entry.text, turn.opening, turn.addressed, turn.triggers = "", "", False, {}
    said = {text[:100] for text in ledgers.texts}
    hub.triggers.forget_examples(lambda text, answer: text in said or person.is_in(f"{text}\n{answer}"))
    if old:
        await old.erase()
    for addon in addons:
        await addon.before_forget(_traces(ledgers))
    await hub.written()
    try:
        with _file_errors():
            await asyncio.to_thread(ledgers.run)
    finally:
        await asyncio.wrap_future(hub.history.index.discard())
    for addon in reversed(addons):
        await addon.forget(_traces(ledgers))
    if old:
        await old.erase_abilities()
    for account in hub.relay.accounts.values():
        if account.upstream:
            account.upstream.forget(person.user)
    unfinished.remove(person.user)
    await hub.state.purge(partial(_is_theirs, person))


@contextlib.contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OperationError(
            f"cannot rewrite {error.filename} ({error.strerror}). Mend that, and run it again", "unavailable"
        ) from None


def _mark(user: str) -> str:
    """Return what is kept of a forgotten number, so that forgetting it again is not taken for a slip."""
    return hashlib.sha256(user.encode()).hexdigest()[:8]


def _is_theirs(person: Person, space: str, key: str, value: Any) -> bool:
    if space.startswith("made-up/"):
        return person.is_in(encode(value).decode())
    # Quotas and choices of their private chat. That a bot is off there is the operator's setting.
    return space != "bots-off" and f"/private:{person.user}/" in f"{key}/"
