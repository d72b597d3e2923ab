"""All that an addon may ask of the hub. It takes and gives plain values, never the relay's objects."""

import asyncio
import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from typing import Any, TypeVar, overload

from hub.action import Status
from hub.addons.core import Core
from hub.addons.database import ThirdPartyDatabase
from hub.addons.spec import Borrowed, Spec, Tables
from hub.facts import AccountInfo
from hub.i18n import Language, translate
from hub.onebot.codec import Json
from hub.onebot.ids import chat_params, parse_chat
from hub.onebot.message import text_segment
from hub.onebot.replies import Reply, Retcode
from hub.operations import Caller, Operation, Result
from hub.records import Note
from storage.background import Background, report_crash
from storage.database import Database
from storage.log import get_logger
from storage.translatable import Translatable, msg

T = TypeVar("T")
View = TypeVar("View", bound=Tables)

ADDON_SENDER = "addon:"
"""With its name, the link under which a third-party addon's actions are recorded."""
LONGEST_SLEEP_S = 30
"""`at` reads the clock this often, since the clock can be set and the machine can sleep."""


class _Spoken(Tables):
    language: Borrowed[Language]


class Context(ABC):
    """One addon's way to the hub. What the addon starts or opens through it, the host ends and closes."""

    def __init__(self, spec: Spec, core: Core) -> None:
        self.spec, self.folder, self.state, self._core = spec, core.folder, core.state, core
        self.config_folder = core.config_folder
        """What paths in the config file are relative to."""
        self.data_folder = core.folder.path / spec.home
        """Where its files go."""
        self.log = get_logger(spec.path.partition(":")[0]).bind(addon=spec.name)
        self.is_on = False
        """True from just before `start` until just before `stop`."""
        self.has_stopped = False
        """True from just after `stop` until just before the next `start`."""
        self._tasks = Background()
        self._on_stop = contextlib.ExitStack()
        self._databases: dict[str, Database] = {}

    # The hub

    @overload
    async def call(
        self, operation: Operation[Any, Result], caller: Caller, /, **arguments: Any
    ) -> Result: ...

    @overload
    async def call(self, operation: str, caller: Caller, /, **arguments: Any) -> Json: ...

    async def call(self, operation: Operation[Any, Any] | str, caller: Caller, /, **arguments: Any) -> Any:
        """Call any operation, with the rights of `caller`. Raises OperationError."""
        if not isinstance(caller, Caller):
            raise TypeError(f"the caller must be a Caller, such as OPERATOR, and not {caller!r}")
        return await self._call(
            operation if isinstance(operation, str) else operation.name, caller, arguments
        )

    @abstractmethod
    async def _call(self, name: str, caller: Caller, arguments: Json) -> Json: ...

    async def send(
        self, upstream: str, action: str, params: Json, *, cause: int | None = None, sender: str = "hub"
    ) -> tuple[Status, Reply]:
        """Send an action through the gate, and return how it ended. `cause` is the event that it answers."""
        if not self.spec.home:
            return await self._send(upstream, action, params, cause, sender)
        if self.has_stopped:  # a task lives on if it was not started by `spawn`, or ignores its cancellation
            return self._refused(Retcode.FORBIDDEN, "the addon is off")
        return await self._send(upstream, action, params, cause, ADDON_SENDER + self.spec.name)

    def _refused(self, retcode: Retcode, reason: str) -> tuple[Status, Reply]:
        """Record and return the refusal of an action that never gets to the gate."""
        self.warn_rarely("refused", ADDON_SENDER + self.spec.name, f"an action was not sent: {reason}")
        return "refused", Reply.failure(retcode, reason)

    @abstractmethod
    async def _send(
        self, upstream: str, action: str, params: Json, cause: int | None, sender: str
    ) -> tuple[Status, Reply]: ...

    async def post(self, upstream: str, chat: str, text: str, *, cause: int | None = None) -> Status:
        """Post plain text in a chat as `send` does. A CQ code in it stays text."""
        params = chat_params(parse_chat(chat)) | {"message": [text_segment(text)]}
        return (await self.send(upstream, "send_msg", params, cause=cause))[0]

    @abstractmethod
    def note(self, kind: str, link: str, text: str, *, account: str = "", warn: bool = False) -> None:
        """Record something in the ledgers and in the log."""

    @abstractmethod
    def warn_rarely(self, kind: str, link: str, text: str) -> None:
        """Record a warning as `note` does, unless the same one was given within the last minute."""

    @abstractmethod
    def publish(self, note: Note) -> None:
        """Record a note without logging it."""

    @property
    @abstractmethod
    def last_seq(self) -> int:
        """The number of the newest record that this process knows of."""

    @abstractmethod
    async def sync(self) -> None:
        """Wait until all records so far have been handed to `on_records` and to the turns."""

    @abstractmethod
    async def written(self) -> None:
        """Wait until all that has happened so far is in the ledgers."""

    @property
    @abstractmethod
    def is_busy(self) -> bool:
        """Whether the relay is handling a burst, so that heavy work should wait. Any thread may ask."""

    @abstractmethod
    def accounts(self) -> list[AccountInfo]:
        """Return each upstream's account as it is now."""

    def account(self, upstream: str) -> AccountInfo:
        """Return one upstream's account as it is now. Its state is `gone` if there is no such upstream."""
        return next((one for one in self.accounts() if one.name == upstream), AccountInfo(upstream))

    @abstractmethod
    async def bots_in(self, upstream: str, chat: str) -> set[str]:
        """Return the bots whose filter could let an event of this chat through."""

    @property
    @abstractmethod
    def may_post(self) -> bool:
        """False while the preset forbids the hub to post, and so to call a model."""

    def read(self, tables: type[View]) -> View:
        """Return a view of the running config, such as another addon's in the same process."""
        return tables.of(self._core.config)

    @property
    def language(self) -> Language:
        """What the hub speaks in QQ."""
        return self.read(_Spoken).language

    def tr(self, template: str, /, **values: Any) -> str:
        """Return an English literal in the hub's language, with `values` put in."""
        return translate(Translatable(template, values), self.language)

    # The addons that this one extends, or is extended by. All others are reached through operations.

    def needed(self, kind: type[T]) -> T:
        """Return the addon of this class that its spec `needs`. That one is always loaded first."""
        loaded = self._core.loaded.items()
        return first_of(kind, (addon for spec, addon in loaded if spec.name in self.spec.needs))

    def dependents(self, kind: type[T]) -> list[T]:
        """Return the running addons of this class that need this one, in the order of their specs."""
        running = self._core.running.items()
        return [addon for spec, addon in running if self.spec.name in spec.needs and isinstance(addon, kind)]

    def third_party_specs(self) -> list[Spec]:
        """Return the specs of the third-party addons that are on in this process, by name."""
        return [spec for _, spec in sorted(self._core.third_party.items())]

    # What the host undoes

    def db(self, name: str, migrations: Sequence[str]) -> Database:
        """Return a SQLite file, which a built-in's spec must list. The first work on it makes the file."""
        if not self.spec.home and name not in (file.name for file in self.spec.files):
            raise LookupError(f"{name} is not among the files in the spec of {self.spec.name}")
        if name not in self._databases:
            kind = ThirdPartyDatabase if self.spec.home else Database
            self._databases[name] = kind(self.data_folder / name, migrations)
        return self._databases[name]

    def spawn(self, name: str, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run `work` until it ends or the addon stops. If it raises, health shows that under `name`."""
        return self._tasks.spawn(self._part(name), work)

    def supervise(self, name: str, work: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        """Run `work()` as `spawn` does, and again after a pause whenever it raises."""
        return self._tasks.supervise(self._part(name), work)

    def every(self, seconds: float, name: str, work: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        """Run `work()` after each pause of `seconds` until the addon stops, also if it has raised."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                try:
                    await work()
                except Exception as error:
                    report_crash(self._part(name), error, restarts=True)

        return self.spawn(name, repeat())

    def at(self, when: float, name: str, work: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        """Run `work()` once the clock shows the Unix time `when`, unless the addon stops first."""

        async def wait_and_run() -> None:
            while (left_s := when - time.time()) > 0:  # noqa: ASYNC110 - no event tells that the clock was set
                await asyncio.sleep(min(left_s, LONGEST_SLEEP_S))
            await work()

        return self.spawn(name, wait_and_run())

    def _part(self, name: str) -> str:
        """Return what health calls a task. A third-party addon's are shown under the addon's name."""
        return msg("the addon {name}", name=self.spec.name) if self.spec.home else name

    def on_stop(self, undo: Callable[[], object]) -> None:
        """Call `undo` when the addon stops, or fails to start."""
        self._on_stop.callback(undo)

    async def undo(self) -> None:
        """Cancel its tasks and call its `on_stop` functions. Only the host calls this."""
        self.has_stopped, tasks, self._tasks = True, self._tasks, Background()
        with self._on_stop:
            await tasks.close()

    async def close(self) -> None:
        """Undo all, and close its databases. Only the host calls this."""
        await self.undo()
        while self._databases:
            await self._databases.popitem()[1].close()


def first_of(kind: type[T], candidates: Iterable[object]) -> T:
    """Return the first candidate of this class. Raises LookupError if there is none."""
    for candidate in candidates:
        if isinstance(candidate, kind):
            return candidate
    raise LookupError(f"no {kind.__name__} is within this addon's reach")
