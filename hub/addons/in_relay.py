"""The context of an addon in the relay's process, and the base of the addons that can live nowhere else."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from hub.action import Origin, Status
from hub.addons.addon import Addon, Config
from hub.addons.context import ADDON_SENDER, Context, first_of
from hub.addons.core import Core
from hub.addons.spec import Spec
from hub.commands.registry import describe_account
from hub.facts import AccountInfo
from hub.onebot.codec import Json
from hub.onebot.replies import Reply, Retcode
from hub.operations import Caller
from hub.records import Note
from hub.relay.relay import Relay

T = TypeVar("T")


@dataclass(kw_only=True)
class RelayCore(Core):
    """Adds what only the relay's process has."""

    relay: Relay
    written: Callable[[], Awaitable[None]]
    is_busy: Callable[[], bool]
    parts: list[object] = field(default_factory=list)
    """What `RelayContext.part` finds."""
    senders: dict[str, Origin] = field(default_factory=dict)


class RelayContext(Context):
    """A context that works on the relay directly, and also hands out the relay's own objects."""

    _core: RelayCore

    def __init__(self, spec: Spec, core: RelayCore) -> None:
        super().__init__(spec, core)
        self.relay, self._stream = core.relay, core.relay.stream

    def part(self, kind: type[T]) -> T:
        """Return the hub's one object of a class from a higher package, such as `Pairing`."""
        return first_of(kind, self._core.parts)

    async def _call(self, name: str, caller: Caller, arguments: Json) -> Json:
        return await self._core.operations.call(name, caller, arguments)

    async def _send(
        self, upstream: str, action: str, params: Json, cause: int | None, sender: str
    ) -> tuple[Status, Reply]:
        account, senders = self.relay.accounts.get(upstream), self._core.senders
        if account is None:
            return "refused", Reply.failure(Retcode.UPSTREAM_AWAY, f"there is no upstream {upstream}")
        if sender not in senders:
            senders[sender] = Origin(sender, "hub" if sender.startswith(ADDON_SENDER) else sender)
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

    async def sync(self) -> None:
        self._stream.flush()

    async def written(self) -> None:
        await self._core.written()

    @property
    def is_busy(self) -> bool:
        return self._core.is_busy()

    def accounts(self) -> list[AccountInfo]:
        return [describe_account(account) for account in self.relay.accounts.values()]

    async def bots_in(self, upstream: str, chat: str) -> set[str]:
        account = self.relay.accounts.get(upstream)
        links = account.links.values() if account else ()
        return {link.bot for link in links if link.filter is None or link.filter.admits_chat(chat)}

    @property
    def may_post(self) -> bool:
        return self.relay.preset.hub_posts


class RelayAddon(Addon[Config]):
    """An addon that works on the relay's own objects, so that a fault in it can hold up the relay."""

    ctx: RelayContext

    def __init__(self, ctx: RelayContext, config: Config) -> None:
        super().__init__(ctx, config)

    def join_relay(self) -> None:
        """Take its place in the relay, once `start` has succeeded."""

    async def before_reload(self, config: Config) -> None:
        """Get ready for a config that the links are about to follow, and that may yet be refused."""
