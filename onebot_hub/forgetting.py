"""`forget`: takes one person out of everything that the hub keeps."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from hub.addons.addon import Traces
from hub.addons.hosts import Hosts
from hub.config import UpstreamConfig
from hub.operations import Caller, OperationError
from hub.relay.relay import Relay
from observe.history.forgetting import Forgetting
from observe.history.person import Person, fingerprint
from onebot_hub.databases import check_files, file_findings
from onebot_hub.operations import ForgetInput, Forgotten
from onebot_hub.recording import Recording
from onebot_hub.reload import LiveConfig
from onebot_hub.third_party.listing import unreached_folders
from onebot_hub.third_party.spec import AddonItem
from onebot_hub.worker.remote import Worker
from storage.encoding import encode
from storage.integrity import DAMAGED
from storage.state import StateStore
from storage.translatable import join, msg

MAX_FORGOTTEN = 10_000
LEDGER_COUNTS = ("timeline", "turns", "raw", "media", "edited")


class Forgetter:
    """Removes a person from the ledgers and the stored state, and has every addon do the same."""

    def __init__(
        self,
        relay: Relay,
        recording: Recording,
        addons: Hosts,
        worker: Worker,
        config: LiveConfig,
        third_party: Callable[[], list[AddonItem]],
    ) -> None:
        self._worker, self._third_party = worker, third_party
        self._relay, self._recording, self._addons, self._config = relay, recording, addons, config
        self._unfinished = relay.state.map("forgetting", MAX_FORGOTTEN)
        self._forgotten = relay.state.map("forgotten", MAX_FORGOTTEN)

    async def forget(self, caller: Caller, asked: ForgetInput) -> Forgotten:
        """Handle the operation `forget`."""
        # Shielded: stopping halfway because the caller hung up would leave the indexes holding the person.
        return await asyncio.shield(self._forget(asked.user, asked.preview))

    async def _forget(self, user: str, is_preview: bool) -> Forgotten:
        own = {account.self_id for account in self._relay.accounts.values()}
        numbers = [
            user,
            *sorted(_aliases(user, self._config.current.upstream, self._relay.state) - own - {user}),
        ]
        await self._require_sound_files()
        async with self._recording.rewriting, self._worker.forgetting():
            scans = [await self._scan_ledgers(number) for number in numbers]
            held = [one for scan in scans for one in await self._addons.holdings(_traces(scan))]
            if user in own or scans[0].is_account:
                text = msg(
                    "{user} is the hub's own account. To remove that, delete the data folder", user=user
                )
                raise OperationError(text, field="user")
            is_known = any(scan.is_known for scan in scans) or any(one.is_known for one in held)
            if not is_known and fingerprint(user) not in self._forgotten:
                raise _no_such_person(scans[0].person)
            if not is_preview:
                for scan in scans:
                    await self._erase(scan)
        counts = Counter(dict.fromkeys(LEDGER_COUNTS, 0))
        for part in (*(scan.counts for scan in scans), *(one.counts for one in held)):
            counts.update(part)
        records = counts["timeline"] + counts["turns"] + counts["raw"]
        if not is_preview:
            self._relay.stream.note("forgot", "", f"a person was forgotten: {records} records are removed")
        unreached = await asyncio.to_thread(
            unreached_folders, self._recording.folder.path, self._third_party()
        )
        set_aside = sorted(self._recording.folder.path.glob(f"**/*.sqlite{DAMAGED}*"))
        return {
            "user": user,
            "numbers": numbers,
            "records": records,
            "preview": is_preview,
            "names": sorted({name for scan in scans for names in scan.names.values() for name in names}),
            "counts": dict(counts),
            "left": [*(thing for one in held for thing in one.left), *unreached, *map(str, set_aside)],
        }

    async def _require_sound_files(self) -> None:
        """Refuse to begin what a damaged file would stop halfway."""
        await asyncio.to_thread(check_files, self._recording.folder)
        for finding in file_findings(self._recording.folder):
            if finding.code == "file_damaged":
                text = msg("nothing was removed: {problem}. {cure}", problem=finding.text, cure=finding.cure)
                raise OperationError(text, "unavailable")

    async def _scan_ledgers(self, number: str) -> Forgetting:
        await self._recording.written()
        scan = Forgetting(self._recording.folder, number)
        if progress := self._unfinished.get(number):
            scan.resume(progress)
        with _file_errors():
            await asyncio.to_thread(scan.scan)
        return scan

    async def _erase(self, scan: Forgetting) -> None:
        recording, person = self._recording, scan.person
        self._unfinished.put(person.user, scan.progress())
        self._forgotten.put(fingerprint(person.user), True)
        await recording.state.saved()
        self._erase_from_turns(scan)
        traces = _traces(scan)
        problems = await self._addons.before_forget(traces)
        await recording.written()
        try:
            with _file_errors():
                await asyncio.to_thread(scan.run)
        finally:
            await asyncio.wrap_future(recording.history.index.discard())
        if problems := problems + await self._addons.forget(traces):
            text = msg("not all was removed, so run it again: {problem}", problem=join("; ", problems))
            raise OperationError(text, "unavailable")
        for account in self._relay.accounts.values():
            if account.upstream:
                account.upstream.forget(person.user)
        self._unfinished.remove(person.user)
        await recording.state.purge(partial(_is_theirs, person, traces))

    def _erase_from_turns(self, scan: Forgetting) -> None:
        """Remove their words from the recent turns and from the examples of learned commands."""
        stream, pairing, person = self._recording.stream, self._recording.pairing, scan.person
        stream.flush()
        self._recording.recorder.forget(person.user, stream.last_seq)
        for turn in pairing.newest_first():
            if turn.entry.user == person.user:  # or a late answer would make an example of their words
                pairing.erase_words(turn)
        said = {text[:100] for text in scan.texts}
        pairing.triggers.forget_examples(
            lambda text, answer: text in said or person.is_in(f"{text}\n{answer}")
        )


def _traces(scan: Forgetting) -> Traces:
    return Traces(scan.person.user, scan.person.is_also_group, scan.texts, scan.names, scan.seqs)


def _aliases(user: str, upstreams: Sequence[UpstreamConfig], state: StateStore) -> set[str]:
    """Return a person's other numbers: on the official platform, a pin renumbers only later records."""
    officials = [upstream for upstream in upstreams if upstream.type == "official"]
    if not officials:
        return set()
    from hub.upstreams.official.directory import Directory

    directories = [Directory(state, one.app_id, one.app_id, one.pins.copy) for one in officials]
    numbers = {alias for one in directories for alias in one.aliases(user)}
    # One bot's stand-in leads to a pin, and that to the other bots' stand-ins.
    pins = numbers & {pin for one in officials for pin in one.pins.values()}
    return numbers | {alias for one in directories for pin in pins for alias in one.aliases(pin)}


def _no_such_person(person: Person) -> OperationError:
    what = msg("a group's number") if person.is_also_group else msg("nobody that this hub has a record of")
    text = msg(
        "{user} is {what}, so nothing was removed. Give a person's QQ number", user=person.user, what=what
    )
    return OperationError(text, "not_found", field="user")


@contextlib.contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        text = msg(
            "cannot rewrite {file} ({reason}). Mend that, and run it again",
            file=error.filename,
            reason=error.strerror,
        )
        raise OperationError(text, "unavailable") from None


def _is_theirs(person: Person, traces: Traces, space: str, key: str, value: Any) -> bool:
    """Return whether a stored entry is a made-up message that names them, or is of their private chat."""
    if space.startswith("made-up/"):
        return person.is_in(encode(value).decode())
    return traces.is_their_chat(key)
