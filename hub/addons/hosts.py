"""Treats several hosts of addons as one, wherever their addons run."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import Protocol

from hub.addons.addon import Holdings, Traces
from hub.findings import Finding
from hub.records import Record


class Hosting(Protocol):
    """What is asked of a host, apart from following the config. `Host` says what each method does."""

    def deliver(self, batch: list[Record]) -> None: ...
    def tell_missed(self, count: int) -> None: ...
    def findings(self) -> Iterable[Finding]: ...
    async def holdings(self, traces: Traces) -> list[Holdings]: ...
    async def before_forget(self, traces: Traces) -> list[str]: ...
    async def forget(self, traces: Traces) -> list[str]: ...
    async def prune(self, before: float) -> None: ...
    async def stop(self) -> None: ...
    async def close(self) -> None: ...


class Hosts:
    """Passes each call on to its members, and joins their answers."""

    def __init__(self, *members: Hosting) -> None:
        self.members = list(members)

    def deliver(self, batch: list[Record]) -> None:
        for member in self.members:
            member.deliver(batch)

    def tell_missed(self, count: int) -> None:
        for member in self.members:
            member.tell_missed(count)

    def findings(self) -> Iterator[Finding]:
        for member in self.members:
            yield from member.findings()

    async def holdings(self, traces: Traces) -> list[Holdings]:
        return [held for member in list(self.members) for held in await member.holdings(traces)]

    async def before_forget(self, traces: Traces) -> list[str]:
        return [problem for member in list(self.members) for problem in await member.before_forget(traces)]

    async def forget(self, traces: Traces) -> list[str]:
        return [problem for member in list(self.members) for problem in await member.forget(traces)]

    async def prune(self, before: float) -> None:
        for member in list(self.members):
            await member.prune(before)

    async def stop(self) -> None:
        """Stop all side by side, so that one which hangs does not use up the others' time."""
        await asyncio.gather(*(member.stop() for member in self.members))

    async def close(self) -> None:
        await asyncio.gather(*(member.close() for member in self.members))
