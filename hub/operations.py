"""The one registry of operations. The admin API, the command line and MCP are all made from it."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from pydantic import ValidationError

from hub.onebot.codec import Json
from storage.folder import StorageError
from storage.section import Section

Input = TypeVar("Input", bound=Section)


class OperationError(Exception):
    """The message is for the caller; `status` is the HTTP status that fits it."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


@contextlib.contextmanager
def storage_errors() -> Iterator[None]:
    """Turn a StorageError in the block into an OperationError, which callers expect."""
    try:
        yield
    except StorageError as error:
        raise OperationError(str(error), 503) from None


@dataclass(frozen=True)
class Caller:
    """The operator, or a chat and its speaker. A chat sees only itself."""

    account: str = ""
    chat: str = ""
    user: str = ""
    is_trusted: bool = False
    """A private chat that may read the other chats of its account."""

    @property
    def is_operator(self) -> bool:
        return not self.chat

    def sees(self, account: str, chat: str) -> bool:
        return self.is_operator or (account == self.account and (self.is_trusted or chat == self.chat))


OPERATOR = Caller()


@dataclass(frozen=True)
class Operation(Generic[Input]):
    name: str
    input: type[Input]
    summary: str
    effect: Literal["reads", "probes", "changes"] = "reads"
    for_chats: bool = False
    """Its handler confines a chat's call to that chat, so chats may call it."""
    follows: bool = False

    def parse(self, arguments: Json) -> Input:
        try:
            return self.input.model_validate(arguments)
        except ValidationError as error:
            first = error.errors()[0]
            known = f"unknown; {self.name} takes {', '.join(self.input.model_fields) or 'nothing'}"
            why = (
                known
                if first["type"] == "extra_forbidden"
                else first.get("ctx", {}).get("error", first["msg"])
            )
            raise OperationError(f"{'.'.join(map(str, first['loc'])) or self.name}: {why}") from None


Handler = Callable[[Caller, Input], Awaitable[Json]]
Follower = Callable[[Caller, Input], AsyncIterator[Json]]


class Registry:
    def __init__(self) -> None:
        self._entries: dict[str, tuple[Operation[Any], Handler[Any], Follower[Any] | None]] = {}

    def __iter__(self) -> Iterator[Operation[Any]]:
        return (operation for operation, _, _ in self._entries.values())

    def add(
        self, operation: Operation[Input], handler: Handler[Input], follower: Follower[Input] | None = None
    ) -> None:
        self._entries[operation.name] = operation, handler, follower

    async def call(self, name: str, caller: Caller, arguments: Json) -> Json:
        operation, handler, _ = self._find(name, caller)
        with storage_errors():
            return await handler(caller, operation.parse(arguments))

    def follow(self, name: str, caller: Caller, arguments: Json) -> AsyncIterator[Json]:
        """The operation's result, and then each change to it, without end."""
        operation, _, follower = self._find(name, caller)
        if follower is None:
            raise OperationError(f"{name} cannot be followed", 404)
        return follower(caller, operation.parse(arguments))

    def _find(self, name: str, caller: Caller) -> tuple[Operation[Any], Handler[Any], Follower[Any] | None]:
        if name not in self._entries:
            raise OperationError(f"no operation {name[:40]!r}. There are: {', '.join(self._entries)}", 404)
        if not caller.is_operator and not self._entries[name][0].for_chats:
            raise OperationError(f"{name} is for the operator only", 403)
        return self._entries[name]
