"""Events a second, when they come as fast as they are taken."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.bench import CONTENDERS, Bench, in_turns
from benchmarks.run import BenchmarkRun
from benchmarks.table import Row, compared

TARGETS = {1: 1.3, 8: 6}


def measure(run: BenchmarkRun) -> Iterator[Row]:
    for bots, count in run.sizes.burst.items():
        scenes = {contender: (contender, bots) for contender in CONTENDERS}
        times = in_turns(run, scenes, partial(Bench.burst, count=count))
        rates = {name: count / median(delivered for delivered, _ in each) for name, each in times.items()}
        figure = f"burst events/s, {bots} bot{'s' * (bots > 1)}"
        row = compared(figure, rates, "{:,.0f}".format)
        yield row.at_least(TARGETS[bots]) if bots in TARGETS else row
        # The ledgers may lag behind a burst. This is the rate that the hub could keep up.
        lasting = count / median(recorded for _, recorded in times["hub"])
        yield Row(f"{figure}, until recorded", f"{lasting:,.0f}", ratio=lasting / rates["plain"])
