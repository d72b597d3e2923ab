"""What filters and command rules on every link take from the rate of a burst."""

from collections.abc import Iterator
from statistics import median

from benchmarks import setups
from benchmarks.bench import in_turns
from benchmarks.run import BenchmarkRun
from benchmarks.setups import BOTS, LinkSetup
from benchmarks.table import Row

SCENES = [
    ("one filter on every link", setups.shared_filter, 0.8),
    ("another filter on each link", setups.own_filters, 0.8),
    ("another regex on each link", setups.own_regexes, 0.8),
    ("command rules on each link", setups.own_rules, 0.7),
]


def measure(run: BenchmarkRun) -> Iterator[Row]:
    count = run.sizes.burst[BOTS]
    scenes = {"none": ("hub", [LinkSetup()] * BOTS)} | {name: ("hub", links()) for name, links, _ in SCENES}
    times = in_turns(run, scenes, lambda ready: ready.burst(count)[0])
    without = count / median(times["none"])
    for name, _, target in SCENES:
        rate = count / median(times[name])
        figure = f"burst events/s, {BOTS} bots, {name}, against none"
        yield Row(figure, f"{rate:,.0f} against {without:,.0f}", ratio=rate / without).at_least(target)
