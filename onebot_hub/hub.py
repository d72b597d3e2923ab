"""A running hub: the relay, its recording, its addons and its worker, wired together."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import cast

from downstream.transports import Transports
from hub.addons.core import Core
from hub.addons.host import Host
from hub.addons.hosts import Hosts
from hub.addons.in_relay import RelayContext, RelayCore
from hub.addons.spec import Spec, by_process
from hub.commands.registry import Commands
from hub.filters.lists import Lists
from hub.findings import Finding
from hub.inputs import Nothing
from hub.operations import Caller, Registry
from hub.relay.relay import Relay
from observe.admin.server import AdminServer
from observe.admin.token import ensure_token
from observe.crashes import Crashes
from observe.history.operations import HistoryOperations
from observe.operations.catalog import DOCTOR
from onebot_hub.builtin import SPECS
from onebot_hub.config import Config
from onebot_hub.forgetting import Forgetter
from onebot_hub.health import HubHealth
from onebot_hub.operations import FORGET, SWEEP
from onebot_hub.recording import Recording
from onebot_hub.reload import LiveConfig
from onebot_hub.sweeping import Sweeper
from onebot_hub.third_party.group import ThirdPartyAddons
from onebot_hub.third_party.listing import list_addons
from onebot_hub.third_party.running import Place
from onebot_hub.third_party.spec import ADDONS, AddonItem, AddonList, switched_on
from onebot_hub.worker.process import Process
from onebot_hub.worker.remote import Worker
from onebot_hub.worker.supervisor import STALLED_S
from storage.background import Background
from storage.folder import DataFolder
from storage.secrets import SECRETS
from storage.state import StateStore

INDEX_PATIENCE_S = 2


class Hub:
    """Builds the parts of a hub, and starts, reconfigures and stops them in the right order."""

    def __init__(
        self, config: Config, folder: DataFolder, config_file: Path, new_worker: Callable[[], Process]
    ) -> None:
        self.folder = folder
        self.admin_url = self.admin_token = ""
        self._applying, self._crashes = asyncio.Lock(), Crashes()
        own_specs, worker_specs = by_process(SPECS)
        state = StateStore(folder.state_file, lambda space: not any(one.keeps(space) for one in worker_specs))
        self.recording = recording = Recording(folder, state, self._bot_of)
        self.stream, self.state, self.written = recording.stream, recording.state, recording.written
        self.relay = relay = Relay(config, self.stream, self.state)
        self._transports = Transports(relay)
        self.operations = operations = Registry()
        self.commands = Commands(relay, lambda: (self.config.commands, self.config.language))
        self.stream.subscribe(self.commands)

        core = RelayCore(
            config=config,
            operations=operations,
            commands=self.commands,
            folder=folder,
            config_folder=config_file.parent,
            state=self.state,
            relay=relay,
            written=self.written,
            is_busy=recording.is_busy,
        )
        self.addons = Host(own_specs, core, lambda spec: RelayContext(spec, core))
        self.worker = Worker(worker_specs, core, new_worker)
        self._in_relay = ThirdPartyAddons(Place(core, _relay_context, in_relay=True))
        self._hosts = hosts = Hosts(self.addons, self._in_relay, self.worker)
        self.stream.subscribe(hosts.deliver)
        self.sweeper = Sweeper(recording, lambda: self.config.retention, hosts.prune)
        self.live_config = LiveConfig(config, config_file, self.stream, self.apply, self.sweeper.findings)
        self.health = HubHealth(
            relay, recording, self.live_config, self.sweeper, self.worker.supervisor, self.findings
        )
        history = HistoryOperations(recording.history, self.written, INDEX_PATIENCE_S, self._lists)
        core.parts += [
            recording.pairing,
            recording.pairing.triggers,
            recording.writer,
            history,
            self.commands,
            self.live_config,
        ]

        self.health.live.register(operations)
        history.register(operations)
        operations.add(DOCTOR, self.health.doctor)
        forgetter = Forgetter(relay, recording, hosts, self.worker, self.live_config, self.third_party_items)
        operations.add(FORGET, forgetter.forget)
        operations.add(ADDONS, self._list_addons)
        operations.add(SWEEP, self.sweeper.answer)

    @property
    def config(self) -> Config:
        return self.live_config.current

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Hub"]:
        """Run the hub for the block. Raises ListenError when a port cannot be had."""
        async with contextlib.AsyncExitStack() as stack:
            logging.root.addHandler(self._crashes)
            stack.callback(logging.root.removeHandler, self._crashes)
            self.recording.begin()
            stack.push_async_callback(self.recording.end)
            stack.push_async_callback(self.addons.close)
            stack.push_async_callback(self._in_relay.close)
            stack.push_async_callback(self.worker.close)
            stack.push_async_callback(self._transports.apply, [], [], "the hub is stopping")
            stack.push_async_callback(self.addons.stop)
            stack.push_async_callback(self._in_relay.stop)
            stack.push_async_callback(self.worker.stop)  # first, since its addons use the relay's
            self.config.register_secrets()
            self._use_admin_token(self.config)
            admin = AdminServer(
                self.operations, lambda: self.admin_token, self.health.live.status, self.folder
            )
            self.admin_url = str(await stack.enter_async_context(admin.serving(self.config.admin.address)))
            async with self._applying:
                await self._apply_to_addons(self.config)  # so that rules are in force for the first frame
            await self._apply(self.config)
            self._note_start()
            stack.callback(self.stream.note, "stopped", "", "stopping")
            background = Background()
            self.recording.start(background)
            background.supervise("retention", self.sweeper.run)
            stack.push_async_callback(background.close)
            stack.push_async_callback(self.commands.close)
            stack.callback(self.stream.unsubscribe, self.commands)
            yield self

    async def apply(self, config: Config) -> None:
        """Put a config to use. Raises ListenError, with nothing changed, when a new port cannot be had."""
        await self._apply(config)
        await self.worker.supervisor.settled()

    async def _apply(self, config: Config) -> None:
        async with self._applying:  # the settings and the file's watcher both call
            limits = self.config.retention
            config.register_secrets()
            await self.addons.prepare(config)
            await self._transports.apply(config.upstream, config.downstream, "its configuration changed")
            self.live_config.current = self.relay.config = config
            self._use_admin_token(config)
            await self._apply_to_addons(config)
            if config.retention != limits:
                await self.sweeper.review()

    async def _apply_to_addons(self, config: Config) -> None:
        self.worker.apply(config)
        await self.addons.apply(config)
        await self._in_relay.apply(switched_on(config.addons, in_relay=True), config.language, None)

    def third_party_items(self) -> list[AddonItem]:
        """Return the third-party addons that the config switches on, each as it is now."""
        return [*(addon.item() for addon in self._in_relay.by_name.values()), *self.worker.addons()]

    async def _list_addons(self, caller: Caller, asked: Nothing) -> AddonList:
        await self.worker.supervisor.settled(STALLED_S)
        return await asyncio.to_thread(list_addons, self.config.addons, self.third_party_items())

    def findings(self) -> Iterator[Finding]:
        """Yield what is wrong now with storage, background work and addons. It does no I/O to speak of."""
        for part in (self.recording, self._crashes, self.sweeper, self._hosts, self.commands):
            yield from part.findings()

    async def _lists(self) -> Lists:
        return self.relay.lists

    def _note_start(self) -> None:
        text = f"onebot-hub {version('onebot-hub')} is running; admin API at {self.admin_url}"
        self.stream.note("started", "", f"{text}, data in {self.folder.path}")
        if last_time := self.recording.session.last_time:
            since = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(last_time))
            self.stream.note("downtime", "", f"events since {since}, while the hub was down, are missed")

    def _use_admin_token(self, config: Config) -> None:
        self.admin_token = config.admin.token or ensure_token(self.folder)
        SECRETS.add([self.admin_token])

    def _bot_of(self, link: str) -> str:
        return next(
            (one.bot_name for one in self.config.downstream if one.name == link), link.partition("/")[0]
        )


def _relay_context(spec: Spec, core: Core) -> RelayContext:
    return RelayContext(spec, cast(RelayCore, core))
