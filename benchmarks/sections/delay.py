"""How long one event, or one action, takes when nothing else is going on."""

from collections.abc import Iterator
from statistics import median, quantiles

from benchmarks.bench import CONTENDERS, TRICKLE_EVERY_S, Bench, in_turns
from benchmarks.run import BenchmarkRun
from benchmarks.table import Row, compared, milliseconds

BOTS = 8
TARGET = 1.5
P99_TARGET = 1.1


def measure(run: BenchmarkRun) -> Iterator[Row]:
    def once(ready: Bench) -> tuple[list[float], list[float]]:
        count = run.sizes.samples // run.sizes.repeats
        ready.begin_trickle(count)
        delays = [end - start for start, end in ready.end_trickle()]
        ready.sinks.call("prepare_action", 0)
        return delays, [end - start for start, end in ready.call(count, TRICKLE_EVERY_S)]

    events, slowest, actions = {}, {}, {}
    for name, rounds in in_turns(run, {one: (one, BOTS) for one in CONTENDERS}, once).items():
        delays = [delay for some, _ in rounds for delay in some]
        events[name], slowest[name] = median(delays), quantiles(delays, n=100)[-1]
        actions[name] = median(took for _, calls in rounds for took in calls)
    figure = f"delay of one event to the last of {BOTS} bots"
    yield compared(f"median {figure}", events, milliseconds).at_most(TARGET)
    yield compared(f"p99 {figure}", slowest, milliseconds).at_most(P99_TARGET)
    yield compared("median action round trip", actions, milliseconds).at_most(TARGET)
