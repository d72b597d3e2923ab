"""How long one event, or one action, takes when nothing else is going on."""

from collections.abc import Iterator
from statistics import median, quantiles

from benchmarks.bench import CONTENDERS, TRICKLE_EVERY_S, bench
from benchmarks.run import BenchmarkRun
from benchmarks.table import Row, compared, milliseconds

BOTS = 8
TARGET = 1.5
P99_TARGET = 1.1


def measure(run: BenchmarkRun) -> Iterator[Row]:
    events, slowest, actions = {}, {}, {}
    for contender in CONTENDERS:
        with bench(run, contender, BOTS) as ready:
            ready.begin_trickle(run.sizes.samples)
            delays = [end - start for start, end in ready.end_trickle()]
            events[contender], slowest[contender] = median(delays), quantiles(delays, n=100)[-1]
            ready.sinks.call("prepare_action", 0)
            calls = ready.call(run.sizes.samples, TRICKLE_EVERY_S)
            actions[contender] = median(end - start for start, end in calls)
    figure = f"delay of one event to the last of {BOTS} bots"
    yield compared(f"median {figure}", events, milliseconds).at_most(TARGET)
    yield compared(f"p99 {figure}", slowest, milliseconds).at_most(P99_TARGET)
    yield compared("median action round trip", actions, milliseconds).at_most(TARGET)
