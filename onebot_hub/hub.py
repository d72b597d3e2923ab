"""A running hub: every part, wired together."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from downstream.transports import Transports
from hub.addons.host import Host
from hub.addons.in_relay import Core
from hub.commands.registry import Commands
from hub.operations import Registry
from hub.records import Record
from hub.relay.relay import Relay
from hub.stream import Stream
from observe.admin.server import AdminServer
from observe.admin.token import ensure_token
from observe.crashes import Crashes
from observe.findings import Finding
from observe.history.queries import History
from observe.ledgers.raw import RawLedger
from observe.ledgers.recorder import Recorder
from observe.ledgers.timeline import Timeline
from observe.media import MediaFetcher
from observe.operations import catalog
from observe.operations.history import HistoryOperations
from observe.turns import triggers
from observe.turns.pairing import Pairing
from onebot_hub import scaffolding
from onebot_hub.builtin import SPECS
from onebot_hub.checks import check_files
from onebot_hub.config import Config
from onebot_hub.forgetting import forget
from onebot_hub.health import HubHealth
from onebot_hub.operations import FORGET, SWEEP
from onebot_hub.sweeping import Sweeper
from onebot_hub.upkeep import Upkeep
from storage.background import Background
from storage.folder import DataFolder
from storage.secrets import SECRETS
from storage.session import Session
from storage.state import StateStore
from storage.writer import LedgerWriter

INDEX_PATIENCE_S = 2
BURST_RECORDS = 200
"""More than this in one batch of the stream is a burst, and the index stays out of its way."""


class Hub:
    agent_host: Any

    def __init__(self, config: Config, folder: DataFolder, config_file: Path) -> None:
        self.config, self.folder = config, folder
        self._config_folder = config_folder = config_file.parent
        self._applying = asyncio.Lock()
        self.config_problem = ""
        self.admin_url = self.admin_token = ""
        self._busy_until = 0.0
        self.state = StateStore(folder.state_file)
        self._session, self._crashes, self._background = Session(folder), Crashes(), Background()
        self.stream = Stream(self._session.last_seq)
        self.relay = Relay(config, self.stream, self.state)
        self._transports = Transports(self.relay)
        self._wire_recording()
        self._wire_operations()
        self._upkeep = Upkeep(folder, self._session, self.state, self.stream, self.writer, self.history)
        self._commands = Commands(self.relay, lambda: (self.config.commands, self.config.language))
        self.stream.subscribe(self._commands)
        core = Core(
            config,
            self.relay,
            self.operations,
            self._commands,
            folder,
            config_folder,
            self.written,
        )
        core.parts += [self, self.pairing]
        self.config_file = config_file
        scaffolding.wire(self, config_file)
        self.addons = Host(SPECS, core)
        self.sweeper = Sweeper(
            folder,
            self.state,
            self.stream,
            self.history.index,
            lambda: self.config.retention,
            self._prune,
        )
        self.operations.add(SWEEP, self.sweeper.answer)

    def _wire_recording(self) -> None:
        self.writer = LedgerWriter(first=self.folder.timeline)
        self.triggers = triggers.Triggers(self.state.map("triggers", triggers.REMEMBERED))
        self.pairing = Pairing(self.triggers, self._bot_of)
        self.recorder = Recorder(self.folder, self.writer, Timeline(), self.pairing)
        self._media = MediaFetcher(self.relay, self.folder.media, lambda: self.config.media)
        # The timeline before raw: the index looks a raw line's chat up in it.
        for subscriber in (self.recorder, RawLedger(self.folder, self.writer), self._media):
            self.stream.subscribe(subscriber)
        self.stream.subscribe(self._notice_bursts)

    def _wire_operations(self) -> None:
        self.history = History(self.folder)
        self.operations = Registry()
        self.health = HubHealth(self)
        self.health.live.register(self.operations)
        HistoryOperations(self.history, self.written, INDEX_PATIENCE_S).register(self.operations)
        self.operations.add(catalog.DOCTOR, self.health.doctor)
        self.operations.add(FORGET, partial(forget, self))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator["Hub"]:
        """Raises ListenError when a port cannot be had."""
        async with contextlib.AsyncExitStack() as stack:
            logging.root.addHandler(self._crashes)
            stack.callback(logging.root.removeHandler, self._crashes)
            self._upkeep.begin()
            stack.push_async_callback(self._upkeep.end)
            stack.push_async_callback(self.addons.close)
            stack.push_async_callback(self._transports.apply, [], [], "the hub is stopping")
            stack.push_async_callback(self.addons.stop)
            scaffolding.close_later(self, stack)
            self.config.register_secrets()
            self._use_admin_token(self.config)
            admin = AdminServer(self.operations, lambda: self.admin_token, self.health.live.status)
            self.admin_url = str(await stack.enter_async_context(admin.serving(self.config.admin.address)))
            await self.addons.apply(self.config)  # rules are in force before the first frame
            await self.apply(self.config)
            text = f"onebot-hub {version('onebot-hub')} is running; admin API at {self.admin_url}"
            self.stream.note("started", "", f"{text}, data in {self.folder.path}")
            if self._session.last_time:
                since = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(self._session.last_time))
                self.stream.note("downtime", "", f"events since {since}, while the hub was down, are missed")
            stack.callback(self.stream.note, "stopped", "", "stopping")
            self._start_background(stack)
            yield self

    async def apply(self, config: Config) -> None:
        """Raises ListenError, with nothing changed, when a new port cannot be had."""
        async with self._applying:  # the settings and the file's watcher both call
            limits = self.config.retention
            await self._apply(config)
            if config.retention != limits:
                await self.sweeper.review()

    async def _apply(self, config: Config) -> None:
        config.register_secrets()
        await self.addons.prepare(config)
        await self._transports.apply(config.upstream, config.downstream, "its configuration changed")
        self.config = self.relay.config = config
        self._use_admin_token(config)
        scaffolding.apply(self, config, self._config_folder)
        await self.addons.apply(config)

    async def written(self) -> None:
        """Wait until all that has happened so far is in the ledgers."""
        self.stream.flush()
        await asyncio.wrap_future(self.writer.written())

    async def inspect(self) -> None:
        """Read the data folder, so that `findings` knows of damaged files and of held deletions."""
        await asyncio.to_thread(check_files, self.folder)
        await self.sweeper.review()

    def _start_background(self, stack: contextlib.AsyncExitStack) -> None:
        self.history.index.start(give_way=lambda: time.monotonic() < self._busy_until)
        self._background.supervise("retention", self.sweeper.run)
        self._background.supervise("saving media", self._media.run)
        self._background.supervise("numbering records", self._upkeep.reserve_numbers)
        self._background.supervise(
            "recovery", partial(self._upkeep.recover, self.written, self.sweeper.deleting)
        )
        stack.push_async_callback(self._background.close)
        stack.push_async_callback(self._commands.close)
        stack.callback(self.stream.unsubscribe, self._commands)

    def _use_admin_token(self, config: Config) -> None:
        self.admin_token = config.admin.token or ensure_token(self.folder)
        SECRETS.add([self.admin_token])

    async def _prune(self, before: float) -> None:
        if self.agent_host:
            self.agent_host.prune(before)
        await self.addons.prune(before)

    def _bot_of(self, link: str) -> str:
        return next(
            (one.bot_name for one in self.config.downstream if one.name == link), link.partition("/")[0]
        )

    def _notice_bursts(self, records: list[Record]) -> None:
        if len(records) > BURST_RECORDS:
            self._busy_until = time.monotonic() + 0.5

    def findings(self) -> Iterator[Finding]:
        """Yield what is wrong now with storage, background work and the agent. It does no I/O to speak of."""
        yield from self._upkeep.findings()
        yield from self._crashes.findings()
        yield from self.sweeper.findings()
        yield from self.addons.findings()
        if self.agent_host:
            yield from self.agent_host.findings()
