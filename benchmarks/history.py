"""The long run, made once for every section that needs a hub with a past."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks.bench import bench
from benchmarks.run import BenchmarkRun

BOTS = 8
EVENTS_PER_STEP = 2000
"""Each step waits for the ledgers, so that memory shows what the hub keeps and not what it has queued."""


@dataclass(frozen=True)
class LongRun:
    folder: Path
    """Give it to `relays.HubProcess` to start a hub on these events."""
    resident_bytes: list[int]
    """At the start, and after each step."""


@cache
def history(run: BenchmarkRun) -> LongRun:
    folder = run.new_folder()
    with bench(run, "hub", BOTS, keep_in=folder) as hub:
        assert hub.relay
        resident = [hub.relay.resident_bytes()]
        for _ in range(run.sizes.history // EVENTS_PER_STEP):
            hub.burst(EVENTS_PER_STEP)
            resident.append(hub.relay.resident_bytes())
    return LongRun(folder, resident)
