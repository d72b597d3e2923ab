"""`forget`: takes one person out of everything that the hub keeps."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING, Any

from agent.memory.catalog import ForgetInput
from hub.onebot.codec import Json
from hub.operations import Caller, OperationError
from observe.history.forgetting import Forgetting, Person
from storage.encoding import encode

if TYPE_CHECKING:
    from app.hub import Hub


async def forget(hub: "Hub", caller: Caller, asked: ForgetInput) -> Json:
    own = {account.self_id for account in hub.relay.accounts.values()}
    if asked.user in own:
        raise OperationError(f"{asked.user} is the hub's own account. To remove that, delete the data folder")
    numbers = [asked.user, *sorted(_aliases(hub, asked.user) - own - {asked.user})]
    # Shielded: stopping halfway because the caller hung up would leave the indexes holding the person.
    return {"user": asked.user, "numbers": numbers, "records": await asyncio.shield(_forget(hub, numbers))}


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


async def _forget(hub: "Hub", numbers: list[str]) -> int:
    async with hub.forgetting:
        removed = sum([await _erase(hub, Person(number)) for number in numbers])
        hub.stream.note("forgot", "", f"a person was forgotten: {removed} records are removed")
        return removed


async def _erase(hub: "Hub", person: Person) -> int:
    from agent import erasing

    hub.stream.flush()
    hub.recorder.forget(person.user, hub.stream.last_seq)
    await hub.written()
    forgetting = Forgetting(hub.folder, person)
    try:
        await asyncio.to_thread(forgetting.run)
    except OSError as error:
        raise OperationError(
            f"cannot rewrite {error.filename} ({error.strerror}). Mend that, and run it again", 503
        ) from None
    finally:
        await asyncio.wrap_future(hub.history.index.discard())
    said = {text[:100] for text in forgetting.texts}
    hub.triggers.forget_examples(lambda text, answer: text in said or person.is_in(f"{text}\n{answer}"))
    await erasing.forget(hub.agent_host.loaded(), hub.agent_host.journal, person)
    for account in hub.relay.accounts.values():
        if account.upstream:
            account.upstream.forget(person.user)
    await hub.state.purge(partial(_is_theirs, person))
    return forgetting.removed


def _is_theirs(person: Person, space: str, key: str, value: Any) -> bool:
    if space.startswith("made-up/"):
        return person.is_in(encode(value).decode())
    # Quotas and choices of their private chat. That a bot is off there is the operator's setting.
    return space != "bots-off" and f"/private:{person.user}/" in f"{key}/"
