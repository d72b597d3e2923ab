"""The one registry of operations. The admin API, the command line and MCP are all made from it."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Generic, Literal, TypeVar, cast, get_args

from pydantic import ValidationError

from hub.onebot.codec import Json
from storage.folder import StorageError
from storage.section import Section
from storage.translatable import text_of

Input = TypeVar("Input", bound=Section)
Result = TypeVar("Result", bound=Mapping[str, object])

Code = Literal[
    "invalid_input",
    "unauthorized",
    "forbidden",
    "not_found",
    "conflict",
    "not_saved",
    "busy",
    "internal",
    "bad_gateway",
    "unavailable",
]
STATUSES: dict[Code, int] = dict(
    zip(get_args(Code), (400, 401, 403, 404, 409, 422, 429, 500, 502, 503), strict=True)
)


class OperationError(Exception):
    """An operation failed. The message is for a person, `code` for a program, and `field` names the input."""

    def __init__(self, message: str, code: Code = "invalid_input", field: str = "") -> None:
        super().__init__(message)
        self.code, self.field = code, field

    @property
    def status(self) -> int:
        return STATUSES[self.code]


class Rank(IntEnum):
    """How much a caller may do. The first three are roles in a group."""

    MEMBER = 0
    ADMIN = 1
    OWNER = 2
    SUPERUSER = 3
    OPERATOR = 4


Via = Literal["api", "mcp", "command", "tool", "addon"]


@contextlib.contextmanager
def storage_errors() -> Iterator[None]:
    """Turn a StorageError in the block into an OperationError, which callers expect."""
    try:
        yield
    except StorageError as error:
        raise OperationError(text_of(error), "unavailable") from None


@dataclass(frozen=True)
class Caller:
    """The operator, or a chat and its speaker. A chat sees only itself."""

    account: str = ""
    chat: str = ""
    user: str = ""
    is_trusted: bool = False
    """A private chat that may read the other chats of its account."""
    rank: Rank = Rank.MEMBER
    run: int | None = None
    """The agent's run that makes the call."""
    via: Via = "addon"

    @property
    def is_operator(self) -> bool:
        return self.rank is Rank.OPERATOR

    def sees(self, account: str, chat: str) -> bool:
        return self.is_operator or (account == self.account and (self.is_trusted or chat == self.chat))


OPERATOR = Caller(rank=Rank.OPERATOR, via="api")


@dataclass(frozen=True)
class Access:
    """Who may call an operation. Below OPERATOR, its handler must keep a chat's call within that chat."""

    rank: Rank = Rank.OPERATOR
    models: bool = True
    """False if it takes a person, so that no model may call it, over MCP or as a tool."""

    def allows(self, caller: Caller) -> bool:
        return caller.rank >= self.rank and (self.models or caller.via not in ("mcp", "tool"))


ANYONE = Access(Rank.MEMBER)


@dataclass(frozen=True)
class Operation(Generic[Input, Result]):
    name: str
    input: type[Input]
    result: type[Result]
    summary: str
    effect: Literal["reads", "probes", "changes"] = "reads"
    access: Access = Access()
    follows: bool = False
    errors: tuple[Code, ...] = ()
    """Its own failures, beside the invalid_input, forbidden and unavailable that any call can end in."""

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


Handler = Callable[[Caller, Input], Awaitable[Result]]
Follower = Callable[[Caller, Input], AsyncIterator[Result]]


class Registry:
    def __init__(self) -> None:
        self._entries: dict[
            str, tuple[Operation[Any, Any], Handler[Any, Any], Follower[Any, Any] | None]
        ] = {}

    def __iter__(self) -> Iterator[Operation[Any, Any]]:
        return (operation for operation, _, _ in self._entries.values())

    def add(
        self,
        operation: Operation[Input, Result],
        handler: Handler[Input, Result],
        follower: Follower[Input, Result] | None = None,
    ) -> None:
        self._entries[operation.name] = operation, handler, follower

    async def run(self, operation: Operation[Any, Result], caller: Caller, /, **arguments: Any) -> Result:
        """Call an operation that the code names, so that its result has a type."""
        return cast(Result, await self.call(operation.name, caller, arguments))

    async def call(self, name: str, caller: Caller, arguments: Json) -> Json:
        operation, handler, _ = self._find(name, caller)
        with storage_errors():
            return cast(Json, await handler(caller, operation.parse(arguments)))

    def follow(self, name: str, caller: Caller, arguments: Json) -> AsyncIterator[Json]:
        """The operation's result, and then each change to it, without end."""
        operation, _, follower = self._find(name, caller)
        if follower is None:
            raise OperationError(f"{name} cannot be followed", "not_found")
        return follower(caller, operation.parse(arguments))

    def _find(
        self, name: str, caller: Caller
    ) -> tuple[Operation[Any, Any], Handler[Any, Any], Follower[Any, Any] | None]:
        if name not in self._entries:
            raise OperationError(
                f"no operation {name[:40]!r}. There are: {', '.join(self._entries)}", "not_found"
            )
        if not self._entries[name][0].access.allows(caller):
            raise OperationError(f"{name} is for the operator only", "forbidden")
        return self._entries[name]
