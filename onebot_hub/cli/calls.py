"""One use of a command that calls an operation."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic

from hub.i18n import tr
from hub.library_messages import mark
from hub.onebot.codec import Json
from hub.operations import OPERATOR, Operation, OperationError, Registry, Result
from onebot_hub.cli.base import HubOptions
from onebot_hub.cli.tables import aside, print_json
from probes.replaying import RunOperation
from storage.section import MIB
from storage.translatable import msg

TELL_EVERY_S = 5.0
RETRY_S = 1


@dataclass(frozen=True)
class CliCall(Generic[Result]):
    """An operation with the arguments that were typed for it, and the options that every such command has."""

    operation: Operation[Any, Result]
    arguments: Json
    printer: Callable[[Result], None]
    hub: HubOptions
    json: bool
    follow: bool = False

    async def result(self) -> Result:
        """Call the operation. If a stopped hub's ledgers must be indexed first, say how far that is."""
        async with self.hub.client() as client:
            call = asyncio.create_task(client.run(self.operation, **self.arguments))
            while not (await asyncio.wait([call], timeout=TELL_EVERY_S))[0]:
                if left := client.unindexed_bytes:
                    aside(tr("Indexing the ledgers: {size:.0f} MiB to go", size=left / MIB))
            return call.result()

    async def watch(self) -> AsyncIterator[tuple[Result, bool]]:
        """Yield the result and each change, across restarts, with whether it is a connection's first."""
        from observe.admin.client import HubDownError

        is_down = False
        async with self.hub.client() as client:
            while True:
                try:
                    is_first = True
                    async for result in client.watch(self.operation, **self.arguments):
                        yield result, is_first
                        is_first = is_down = False
                except HubDownError as error:
                    if not is_down:
                        aside(tr("{problem}. Waiting for it...", problem=error))
                    is_down = True
                    await asyncio.sleep(RETRY_S)

    def show(self, result: Result) -> None:
        if self.json:
            print_json(result)
        else:
            self.printer(result)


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
        text = msg("cannot write {path}: {reason}", path=path, reason=mark(error.strerror))
        raise OperationError(text) from None
