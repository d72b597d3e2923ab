"""What the other links notice of one bot's very large action."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks.bench import CONTENDERS, TRICKLE_EVERY_S, Bench, bench
from benchmarks.run import BenchmarkError, BenchmarkRun
from benchmarks.table import Row, compared, milliseconds

BOTS = 8
MIB = 30
WATCH_S = 3.0
"""Well past the reply, since the hub stores the picture afterwards."""
TARGET_S = 0.25


def measure(run: BenchmarkRun) -> Iterator[Row]:
    worst = {}
    for contender in CONTENDERS:
        with bench(run, contender, BOTS) as ready:
            ready.sinks.call("prepare_action", MIB * 2**20)
            worst[contender] = max(_worst_delay(ready) for _ in range(run.sizes.repeats))
    row = compared(f"other links' worst delay while a {MIB} MiB base64 action passes", worst, milliseconds)
    yield replace(row, target=f"under {milliseconds(TARGET_S)}", met=worst["hub"] < TARGET_S)


def _worst_delay(ready: Bench) -> float:
    ready.begin_trickle(round(WATCH_S / TRICKLE_EVERY_S))
    ((_, answered),) = ready.call(1, pause_s=0.1)
    events = ready.end_trickle(bots=slice(1, None))
    if answered > events[-1][0]:
        raise BenchmarkError(f"the large action outlasted the {WATCH_S:g} s in which delay is watched")
    return max(arrived - sent for sent, arrived in events)
