"""Each section takes the run and yields rows of the table."""

from collections.abc import Callable, Iterator

from benchmarks.run import BenchmarkRun
from benchmarks.sections import (
    burst,
    delay,
    large_action,
    lists,
    memory,
    pairing,
    queries,
    recall,
    recall_quality,
    rules,
    soak,
    stalls,
    start,
)
from benchmarks.table import Row

SECTIONS: dict[str, Callable[[BenchmarkRun], Iterator[Row]]] = {
    "burst": burst.measure,
    "delay": delay.measure,
    "rules": rules.measure,
    "stalls": stalls.measure,
    "lists": lists.measure,
    "large-action": large_action.measure,
    "memory": memory.measure,
    "soak": soak.measure,
    "start": start.measure,
    "queries": queries.measure,
    "pairing": pairing.measure,
    "recall": recall.measure,
    "recall-quality": recall_quality.measure,
}
