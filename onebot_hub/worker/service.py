"""The worker's side: hosts the addons, and answers the relay."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from functools import partial
from types import SimpleNamespace
from typing import Any

from filelock import FileLock, Timeout

from hub.addons.addon import Traces
from hub.addons.core import Core
from hub.addons.host import Host
from hub.addons.hosts import Hosts
from hub.commands.command import CommandList, Invocation, answer_of
from hub.findings import Finding
from hub.net.fake_ip import recent_refusals
from hub.operations import OperationError, Registry
from observe.doctor import check_downloads
from onebot_hub.databases import check_files, storage_findings
from onebot_hub.third_party.group import ThirdPartyAddons
from onebot_hub.third_party.running import Place
from onebot_hub.worker import messages
from onebot_hub.worker.channel import Channel
from onebot_hub.worker.context import RelayLink, WorkerContext
from storage import database
from storage.folder import DataFolder, FolderError
from storage.secrets import SECRETS
from storage.state import StateStore
from storage.translatable import msg, text_of

LOCK_PATIENCE_S = 40
"""A worker whose relay has died ends at once, or after 30 s if an addon blocks it."""
THIRD_PARTY_PATIENCE_S = 5
"""The agent is not kept waiting for a slower one, which gets its first records once it has started."""


class Service:
    """Serves one connection from the relay. `findings` yields what else is wrong with this process."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        findings: Callable[[], Iterable[Finding]] = tuple,
    ) -> None:
        self.channel = Channel(reader, writer, self._hear, self._answer, may_import=True)
        self._link, self._own_findings = RelayLink(self.channel), findings
        self._hosts, self._applying = Hosts(), asyncio.Lock()
        self._cleanup = contextlib.AsyncExitStack()
        self.sources: dict[str, list[str]] = {}
        """Where the source of each third-party addon is."""

    async def close(self) -> None:
        """Unload the addons, and save their state."""
        async with self._applying:
            await self._cleanup.aclose()

    def _hear(self, notice: object) -> None:
        match notice:
            case messages.Records(batch, facts):
                self._link.facts = facts
                self._hosts.deliver(batch)
            case messages.Missed(count):
                self._hosts.tell_missed(count)

    async def _answer(self, request: messages.Request[Any]) -> object:
        match request:
            case messages.Begin():
                await self._begin(request)
            case messages.Apply():
                await self._apply(request)
            case messages.Check(reads_files):
                return await self._check(reads_files)
            case messages.Call(name, caller, arguments):
                return await self.core.operations.call(name, caller, arguments)
            case messages.RunCommand(name, call):
                return await self._run_command(name, call)
            case messages.StatusLines(call):
                lines = [await line(call) for line in self.core.commands.status_lines]
                return "\n".join(filter(None, lines))
            case messages.Count(traces):
                return await self._hosts.holdings(traces)
            case messages.BeforeForget(traces):
                return await self._hosts.before_forget(traces)
            case messages.Forget(traces):
                return await self._forget(traces)
            case messages.Prune(before):
                await self._hosts.prune(before)
            case messages.Stop():
                async with self._applying:
                    await self._hosts.stop()
            case messages.Close():
                await self.close()
                return True
        return None

    async def _begin(self, begin: messages.Begin) -> None:
        folder = DataFolder(begin.data_folder)
        await self._lock(folder)
        try:
            state = StateStore(folder.state_file, lambda space: any(one.keeps(space) for one in begin.specs))
        except FolderError as error:
            raise OperationError(text_of(error), "unavailable") from None
        self._cleanup.push_async_callback(state.close)
        self.core = core = Core(
            config=None,
            operations=Registry(),
            commands=CommandList(),
            folder=folder,
            config_folder=begin.config_folder,
            state=state,
        )
        self.host = Host(begin.specs, core, lambda spec: WorkerContext(spec, core, self._link))
        place = Place(
            core,
            lambda spec, own_core: WorkerContext(spec, own_core, self._link),
            in_relay=False,
            taken=begin.taken,
            before_import=partial(self._announce_import, asyncio.get_running_loop()),
            before_start=lambda secrets: self.channel.tell(messages.Secrets(secrets)),
        )
        self.third_party = ThirdPartyAddons(place, self._tell_offers)
        self._hosts.members += [self.host, self.third_party]
        self._cleanup.push_async_callback(self._hosts.close)

    async def _lock(self, folder: DataFolder) -> None:
        """Wait for an earlier worker to end, since two would both fire a reminder."""
        lock = FileLock(folder.path / "worker.lock", thread_local=False)
        try:
            await asyncio.to_thread(lock.acquire, timeout=LOCK_PATIENCE_S)
        except Timeout:
            text = msg("an earlier worker still holds {path}. End that process", path=lock.lock_file)
            raise OperationError(text, "unavailable") from None
        except OSError:  # nor can any state be saved then, and a reminder fires only once it is
            return
        self._cleanup.callback(lock.release)

    async def _apply(self, apply: messages.Apply) -> None:
        SECRETS.add(apply.secrets, apply.names)
        async with self._applying:
            await self.host.apply(SimpleNamespace(**apply.tables))
        await self.third_party.apply(apply.third_party, apply.tables["language"], THIRD_PARTY_PATIENCE_S)
        self._tell_offers()

    def _announce_import(self, loop: asyncio.AbstractEventLoop, name: str, places: list[str]) -> None:
        """Tell the relay from the importing thread, and wait until that is sent: the import may end all."""

        async def tell() -> None:
            self.sources[name] = places
            self.channel.tell(messages.Importing(name, places))

        asyncio.run_coroutine_threadsafe(tell(), loop).result()

    def _tell_offers(self) -> None:
        addons = [addon.item() for addon in self.third_party.by_name.values()]
        self.channel.tell(messages.Offers(self.core.commands.with_owners(), addons))

    async def _check(self, reads_files: bool) -> list[Finding]:
        if not self._hosts.members:
            return []
        if reads_files and database.problems:  # a file may have been restored
            await asyncio.to_thread(check_files, self.core.folder)
        return [
            *storage_findings(self.core.folder, self.core.state),
            *check_downloads(recent_refusals()),
            *self._own_findings(),
            *self._hosts.findings(),
        ]

    async def _run_command(self, name: str, call: Invocation) -> str:
        command = next((one for one in self.core.commands if one.name == name), None)
        if command is None:
            raise OperationError(msg("its addon has just been switched off"), "unavailable")
        return await answer_of(command, call, self.core.state)

    async def _forget(self, traces: Traces) -> list[str]:
        problems = await self._hosts.forget(traces)
        await self.core.state.purge(lambda space, key, value: traces.is_their_chat(key))
        return problems
