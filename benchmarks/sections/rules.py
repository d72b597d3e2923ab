"""What filters and command rules on every link take from the rate of a burst."""

from collections.abc import Iterator
from statistics import median

from benchmarks import setups
from benchmarks.bench import bench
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
    without = _rate(run, [LinkSetup()] * BOTS)
    for name, links, target in SCENES:
        rate = _rate(run, links())
        figure = f"burst events/s, {BOTS} bots, {name}, against none"
        yield Row(figure, f"{rate:,.0f} against {without:,.0f}", ratio=rate / without).at_least(target)


def _rate(run: BenchmarkRun, links: list[LinkSetup]) -> float:
    count = run.sizes.burst[BOTS]
    with bench(run, "hub", links) as ready:
        return count / median(ready.burst(count)[0] for _ in range(run.sizes.repeats))
