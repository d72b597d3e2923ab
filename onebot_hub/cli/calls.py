"""One use of a command that calls an operation."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

from hub.i18n import current_language, tr
from hub.library_messages import mark
from hub.onebot.codec import Json
from hub.operations import OPERATOR, Operation, OperationError, Registry, Result
from onebot_hub.cli.tables import aside, print_json
from probes.replaying import RunOperation
from storage.section import MIB
from storage.translatable import msg

if TYPE_CHECKING:
    from observe.admin.client import Client

TELL_EVERY_S = 5.0


@dataclass(frozen=True)
class CliCall(Generic[Result]):
    """An operation with the arguments that were typed for it, and the options that every such command has."""

    operation: Operation[Any, Result]
    arguments: Json
    printer: Callable[[Result], None]
    config: Path
    url: str | None
    token: str
    json: bool
    follow: bool = False

    def client(self) -> "Client":
        return connect(self.config, self.url, self.token)

    async def result(self) -> Result:
        """Call the operation. If a stopped hub's ledgers must be indexed first, say how far that is."""
        async with self.client() as client:
            call = asyncio.create_task(client.run(self.operation, **self.arguments))
            while not (await asyncio.wait([call], timeout=TELL_EVERY_S))[0]:
                if left := client.unindexed_bytes:
                    aside(tr("Indexing the ledgers: {size:.0f} MiB to go", size=left / MIB))
            return call.result()

    def show(self, result: Result) -> None:
        if self.json:
            print_json(result)
        else:
            self.printer(result)


def connect(config: Path, url: str | None, token: str) -> "Client":
    """Return a client whose results come in the operator's language."""
    from onebot_hub.clients import client_for

    client = client_for(config, url, token)
    client.language = None if current_language() == "en" else current_language()
    return client


def run_in(registry: Registry) -> RunOperation:
    """Return what `Client.run` is for a hub, for the operations of this process."""

    async def run(operation: Operation[Any, Result], /, **arguments: Any) -> Result:
        return await registry.run(operation, OPERATOR, **arguments)

    return run


def write_new(path: Path, content: bytes, replace: bool = False) -> None:
    """Write a file that must not exist yet, unless `replace` is set."""
    try:
        with path.open("wb" if replace else "xb") as file:
            file.write(content)
    except OSError as error:
        raise OperationError(
            msg("cannot write {path}: {reason}", path=path, reason=mark(error.strerror))
        ) from None
