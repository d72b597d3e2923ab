"""From starting the process until upstream can connect."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.history import history
from benchmarks.relays import HubProcess
from benchmarks.run import BenchmarkRun
from benchmarks.table import Row, milliseconds

TARGET = 1.2


def measure(run: BenchmarkRun) -> Iterator[Row]:
    folder = history(run).folder
    # In turns, so that whatever else the machine does hits both alike.
    pairs = [(_start_s(folder), _start_s(run.new_folder())) for _ in range(run.sizes.repeats)]
    full, empty = map(median, zip(*pairs, strict=True))
    figure = f"start to listening with {run.sizes.history:,} recorded events, against an empty folder"
    yield Row(figure, f"{milliseconds(full)} against {milliseconds(empty)}", ratio=full / empty).at_most(
        TARGET
    )


def _start_s(folder: Path) -> float:
    with HubProcess(folder, bot_ports=[]) as hub:
        return hub.start_s
