"""One contender between the source and the sinks, each in its own process.

Times from different processes are compared, which `time.perf_counter` allows: its clock is the system's.
"""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from benchmarks import ledgers
from benchmarks.relays import HubProcess, PlainProcess, RelayProcess
from benchmarks.run import BenchmarkRun, wait_for
from benchmarks.setups import LinkSetup
from benchmarks.sinks import Sinks
from benchmarks.source import EventSource
from benchmarks.worker import Worker

T = TypeVar("T")

CONTENDERS = ("direct", "plain", "hub")
WARM_UP_EVENTS = 200
TRICKLE_EVERY_S = 0.005


class Bench:
    def __init__(self, source: Worker, sinks: Worker, relay: RelayProcess | None) -> None:
        self.source, self.sinks, self.relay = source, sinks, relay
        self.events = self.actions = 0

    def burst(self, count: int) -> tuple[float, float]:
        """Send events at once. Return the seconds until every bot had them, and until the ledgers did."""
        self.events += count
        began = self.source.call("burst", count)
        delivered = self.sinks.call("reach", self.events)
        self._await_ledgers()
        return delivered - began, time.perf_counter() - began

    def begin_trickle(self, count: int) -> None:
        self.events += count
        self.sinks.call("note_arrivals")
        self.source.begin("trickle", count, TRICKLE_EVERY_S)

    def end_trickle(self, bots: slice = slice(None)) -> list[tuple[float, float]]:
        """Return when each event was sent, and when the last of these bots had it."""
        return self._with_arrivals(self.source.result(), bots)

    def worst_delay(self, load: Callable[[], object]) -> float:
        """Send single events while `load` runs, and return the longest that one took to reach the bots."""
        self.sinks.call("note_arrivals")
        self.source.call("open_trickle", TRICKLE_EVERY_S)
        load()
        sent = self.source.call("close_trickle")
        self.events += len(sent)
        return max(end - start for start, end in self._with_arrivals(sent))

    def call(self, count: int, pause_s: float) -> list[tuple[float, float]]:
        """Send actions one by one. Return when each was sent, and when it was answered."""
        self.actions += count
        times: list[tuple[float, float]] = self.sinks.call("call", count, pause_s)
        return times

    def _with_arrivals(self, sent: list[float], bots: slice = slice(None)) -> list[tuple[float, float]]:
        self.sinks.call("reach", self.events)
        arrived = map(max, zip(*self.sinks.call("arrivals")[bots], strict=True))
        return list(zip(sent, arrived, strict=True))

    def _await_ledgers(self) -> None:
        if isinstance(hub := self.relay, HubProcess):
            wait_for("the ledgers", lambda: ledgers.have_reached(hub.data, self.events))


@contextlib.contextmanager
def bench(
    run: BenchmarkRun, contender: str, bots: int | Sequence[LinkSetup], keep_in: Path | None = None
) -> Iterator[Bench]:
    """Yield a connected, warmed-up bench. On leaving, check the hub's ledgers against all that was sent."""
    folder = keep_in or run.new_folder()
    links = [LinkSetup()] * bots if isinstance(bots, int) else bots
    with contextlib.ExitStack() as stack:
        stack.callback((source := Worker(EventSource)).stop)
        stack.callback((sinks := Worker(Sinks)).stop)
        ports = sinks.call("listen", [link.withheld for link in links])
        relay: RelayProcess | None = None
        if contender == "plain":
            relay = stack.enter_context(PlainProcess(folder, ports))
        elif contender != "direct":
            module = "benchmarks.timed_hub" if contender == "timed hub" else "onebot_hub"
            relay = stack.enter_context(HubProcess(folder, ports, [link.keys for link in links], module))
        source.call("dial", [relay.port] if relay else ports)
        sinks.call("connected")
        ready = Bench(source, sinks, relay)
        ready.burst(WARM_UP_EVENTS)
        yield ready
        ready.burst(1)  # once this is in the ledgers, so is all before it
    if isinstance(relay, HubProcess):
        ledgers.check(relay.data, ready.events, ready.actions)
    if keep_in is None:
        shutil.rmtree(folder)


def in_turns(
    run: BenchmarkRun, scenes: Mapping[str, tuple[str, int | Sequence[LinkSetup]]], work: Callable[[Bench], T]
) -> dict[str, list[T]]:
    """Return the results of `work` on each scene, which is a contender and its bots, in every round.

    The scenes take turns, since a shared machine's speed can halve for seconds at a time. Each turn has a new
    bench, so that no hub's index is still at work in another's turn.
    """
    results: dict[str, list[T]] = {name: [] for name in scenes}
    for _ in range(run.sizes.repeats):
        for name, (contender, bots) in scenes.items():
            with bench(run, contender, bots) as ready:
                results[name].append(work(ready))
    return results
