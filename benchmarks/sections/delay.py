"""How long one event, or one action, takes when nothing else is going on."""

from collections.abc import Iterator
from statistics import median

from benchmarks.bench import CONTENDERS, TRICKLE_EVERY_S, bench
from benchmarks.run import BenchmarkRun
from benchmarks.table import Row, compared, milliseconds

BOTS = 8
TARGET = 1.5


def measure(run: BenchmarkRun) -> Iterator[Row]:
    events, actions = {}, {}
    for contender in CONTENDERS:
        with bench(run, contender, BOTS) as ready:
            ready.begin_trickle(run.sizes.samples)
            events[contender] = median(end - start for start, end in ready.end_trickle())
            ready.sinks.call("prepare_action", 0)
            calls = ready.call(run.sizes.samples, TRICKLE_EVERY_S)
            actions[contender] = median(end - start for start, end in calls)
    yield compared(f"median delay of one event to the last of {BOTS} bots", events, milliseconds).at_most(
        TARGET
    )
    yield compared("median action round trip", actions, milliseconds).at_most(TARGET)
