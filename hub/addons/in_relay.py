"""The context of an addon in the relay's process, and the base of the addons that can live nowhere else."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from hub.action import Origin, Status
from hub.addons.addon import Addon, Config
from hub.addons.context import Context, View
from hub.addons.spec import Borrowed, Spec, Tables
from hub.commands.registry import Commands, describe_account
from hub.facts import AccountInfo
from hub.i18n import Language
from hub.onebot.codec import Json
from hub.onebot.events import Event
from hub.onebot.replies import Reply, Retcode
from hub.operations import Caller, Operation, Registry, Result
from hub.records import Note
from hub.relay.relay import Relay
from storage.folder import DataFolder

T = TypeVar("T")


class _Spoken(Tables):
    language: Borrowed[Language]


@dataclass
class Core:
    """What the contexts of one hub share."""

    config: BaseModel
    relay: Relay
    operations: Registry
    commands: Commands
    folder: DataFolder
    config_folder: Path
    written: Callable[[], Awaitable[None]]
    is_busy: Callable[[], bool]
    parts: list[object] = field(default_factory=list)
    """What `RelayContext.part` finds."""
    loaded: dict[Spec, Addon[Any]] = field(default_factory=dict)
    running: dict[Spec, Addon[Any]] = field(default_factory=dict)
    """In the order of the specs."""
    senders: dict[str, Origin] = field(default_factory=dict)


class RelayContext(Context):
    """A context that works on the relay directly, and also hands out the relay's own objects."""

    def __init__(self, spec: Spec, core: Core) -> None:
        super().__init__(spec, core.folder, core.config_folder, core.relay.state)
        self.relay = core.relay
        self._core, self._stream = core, core.relay.stream

    def part(self, kind: type[T]) -> T:
        """Return the hub's one object of a class from a higher package, such as `Pairing`."""
        return _first_of(kind, self._core.parts)

    async def call(self, operation: Operation[Any, Result], caller: Caller, /, **arguments: Any) -> Result:
        return await self._core.operations.run(operation, caller, **arguments)

    async def send(
        self, upstream: str, action: str, params: Json, *, cause: int | None = None, sender: str = "hub"
    ) -> tuple[Status, Reply]:
        account, senders = self.relay.accounts.get(upstream), self._core.senders
        if account is None:
            return "refused", Reply.failure(Retcode.UPSTREAM_AWAY, f"there is no upstream {upstream}")
        if sender not in senders:
            senders[sender] = Origin(sender, sender)
        return await account.gate.perform(senders[sender], action, params, cause)

    def note(self, kind: str, link: str, text: str, *, account: str = "", warn: bool = False) -> None:
        self._stream.note(kind, link, text, account=account, warn=warn)

    def warn_rarely(self, kind: str, link: str, text: str) -> None:
        self._stream.warn_rarely(kind, link, text)

    def publish(self, note: Note) -> None:
        self._stream.publish(note)

    @property
    def last_seq(self) -> int:
        return self._stream.last_seq

    def sync(self) -> None:
        self._stream.flush()

    async def written(self) -> None:
        await self._core.written()

    @property
    def is_busy(self) -> bool:
        return self._core.is_busy()

    def accounts(self) -> list[AccountInfo]:
        return [describe_account(account) for account in self.relay.accounts.values()]

    def account(self, upstream: str) -> AccountInfo:
        account = self.relay.accounts.get(upstream)
        return describe_account(account) if account else AccountInfo(upstream)

    @property
    def may_post(self) -> bool:
        return self.relay.preset.hub_posts

    def is_command(self, event: Event, self_id: str) -> bool:
        return self._core.commands.parse(event, self_id) is not None

    def read(self, tables: type[View]) -> View:
        return tables.of(self._core.config)

    @property
    def language(self) -> Language:
        return self.read(_Spoken).language

    def needed(self, kind: type[T]) -> T:
        loaded = self._core.loaded.items()
        return _first_of(kind, (addon for spec, addon in loaded if spec.name in self.spec.needs))

    def dependents(self, kind: type[T]) -> list[T]:
        running = self._core.running.items()
        return [addon for spec, addon in running if self.spec.name in spec.needs and isinstance(addon, kind)]


class RelayAddon(Addon[Config]):
    """An addon that works on the relay's own objects, so that a fault in it can hold up the relay."""

    ctx: RelayContext

    def __init__(self, ctx: RelayContext, config: Config) -> None:
        super().__init__(ctx, config)

    async def before_reload(self, config: Config) -> None:
        """Get ready for a config that the links are about to follow, and that may yet be refused."""


def _first_of(kind: type[T], candidates: Iterable[object]) -> T:
    for candidate in candidates:
        if isinstance(candidate, kind):
            return candidate
    raise LookupError(f"no {kind.__name__} is within this addon's reach")
