"""The relay's rate with a long blacklist, and the worst delay of an event while one is loaded or changed."""

import time
from collections.abc import Callable, Iterator
from statistics import median

from benchmarks.bench import Bench, bench
from benchmarks.relays import HubProcess
from benchmarks.run import BenchmarkRun, wait_for
from benchmarks.sections.queries import ask
from benchmarks.sections.stalls import REST_S, TARGET_S, TIMES_IDLE
from benchmarks.table import Row, milliseconds

ENTRIES = 100_000
BOTS = 8
IDLE_S = 5

_BLACKLIST = """
[access]
blacklist = "list:banned"

[lists.banned]
users_file = "banned.txt"
"""


def measure(run: BenchmarkRun) -> Iterator[Row]:
    share = run.sizes.load_share
    count = int(ENTRIES * share)
    # Eleven digits, so that no sender of the benchmark's events is among them.
    first, second = (range(start, start + count) for start in (10**10, 2 * 10**10))
    with bench(run, "hub", BOTS) as ready:
        hub = ready.relay
        assert isinstance(hub, HubProcess)

        def append(text: str, name: str) -> None:
            with hub.config.open("a", encoding="utf-8") as file:
                file.write(text)
            wait_for(f"the list {name}", lambda: _size(hub, name) == count)

        without = _rate(ready, run)
        (hub.folder / "banned.txt").write_text("\n".join(map(str, first)), encoding="utf-8")
        loads: dict[str, Callable[[], object]] = {
            "idle": lambda: time.sleep(IDLE_S * share),
            "loading a list's file": lambda: append(_BLACKLIST, "banned"),
            "adding as many by operation": lambda: ask(hub, "list_add", name="banned", users=list(second)),
            "undoing that": lambda: ask(hub, "change_undo"),
            "adding one": lambda: ask(hub, "list_add", name="banned", users=[second[0]]),
            "showing the list": lambda: ask(hub, "list_show", name="banned"),
            "a query with the list": lambda: ask(hub, "timeline", filter="list:banned"),
            "loading a list that is written in the config": lambda: append(
                f"[lists.inline]\nusers = {list(second)}\n", "inline"
            ),
        }
        target_s = TARGET_S
        for name, load in loads.items():
            wait_for("the hub to come to rest", lambda: hub.is_at_rest(REST_S * share))
            worst = ready.worst_delay(load)
            figure = f"worst delay of an event, lists of {count:,}: {name}"
            if name == "idle":
                target_s = max(TARGET_S, TIMES_IDLE * worst)
                yield Row(figure, milliseconds(worst))
            else:
                yield Row(
                    figure,
                    milliseconds(worst),
                    target=f"under {milliseconds(target_s)}",
                    met=worst < target_s,
                )
        rate = _rate(ready, run)
        yield Row(
            f"burst events/s, {BOTS} bots, with that blacklist, to without",
            f"{rate:,.0f}",
            ratio=rate / without,
        )


def _rate(ready: Bench, run: BenchmarkRun) -> float:
    count = run.sizes.burst[BOTS]
    return count / median(ready.burst(count)[0] for _ in range(run.sizes.repeats))


def _size(hub: HubProcess, name: str) -> int:
    time.sleep(0.05)
    return sum(one["users"] for one in ask(hub, "lists")["items"] if one["name"] == name)
