"""The context of an addon in the worker, which reaches the relay by messages."""

import asyncio
import contextlib
from dataclasses import dataclass, field

from hub.action import Status
from hub.addons.context import Context
from hub.addons.core import Core
from hub.addons.spec import Spec
from hub.facts import AccountInfo
from hub.net.socket import MAX_FRAME_BYTES
from hub.onebot.codec import Json, dumps, loads_object, split
from hub.onebot.replies import Reply, Retcode
from hub.operations import Caller, OperationError
from hub.records import Note
from onebot_hub.worker import messages
from onebot_hub.worker.allowance import Allowance
from onebot_hub.worker.channel import Channel, ClosedError
from storage.section import MIB
from storage.translatable import msg

MAX_OPEN_CALLS = 32
"""An addon's further calls wait in the worker, so that its flood is never ahead of the others' work."""
MAX_THIRD_PARTY_CALLS = 8
"""A query costs the relay far more than a send."""
NOTES_PER_S = 200
LONGEST_NOTE = 20_000


@dataclass
class RelayLink:
    """The worker's way to the relay, and what it last heard from there."""

    channel: Channel
    facts: messages.Facts = field(default_factory=messages.Facts)


class WorkerContext(Context):
    def __init__(self, spec: Spec, core: Core, link: RelayLink) -> None:
        super().__init__(spec, core)
        self._link, self._channel = link, link.channel
        self._notes = Allowance(NOTES_PER_S, f"notes of the addon {spec.name}")
        self._open_calls = asyncio.Semaphore(MAX_THIRD_PARTY_CALLS if spec.home else MAX_OPEN_CALLS)
        # The agent's own runs bound its sends, and a slow QQ must not keep it from its queries.
        self._open_sends = asyncio.Semaphore(MAX_OPEN_CALLS) if spec.home else contextlib.nullcontext()

    async def _call(self, name: str, caller: Caller, arguments: Json) -> Json:
        if name in self._core.operations:
            return await self._core.operations.call(name, caller, arguments)
        async with self._open_calls:
            try:
                return await self._channel.ask(messages.Call(name, caller, self._plain(arguments)))
            except ClosedError:
                raise OperationError(msg("the hub is stopping"), "unavailable") from None

    async def _send(
        self, upstream: str, action: str, params: Json, cause: int | None, sender: str
    ) -> tuple[Status, Reply]:
        try:
            params = self._plain(params)
        except OperationError as error:
            return self._refused(Retcode.TOO_LARGE, str(error))
        send = messages.Send(str(upstream), str(action), params, cause and int(cause), sender)
        async with self._open_sends:
            if not self._channel.is_open:
                return "refused", Reply.failure(Retcode.UPSTREAM_AWAY, "the hub is stopping")
            try:
                status, frame = await self._channel.ask(send)
            except ClosedError:
                return "unknown", Reply.failure(Retcode.UPSTREAM_LOST, "the hub ended before the answer came")
        return status, Reply(split(frame))

    def note(self, kind: str, link: str, text: str, *, account: str = "", warn: bool = False) -> None:
        if self._may_note():
            self._channel.tell(messages.LoggedNote(*_texts(kind, link, text, account), warn=bool(warn)))

    def warn_rarely(self, kind: str, link: str, text: str) -> None:
        if self._may_note():
            self._channel.tell(messages.LoggedNote(*_texts(kind, link, text, ""), is_rare=True))

    def publish(self, note: Note) -> None:
        self._channel.tell(note)

    @property
    def last_seq(self) -> int:
        return self._link.facts.last_seq

    async def sync(self) -> None:
        await self._wait_for(messages.Sync())

    async def written(self) -> None:
        await self._wait_for(messages.Written())

    @property
    def is_busy(self) -> bool:
        return self._link.facts.is_busy

    def accounts(self) -> list[AccountInfo]:
        return list(self._link.facts.accounts)

    async def bots_in(self, upstream: str, chat: str) -> set[str]:
        with contextlib.suppress(ClosedError):
            return await self._channel.ask(messages.BotsIn(upstream, chat))
        return set()

    @property
    def may_post(self) -> bool:
        return self._link.facts.may_post and self._channel.is_open

    def _plain(self, values: Json) -> Json:
        """Return a third-party addon's values as JSON has them, so that a wrong one raises here."""
        if not self.spec.home:
            return values
        if len(encoded := dumps(values)) > MAX_FRAME_BYTES:
            raise OperationError(msg("it is over {mib} MiB", mib=MAX_FRAME_BYTES // MIB), "too_large")
        return loads_object(encoded)

    def _may_note(self) -> bool:
        return self._notes.take() and (self._channel.has_room or not self.spec.home)

    async def _wait_for(self, request: messages.Request[None]) -> None:
        async with self._open_calls if self.spec.home else contextlib.nullcontext():
            with contextlib.suppress(ClosedError):  # nothing more will come, and the worker is about to end
                await self._channel.ask(request)


def _texts(kind: object, link: object, text: object, account: object) -> tuple[str, str, str, str]:
    """Return a note's fields as text that the ledgers can take, whatever an addon has given."""
    return str(kind)[:100], str(link)[:100], str(text)[:LONGEST_NOTE], str(account)[:100]
