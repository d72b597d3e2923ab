"""Resident memory, at the start and over the long run."""

from collections.abc import Iterator
from statistics import median

from benchmarks.bench import bench
from benchmarks.history import BOTS, history
from benchmarks.run import BenchmarkRun
from benchmarks.table import Row

TARGET_MB = 70
FLAT = 1.1


def measure(run: BenchmarkRun) -> Iterator[Row]:
    with bench(run, "plain", BOTS) as ready:
        assert ready.relay
        plain = ready.relay.resident_bytes() / 1e6
    first, *steps = (size / 1e6 for size in history(run).resident_bytes)
    yield Row(
        f"resident memory, relay only, {BOTS} bots",
        f"{first:.1f} MB",
        plain=f"{plain:.1f} MB",
        ratio=first / plain,
        target=f"at most {TARGET_MB} MB",
        met=first <= TARGET_MB,
    )
    # The first tenth is left out: in it, caches of a fixed size fill up.
    tenth = max(len(steps) // 10, 1)
    early, late = median(steps[tenth : 2 * tenth]), median(steps[-tenth:])
    figure = f"resident memory after {run.sizes.history:,} events, against the run's second tenth"
    yield Row(figure, f"{late:.1f} MB against {early:.1f} MB", ratio=late / early).at_most(FLAT)
