"""The one registry of operations. The admin API, the command line and MCP are all made from it."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Generic, Literal, NamedTuple, TypeVar, cast

from pydantic import ValidationError

from hub.onebot.codec import Json
from hub.validation import validation_message
from storage.folder import StorageError
from storage.section import Section
from storage.translatable import msg, text_of

Input = TypeVar("Input", bound=Section)
Result = TypeVar("Result", bound=Mapping[str, object])

Code = Literal[
    "invalid_input",
    "unauthorized",
    "wrong_token",
    "forbidden",
    "not_found",
    "unknown_operation",
    "method_not_allowed",
    "conflict",
    "too_large",
    "not_saved",
    "busy",
    "internal",
    "bad_gateway",
    "unavailable",
    "worker_down",
]
STATUSES: dict[Code, int] = {
    "invalid_input": 400,
    "unauthorized": 401,
    "wrong_token": 403,
    "forbidden": 403,
    "not_found": 404,
    "unknown_operation": 404,
    "method_not_allowed": 405,
    "conflict": 409,
    "too_large": 413,
    "not_saved": 422,
    "busy": 429,
    "internal": 500,
    "bad_gateway": 502,
    "unavailable": 503,
    "worker_down": 503,
}
"""The HTTP status of each code. Of the codes that share a status, the first is assumed if none is given."""

COMMON_ERRORS: tuple[Code, ...] = ("invalid_input", "forbidden", "unavailable", "worker_down")
"""The codes that a call of any operation can end in."""


class OperationError(Exception):
    """An operation failed. The message is for a person, `code` for a program, and `field` names the input."""

    def __init__(self, message: str, code: Code = "invalid_input", field: str = "") -> None:
        super().__init__(message)
        self.code, self.field = code, field

    @property
    def status(self) -> int:
        return STATUSES.get(self.code, 500)  # a newer hub may send a code that this version lacks


@contextlib.contextmanager
def storage_errors() -> Iterator[None]:
    """Turn a StorageError in the block into an OperationError, which callers expect."""
    try:
        yield
    except StorageError as error:
        raise OperationError(text_of(error), "unavailable") from None


class Rank(IntEnum):
    """How much a caller may do. The first three are roles in a group."""

    MEMBER = 0
    ADMIN = 1
    OWNER = 2
    SUPERUSER = 3
    OPERATOR = 4


Via = Literal["api", "mcp", "command", "tool", "addon"]
"""How a call came: by the admin API, MCP, a chat command, a tool of the agent, or the hub's own code."""


@dataclass(frozen=True)
class Caller:
    """Who makes a call: the operator, or a chat and its speaker. A chat sees only itself."""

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

    @property
    def is_remote(self) -> bool:
        """Whether the call comes from another program, which can name any operation."""
        return self.via in ("api", "mcp")

    def sees(self, account: str, chat: str) -> bool:
        return self.is_operator or (account == self.account and (self.is_trusted or chat == self.chat))


OPERATOR = Caller(rank=Rank.OPERATOR)
"""The hub's own code, with the operator's rights."""
API_CALLER = Caller(rank=Rank.OPERATOR, via="api")
MCP_CALLER = Caller(rank=Rank.OPERATOR, via="mcp")


@dataclass(frozen=True)
class Access:
    """Who may call an operation. Below OPERATOR, its handler must keep a chat's call within that chat."""

    rank: Rank = Rank.OPERATOR
    models: bool = True
    """False if it takes a person, so that no model may call it, over MCP or as a tool."""
    internal: bool = False
    """True if it is only for other addons. The admin API, the command line and MCP do not know of it."""

    def allows(self, caller: Caller) -> bool:
        if self.internal and caller.is_remote:
            return False
        return caller.rank >= self.rank and (self.models or caller.via not in ("mcp", "tool"))


ANYONE = Access(Rank.MEMBER)
ADDONS_ONLY = Access(Rank.MEMBER, internal=True)


@dataclass(frozen=True)
class Operation(Generic[Input, Result]):
    """Declares an operation. Its handler is given to a `Registry`, so that declaring it imports little."""

    name: str
    input: type[Input]
    result: type[Result]
    summary: str
    effect: Literal["reads", "probes", "changes"] = "reads"
    access: Access = Access()
    follows: bool = False
    """Whether it can also be followed, as a stream of results."""
    errors: tuple[Code, ...] = ()
    """The codes of its own failures, beside COMMON_ERRORS."""
    posts_if: str = ""
    """A switch among its inputs that makes a call post to QQ, although its effect is not `changes`."""

    def parse(self, arguments: Json) -> Input:
        """Return the validated input. Raises OperationError for the first argument at fault."""
        try:
            return self.input.model_validate(arguments)
        except ValidationError as error:
            first = error.errors()[0]
        if first["type"] != "extra_forbidden":
            why = validation_message(first)
        elif inputs := ", ".join(self.input.model_fields):
            why = msg("unknown; {operation} takes {inputs}", operation=self.name, inputs=inputs)
        else:
            why = msg("unknown; {operation} takes nothing", operation=self.name)
        path = [str(step) for step in first["loc"]]
        text = msg("{place}: {problem}", place=".".join(path) or self.name, problem=why)
        raise OperationError(text, field=path[0] if path else "")


@dataclass(frozen=True, kw_only=True)
class DescribedOperation(Operation[Any, Any]):
    """Stands in for an operation of another process, which checks the input. Its types are JSON Schemas."""

    input_schema: Json
    result_schema: Json

    def parse(self, arguments: Json) -> Json:
        return arguments


Handler = Callable[[Caller, Input], Awaitable[Result]]
Follower = Callable[[Caller, Input], AsyncIterator[Result]]


class _Registration(NamedTuple):
    operation: Operation[Any, Any]
    handler: Handler[Any, Any]
    follower: Follower[Any, Any] | None


class Registry:
    """The operations of a hub with their handlers. It checks access and input before each call."""

    def __init__(self) -> None:
        self._by_name: dict[str, _Registration] = {}

    def __iter__(self) -> Iterator[Operation[Any, Any]]:
        """Yield the operations, except the internal ones."""
        return (one.operation for one in self._by_name.values() if not one.operation.access.internal)

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def add(
        self,
        operation: Operation[Input, Result],
        handler: Handler[Input, Result],
        follower: Follower[Input, Result] | None = None,
    ) -> None:
        """Register an operation. Raises ValueError if its name is taken."""
        if operation.name in self._by_name:
            raise ValueError(f"two operations are named {operation.name}")
        self._by_name[operation.name] = _Registration(operation, handler, follower)

    def remove(self, operation: Operation[Any, Any]) -> None:
        """Unregister an operation. Calls that are under way finish."""
        del self._by_name[operation.name]

    async def run(self, operation: Operation[Any, Result], caller: Caller, /, **arguments: Any) -> Result:
        """Call an operation that the code names, so that its result has a type."""
        return cast(Result, await self.call(operation.name, caller, arguments))

    async def call(self, name: str, caller: Caller, arguments: Json) -> Json:
        """Call an operation by name. Raises OperationError."""
        operation, handler, _ = self._find(name, caller)
        with storage_errors():
            return cast(Json, await handler(caller, operation.parse(arguments)))

    async def follow(self, name: str, caller: Caller, arguments: Json) -> AsyncIterator[Json]:
        """Yield the operation's result, and then each change to it, without end."""
        operation, _, follower = self._find(name, caller)
        if follower is None:
            raise OperationError(msg("{operation} cannot be followed", operation=name), "unknown_operation")
        with storage_errors():
            async for page in follower(caller, operation.parse(arguments)):
                yield page

    def _find(self, name: str, caller: Caller) -> _Registration:
        found = self._by_name.get(name)
        if found is None or (found.operation.access.internal and caller.is_remote):
            names = ", ".join(sorted(operation.name for operation in self))
            text = msg("no operation {name}. There are: {names}", name=repr(name[:40]), names=names)
            raise OperationError(text, "unknown_operation")
        if not found.operation.access.allows(caller):
            raise OperationError(_refusal(found.operation, caller), "forbidden")
        return found


def _refusal(operation: Operation[Any, Any], caller: Caller) -> str:
    name, rank = operation.name, operation.access.rank
    if caller.rank >= rank:
        return msg("{operation} takes a person, so no model may call it", operation=name)
    if rank is Rank.OPERATOR:
        return msg("{operation} is for the operator only", operation=name)
    return msg("{operation} needs the rank {rank} or above", operation=name, rank=rank.name.lower())
