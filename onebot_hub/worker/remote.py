"""Stands in, in the relay, for the addons that run in the worker."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from functools import partial

from hub.addons.addon import Holdings, Traces
from hub.addons.host import switched_on
from hub.addons.in_relay import RelayContext, RelayCore
from hub.addons.spec import Spec
from hub.commands.command import Invocation
from hub.findings import Finding
from hub.operations import OperationError
from hub.records import Note, Record
from observe.turns.pairing import Pairing
from onebot_hub.builtin import all_operations
from onebot_hub.config import Config
from onebot_hub.third_party import spec as third_party
from onebot_hub.third_party.spec import AddonItem
from onebot_hub.worker import messages
from onebot_hub.worker.connection import Connection
from onebot_hub.worker.offers import Offers
from onebot_hub.worker.process import Process
from onebot_hub.worker.supervisor import STALLED_S, Supervisor
from storage.retention import DAY_S
from storage.secrets import SECRETS
from storage.translatable import msg

_SPEC = Spec("worker", __name__)


class Worker:
    """Offers the worker's operations and commands in the relay, and passes the hub's hooks on to it."""

    def __init__(self, specs: Sequence[Spec], core: RelayCore, new_process: Callable[[], Process]) -> None:
        self._specs, self._core, self._ctx = specs, core, RelayContext(_SPEC, core)
        self.supervisor = Supervisor(self._ctx, self, new_process)
        self.offers = Offers(core, self.supervisor.ask)
        self._has_builtins_on = False
        self._missed = 0
        self._pruned_for: object = None
        self._forgetting: Connection | None = None
        core.commands.status_lines.append(self._status_lines)
        for spec in specs:
            for operation in spec.operations:
                core.operations.add(operation, partial(self.offers.call, operation.name))

    @property
    def is_on(self) -> bool:
        return self._has_builtins_on or bool(self.offers.wanted)

    def apply(self, config: Config) -> None:
        """Give the worker a config, and start it if an addon of its is on. This does not wait for it."""
        self._config, self._has_builtins_on = config, bool(switched_on(self._specs, config))
        self.offers.configure(third_party.switched_on(config.addons, in_relay=False))
        if not self.is_on:
            self.offers.replace([], [])
        self.supervisor.config_changed()

    def addons(self) -> list[AddonItem]:
        """Return the third-party addons that are meant to run in the worker."""
        return self.offers.addons(self.supervisor.state == "running")

    # For the supervisor

    def connection(self, hear: Callable[[object], None]) -> Connection:
        return Connection(self._ctx, self._core.operations, partial(self._hear, hear))

    def beginning(self) -> messages.Begin:
        core, taken = self._core, {one.name for one in all_operations()}
        return messages.Begin(self._specs, core.folder.path, core.config_folder.absolute(), taken)

    def config(self) -> messages.Apply:
        names = {"language", *(name for spec in self._specs for name in spec.config.model_fields)}
        tables = {name: getattr(self._config, name) for name in names}
        return messages.Apply(tables, self.offers.wanted, *SECRETS.contents())

    def worker_died(self, output: list[str], problem: str) -> str:
        self._end_open_turns()
        return self.offers.blame(output, problem)

    # As a host

    def deliver(self, batch: list[Record]) -> None:
        if not self.is_on:
            return
        connection = self.supervisor.connection
        if connection and connection.forward(batch, self._missed):
            self._note_missed()
        else:
            if connection and not self._missed:
                self._ctx.note("worker", "worker", "the worker is too far behind to get more", warn=True)
            self._missed += len(batch)

    def tell_missed(self, count: int) -> None:
        self._missed += count

    def findings(self) -> Iterator[Finding]:
        yield from self.supervisor.findings()
        yield from self.offers.findings()

    @contextlib.asynccontextmanager
    async def forgetting(self) -> AsyncIterator[None]:
        """Keep one worker for all steps of a `forget`, since its successor might know the person again."""
        try:
            async with self.supervisor.in_use() as self._forgetting:
                yield
        except OperationError as error:
            if error.code != "worker_down":
                raise
            text = msg("not all was removed, so run it again: {problem}", problem=error)
            raise OperationError(text, error.code) from None

    async def holdings(self, traces: Traces) -> list[Holdings]:
        assert self._forgetting
        return await self._forgetting.ask(messages.Count(traces))

    async def before_forget(self, traces: Traces) -> list[str]:
        assert self._forgetting
        return await self._forgetting.ask(messages.BeforeForget(traces))

    async def forget(self, traces: Traces) -> list[str]:
        assert self._forgetting
        return await self._forgetting.ask(messages.Forget(traces))

    async def prune(self, before: float) -> None:
        """Apply retention. A worker that is off is started only if a further day of history has gone."""
        has_files, oldest_day = await asyncio.to_thread(self._what_expires)
        extent = before // DAY_S, oldest_day
        if self.is_on or (has_files and extent != self._pruned_for):
            with contextlib.suppress(OperationError):  # it is down, and the next sweep tries again
                await self.supervisor.ask(messages.Prune(before))
                self._pruned_for = extent

    async def stop(self) -> None:
        await self.supervisor.stop()

    async def close(self) -> None:
        await self.supervisor.close()
        self._note_missed()
        self._end_open_turns()
        await self._ctx.close()

    async def _status_lines(self, call: Invocation) -> str:
        return await self.supervisor.ask_if_responsive(messages.StatusLines(call), STALLED_S) or ""

    def _hear(self, pass_on: Callable[[object], None], notice: object) -> None:
        self.offers.hear(notice)
        pass_on(notice)

    def _note_missed(self) -> None:
        if missed := self._missed:
            self._missed = 0
            text = f"the worker missed {missed} records while it was down or behind. They wake no addon"
            self._ctx.note("worker_missed", "worker", text, warn=True)

    def _end_open_turns(self) -> None:
        """Record as cancelled each message for which a worker that has gone was waiting or running."""
        self._ctx.relay.stream.flush()
        still_open: dict[tuple[str, str, int | None], list[int]] = {}
        for turn in self._ctx.part(Pairing).newest_first():
            for link, reason in turn.reach.items():
                if reason in ("waiting", "running"):
                    still_open.setdefault((turn.entry.account, link, turn.run), []).append(turn.entry.seq)
        for (account, link, run), seqs in still_open.items():
            text = "the worker ended before this was answered"
            self._ctx.publish(
                Note(
                    account=account,
                    link=link,
                    kind="agent",
                    text=text,
                    seqs=seqs,
                    reason="cancelled",
                    run=run,
                )
            )

    def _what_expires(self) -> tuple[bool, object]:
        """Return whether the worker has left a file that expires, and the oldest day of history."""
        folder = self._core.folder
        files = (file for spec in self._specs for file in spec.files if file.expires)
        has_files = any((folder.path / file.name).exists() for file in files)
        return has_files, min(folder.timeline.days(), default="")
